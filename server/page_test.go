package server

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	chromium "github.com/sentiglot/sentiglot/internal/testenv/browser"
)

func TestPage(t *testing.T) {
	f := start(t, Options{APIKey: "secret"})
	mounted := httptest.NewServer(http.StripPrefix("/sentiment", f.routes()))
	t.Cleanup(mounted.Close)
	page := chromium.Open(t, mounted.URL+"/sentiment/")
	// shows waits for an element to hold a text.
	shows := func(id, text string) {
		t.Helper()
		got := chromium.Eval[string](page, fmt.Sprintf(`(async () => {
			const e = document.getElementById(%q), seen = () => e.checkVisibility() ? e.textContent : "";
			for (let i = 0; i < 2000 && !seen().includes(%s); i++) await new Promise(r => setTimeout(r, 10));
			return seen();
		})()`, id, quoted(text)))
		if !strings.Contains(got, text) {
			t.Fatalf("%s shows %q, not %q", id, got, text)
		}
	}
	shows("text-error", "Enter the API key")
	page.Do(chromedp.SendKeys(chromedp.ID("key"), "secret\r"))
	shows("model", f.about.Name)

	const text = "qué <img src=x onerror=alert(1)> día, مرحبا 好"
	want := must(f.model.Explain(t.Context(), []string{text}))[0]
	page.Do(chromedp.SendKeys(chromedp.ID("text"), text))
	shows("words", text)
	shows("label", want.Label)
	shows("classes", fmt.Sprintf("neutral%.0f%%", 100*want.Probability("neutral")))
	for i, got := range chromium.Eval[[]string](page, `[...document.querySelectorAll("#words *")].map(e => e.tagName + e.textContent + e.title.split(";")[1])`) {
		if word := want.Words[i]; got != "MARK"+word.Text+" favours "+word.Favours {
			t.Errorf("got %q for %v", got, word)
		}
	}
	page.Do(chromedp.Click(chromedp.CSS("#examples button")))
	shows("words", "qué día tan awesome 😍")

	// A file that is dropped, and then read with another setting.
	chromium.Eval[bool](page, `{
		const dataTransfer = new DataTransfer();
		dataTransfer.items.add(new File(["text\nd", new Uint8Array([0xed]), "a\n"], "año.csv"));
		document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
	}`)
	shows("file-error", "not UTF-8")
	page.Do(chromedp.SendKeys(chromedp.CSS("[name=encoding]"), "windows-1252\r"))
	shows("download", "año.scored.csv")

	// A file that is chosen, and downloaded.
	posts, folder := must(filepath.Abs("../samples/posts.csv")), t.TempDir()
	page.Do(chromedp.SetValue(chromedp.CSS("[name=encoding]"), "utf-8"), chromedp.SetUploadFiles(chromedp.ID("file"), []string{posts}))
	shows("file-status", "Scored 12 rows")
	must(chromedp.Call(page.Context, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: folder, EventsEnabled: new(true)}))
	chromium.Get(page, chromedp.WaitEvent(browser.DownloadProgress, func(e browser.EventDownloadProgress) bool { return e.State == "completed" }, chromedp.Click(chromedp.ID("download"))))
	got := string(must(os.ReadFile(filepath.Join(folder, "posts.scored.csv"))))
	if want := f.post("/v1/file?name=posts.csv", string(must(os.ReadFile(posts))), "Authorization", "Bearer secret").body; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}

	page.Do(chromedp.EmulateViewport(360, 700))
	if width := chromium.Eval[int](page, "document.documentElement.scrollWidth"); width > 360 {
		t.Errorf("the page is %d wide on a phone", width)
	}
	page.Screenshot("page")
}
