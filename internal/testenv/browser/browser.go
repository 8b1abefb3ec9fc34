// Package browser drives headless Chromium from tests. It stands apart from
// testenv so that only the tests of pages compile its driver.
package browser

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/sentiglot/sentiglot/internal/testenv"
)

// patience bounds a whole test, since a wait for an element has no end of its own.
const patience = 10 * time.Minute

// A Page is the one tab of a browser that lasts as long as its test.
type Page struct {
	// Context is for chromedp's own functions.
	Context context.Context
	t       testing.TB
}

// Open starts the browser that CHROMIUM names, or chromium, and loads url, which
// may be a file's. An exception that the page does not catch fails the test, as
// does anything that its content security policy blocks.
func Open(t testing.TB, url string) *Page {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a browser, which -short leaves out")
	}
	name := os.Getenv("CHROMIUM")
	if name == "" {
		name = "chromium"
	}
	path, err := exec.LookPath(name)
	if err != nil {
		testenv.Missing(t, "needs chromium on the PATH, or a browser's path in CHROMIUM")
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	ctx, stop := chromedp.NewContext(ctx, chromedp.WithAllocatorOptions(
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1100, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		// No name but the loopback's resolves, so a page that needs the network shows it.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
	))
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.IsException() || m.Source == "security" {
				t.Errorf("the browser reports %s", m)
			}
		}
	}()
	t.Cleanup(func() { stop(); cancel(); <-done })
	p := &Page{ctx, t}
	p.Do(chromedp.Navigate(url))
	return p
}

// Do runs actions in order, and ends the test if one fails. Give selectors as
// chromedp.CSS or ID: a plain string also matches the text of scripts.
func (p *Page) Do(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if err := chromedp.Do(p.Context, actions...); err != nil {
		p.t.Fatal(err)
	}
}

// Get returns an action's value, and ends the test if it fails.
func Get[T any](p *Page, action chromedp.Action[T]) T {
	p.t.Helper()
	value, err := chromedp.Run(p.Context, action)
	if err != nil {
		p.t.Fatal(err)
	}
	return value
}

// Eval returns the value of a JavaScript expression, or what its promise gives.
func Eval[T any](p *Page, expression string) T {
	p.t.Helper()
	return Get(p, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// Screenshot saves the whole page as name.png in the folder that SCREENSHOTS
// names, and does nothing if that is unset.
func (p *Page) Screenshot(name string) {
	p.t.Helper()
	if folder := os.Getenv("SCREENSHOTS"); folder != "" {
		if err := os.WriteFile(filepath.Join(folder, name+".png"), Get(p, chromedp.FullScreenshot(100)), 0o600); err != nil {
			p.t.Fatal(err)
		}
	}
}
