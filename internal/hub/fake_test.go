package hub_test

import (
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sentiglot/sentiglot/internal/hub"
)

const (
	repo    = "owner/model"
	weights = "model.safetensors"
	nested  = "1_Pooling/config.json"
)

var (
	firstCommit  = strings.Repeat("a", 40)
	secondCommit = strings.Repeat("b", 40)
	contents     = map[string]string{
		"config.json": `{"model_type": "bert"}`,
		nested:        `{"mean": true}`,
		"a b#?%.txt":  "",
		weights:       strings.Repeat("0123456789abcdefg", 10_000),
	}
)

func checksum(name string) string {
	if name == weights {
		return fmt.Sprintf("%x", sha256.Sum256([]byte(contents[name])))
	}
	return fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(contents[name]), contents[name])))
}

// A fake answers as the hub does: it redirects small files within itself, and
// large ones to a second host. As a mirror it serves all files directly, and
// explains no error.
type fake struct {
	hub, storage *httptest.Server
	client       hub.Client

	mu        sync.Mutex
	main      string
	mirror    bool
	intercept func(http.ResponseWriter, *http.Request) bool // true if it answered
	requests  []*http.Request
}

func newFake(t *testing.T) *fake {
	f := &fake{main: firstCommit, client: hub.Client{Cache: t.TempDir()}}
	f.hub, f.storage = httptest.NewServer(f), httptest.NewServer(f)
	t.Cleanup(f.hub.Close)
	t.Cleanup(f.storage.Close)
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "HF_") || strings.HasPrefix(name, "HUGGING") || name == "TRANSFORMERS_OFFLINE" {
			t.Setenv(name, "")
			os.Unsetenv(name) // Python tells empty from unset
		}
	}
	t.Setenv("HF_ENDPOINT", f.hub.URL+"/")
	t.Setenv("HF_HOME", t.TempDir())
	hub.Hurry(t)
	return f
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	f.requests = append(f.requests, r)
	commit, mirror, intercept := f.main, f.mirror, f.intercept
	f.mu.Unlock()
	if intercept != nil && intercept(w, r) {
		return
	}
	explain := func(key, value string) {
		if !mirror {
			w.Header().Set(key, value)
		}
	}
	if name, ok := strings.CutPrefix(r.URL.Path, "/content/"); ok {
		w.Header().Set("X-Repo-Commit", commit)
		w.Header().Set("ETag", `"`+checksum(name)+`"`)
		serve(w, r, contents[name])
		return
	}
	rest, known := strings.CutPrefix(r.URL.EscapedPath(), "/"+repo+"/resolve/")
	revision, escaped, _ := strings.Cut(rest, "/")
	name, _ := url.PathUnescape(escaped)
	switch {
	case !known:
		http.Error(w, "", http.StatusUnauthorized)
		return
	case revision == firstCommit || revision == secondCommit:
		commit = revision
	case revision == "refs%2Fpr%2F1":
		commit = secondCommit
	case revision != "main":
		explain("X-Error-Code", "RevisionNotFound")
		http.NotFound(w, r)
		return
	}
	content, ok := contents[name]
	if !ok {
		explain("X-Repo-Commit", commit)
		explain("X-Error-Code", "EntryNotFound")
		http.NotFound(w, r)
		return
	}
	w.Header().Set("X-Repo-Commit", commit)
	explain("X-Linked-Etag", `"`+checksum(name)+`"`)
	switch {
	case mirror:
		w.Header().Set("ETag", `W/"`+checksum(name)+`"`)
		serve(w, r, content)
	case name == weights:
		w.Header().Set("X-Linked-Size", strconv.Itoa(len(content)))
		http.Redirect(w, r, f.storage.URL+"/content/"+escaped+"?signature=secret", http.StatusFound)
	default:
		http.Redirect(w, r, "/content/"+escaped, http.StatusTemporaryRedirect)
	}
}

func serve(w http.ResponseWriter, r *http.Request, content string) {
	http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
}

// set changes the fake's behaviour, and forgets the requests so far.
func (f *fake) set(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.requests = nil
	change()
}

// onAll answers every request with a handler.
func (f *fake) onAll(h http.HandlerFunc) {
	f.set(func() {
		f.intercept = func(w http.ResponseWriter, r *http.Request) bool { h(w, r); return true }
	})
}

// onStorage answers the first n requests for the weights' content with a handler.
func (f *fake) onStorage(n int, h http.HandlerFunc) {
	f.set(func() {
		f.intercept = func(w http.ResponseWriter, r *http.Request) bool {
			if r.URL.Path != "/content/"+weights || len(f.downloads()) > n {
				return false
			}
			h(w, r)
			return true
		}
	})
}

func (f *fake) seen() []*http.Request {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.requests
}

// downloads returns the Range header of each request for the weights' content.
func (f *fake) downloads() (ranges []string) {
	for _, r := range f.seen() {
		if r.URL.Path == "/content/"+weights {
			ranges = append(ranges, r.Header.Get("Range"))
		}
	}
	return ranges
}

func (f *fake) path(parts ...string) string {
	return filepath.Join(f.client.Cache, "models--owner--model", filepath.Join(parts...))
}

func (f *fake) snapshot(t *testing.T) *hub.Snapshot {
	t.Helper()
	s, err := f.client.Snapshot(t.Context(), repo, "")
	check(t, err)
	return s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o777))
	check(t, os.WriteFile(path, []byte(content), 0o666))
}

// wantFile fetches a file and checks its content.
func wantFile(t *testing.T, s *hub.Snapshot, name string) string {
	t.Helper()
	path, err := s.File(t.Context(), name)
	if err != nil {
		t.Error(err)
	} else if got, err := os.ReadFile(path); err != nil || string(got) != contents[name] {
		t.Errorf("%s holds %.40q (%v)", name, got, err)
	}
	return path
}

// wantError also checks that the error cannot pass for a missing file.
func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}
