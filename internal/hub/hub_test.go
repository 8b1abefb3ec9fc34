package hub_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sentiglot/sentiglot/internal/hub"
	"github.com/sentiglot/sentiglot/internal/testenv"
)

func TestWarmStartMakesNoRequest(t *testing.T) {
	for _, mirror := range []bool{false, true} {
		f := newFake(t)
		for range 2 {
			f.set(func() { f.mirror = mirror })
			s := f.snapshot(t)
			for name := range contents {
				if path := wantFile(t, s, name); path != filepath.Join(s.Dir, name) {
					t.Errorf("%s is at %s, outside %s", name, path, s.Dir)
				}
			}
			if _, err := s.File(t.Context(), "2_Dense/config.json"); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("a missing file gives %v", err)
			}
		}
		if n := len(f.seen()); n != 0 {
			t.Errorf("mirror %t: the second run made %d requests", mirror, n)
		}
	}
}

func TestRevisions(t *testing.T) {
	f := newFake(t)
	wantFile(t, f.snapshot(t), weights)
	f.set(func() { f.main = secondCommit })
	if got := f.snapshot(t).Commit; got != firstCommit {
		t.Errorf("main moved to %s without Refresh", got)
	}
	s, err := f.client.Refresh(t.Context(), repo, "main")
	check(t, err)
	wantFile(t, s, weights)
	if got := f.snapshot(t).Commit; s.Commit != secondCommit || got != secondCommit || len(f.downloads()) != 0 {
		t.Errorf("after Refresh: commits %s and %s, and %d downloads of an unchanged file", s.Commit, got, len(f.downloads()))
	}
	for revision, want := range map[string]string{firstCommit: firstCommit, "refs/pr/1": secondCommit} {
		s, err := f.client.Snapshot(t.Context(), repo, revision)
		check(t, err)
		if s.Commit != want {
			t.Errorf("%s is %s, want %s", revision, s.Commit, want)
		}
	}
}

func TestRenamedRepository(t *testing.T) {
	f := newFake(t)
	f.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		rest, old := strings.CutPrefix(r.URL.Path, "/old-name/")
		if old {
			http.Redirect(w, r, "/"+repo+"/"+rest, http.StatusTemporaryRedirect)
		}
		return old
	}
	s, err := f.client.Snapshot(t.Context(), "old-name", "")
	check(t, err)
	wantFile(t, s, weights)
}

func TestDamagedCache(t *testing.T) {
	f := newFake(t)
	wantFile(t, f.snapshot(t), weights)
	write(t, f.path("refs", "main"), "../..")
	check(t, os.RemoveAll(f.path("blobs")))
	write(t, f.path("blobs", checksum(nested)), "rot")
	s := f.snapshot(t)
	wantFile(t, s, nested)

	// Only Refresh reads the files that are in place.
	write(t, wantFile(t, s, weights), "rot")
	write(t, f.path(".no_exist", firstCommit, "config.json"), "")
	s, err := f.client.Refresh(t.Context(), repo, "")
	check(t, err)
	wantFile(t, s, weights)
	wantFile(t, s, "config.json")
	f.set(func() {})
	if wantFile(t, s, weights); len(f.seen()) != 0 {
		t.Error("checked one file twice")
	}
}

func TestUnwritableCache(t *testing.T) {
	f := newFake(t)
	s := f.snapshot(t)
	write(t, f.path("blobs"), "a file in a folder's place stops even root")
	write(t, f.path(".no_exist"), "")
	_, err := s.File(t.Context(), weights)
	wantError(t, err, "set HF_HUB_CACHE")
	if _, err := s.File(t.Context(), "modules.json"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
}

func TestUnwritableCacheServesABranchFromItsCommit(t *testing.T) {
	f := newFake(t)
	s, err := f.client.Snapshot(t.Context(), repo, firstCommit)
	check(t, err)
	wantFile(t, s, weights)
	write(t, f.path("refs"), "a file in a folder's place")
	wantFile(t, f.snapshot(t), weights)
	_, err = f.client.Refresh(t.Context(), repo, "")
	wantError(t, err, "set HF_HUB_CACHE")
}

// Permissions do not stop root, so this looks for what was written.
func TestWarmStartWritesNothing(t *testing.T) {
	f := newFake(t)
	use := func() {
		s := f.snapshot(t)
		wantFile(t, s, weights)
		_, _ = s.File(t.Context(), "modules.json")
	}
	eachEntry := func(visit func(path string)) {
		check(t, filepath.WalkDir(f.client.Cache, func(path string, _ fs.DirEntry, err error) error { visit(path); return err }))
	}
	past := time.Unix(1e9, 0)
	use()
	eachEntry(func(path string) { check(t, os.Chtimes(path, past, past)) })
	use()
	eachEntry(func(path string) {
		if info, err := os.Stat(path); err != nil || !info.ModTime().Equal(past) {
			t.Errorf("%s was written (%v)", path, err)
		}
	})
}

func TestWithoutSymlinks(t *testing.T) {
	f := newFake(t)
	t.Setenv("HF_HUB_DISABLE_SYMLINKS", "1")
	write(t, f.path("blobs", checksum(nested)), contents[nested])
	for _, name := range []string{weights, nested} {
		info, err := os.Lstat(wantFile(t, f.snapshot(t), name))
		check(t, err)
		if !info.Mode().IsRegular() {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
	if blobs, _ := os.ReadDir(f.path("blobs")); len(blobs) != 1 || blobs[0].Name() != checksum(nested) {
		t.Errorf("want only the blob that was there before, got %v", blobs)
	}
}

func TestUnavailable(t *testing.T) {
	for name, c := range map[string]struct {
		cause    func(*testing.T, *fake)
		requests int
	}{
		"Offline":        {func(_ *testing.T, f *fake) { f.client.Offline = true }, 0},
		"HF_HUB_OFFLINE": {func(t *testing.T, _ *fake) { t.Setenv("HF_HUB_OFFLINE", "yes") }, 0},
		"hangs up": {func(_ *testing.T, f *fake) {
			f.hub.CloseClientConnections()
			f.onAll(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		}, 3},
		"overloaded": {func(_ *testing.T, f *fake) {
			f.onAll(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
		}, 3},
		"silent": {func(t *testing.T, f *fake) {
			t.Setenv("HF_HUB_ETAG_TIMEOUT", "0.1")
			f.onAll(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t)
			wantFile(t, f.snapshot(t), weights)
			f.set(func() {})
			c.cause(t, f)
			s := f.snapshot(t)
			for _, name := range []string{"modules.json", "tokenizer.json", "modules.json"} {
				if _, err := s.File(t.Context(), name); !errors.Is(err, hub.ErrUnavailable) || errors.Is(err, fs.ErrNotExist) {
					t.Errorf("%s gives %v", name, err)
				}
			}
			if wantFile(t, s, weights); len(f.seen()) > c.requests {
				t.Errorf("made %d requests, want at most %d", len(f.seen()), c.requests)
			}
			if _, err := f.client.Refresh(t.Context(), repo, ""); !errors.Is(err, hub.ErrUnavailable) {
				t.Errorf("Refresh gives %v", err)
			}
		})
	}
}

func TestCancellingIsNotAnOutage(t *testing.T) {
	s := newFake(t).snapshot(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.File(ctx, weights); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	wantFile(t, s, weights)
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		status     int
		key, value string
		want       string
	}{
		{401, "X-Error-Code", "RepoNotFound", "no such model"},
		{404, "X-Error-Code", "RepoNotFound", "no such model"},
		{404, "Server", "not a hub", "no such model"},
		{403, "X-Error-Code", "GatedRepo", "accept its terms"},
		{404, "X-Error-Code", "RevisionNotFound", "no revision"},
		{401, "X-Error-Message", "Invalid credentials in Authorization header", "rejects your access token"},
		{403, "Server", "firewall", "HTTP 403"},
		{200, "X-Repo-Commit", "../../elsewhere", "check HF_ENDPOINT"},
		{200, "ETag", `"../../elsewhere"`, "check HF_ENDPOINT"},
	} {
		f := newFake(t)
		f.onAll(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set(c.key, c.value)
			w.WriteHeader(c.status)
		})
		_, err := f.client.Snapshot(t.Context(), repo, "")
		wantError(t, err, c.want)
		s, err := f.client.Snapshot(t.Context(), repo, firstCommit)
		check(t, err)
		_, err = s.File(t.Context(), weights)
		wantError(t, err, c.want)
		if left, _ := os.ReadDir(f.client.Cache); len(left) != 0 {
			t.Errorf("%v left %v in the cache", c, left)
		}
	}
}

func TestBadNamesMakeNoRequest(t *testing.T) {
	f := newFake(t)
	s := f.snapshot(t)
	f.set(func() {})
	for _, name := range []string{"", "a/b/c", "../a", "a/..", "/a", "a--b", "a b", "a?b", "é", `a\b`, "a/.b"} {
		_, err := f.client.Snapshot(t.Context(), name, "")
		wantError(t, err, "not a name")
	}
	for _, name := range []string{".", "..", "../a", "a/../../b", "/a", "a//b", `..\a`, "a\x00"} {
		_, err := f.client.Snapshot(t.Context(), repo, name)
		wantError(t, err, "not a branch")
		_, err = s.File(t.Context(), name)
		wantError(t, err, "not a file name")
	}
	t.Setenv("HF_ENDPOINT", "no-scheme")
	_, err := f.client.Refresh(t.Context(), repo, "")
	if wantError(t, err, "HF_ENDPOINT must be"); len(f.seen()) != 0 {
		t.Errorf("made %d requests", len(f.seen()))
	}
}

func TestTokenGoesOnlyToTheHub(t *testing.T) {
	for want, env := range map[string][2]string{
		"Bearer from-file":     {"HF_TOKEN", ""},
		"Bearer from-variable": {"HF_TOKEN", "from-variable"},
		"":                     {"HF_HUB_DISABLE_IMPLICIT_TOKEN", "1"},
	} {
		f := newFake(t)
		write(t, filepath.Join(os.Getenv("HF_HOME"), "token"), "from-file\n")
		t.Setenv(env[0], env[1])
		s := f.snapshot(t)
		wantFile(t, s, weights)
		wantFile(t, s, nested)
		for _, r := range f.seen() {
			got, atHub := r.Header.Get("Authorization"), "http://"+r.Host == f.hub.URL
			if atHub && got != want || !atHub && got != "" {
				t.Errorf("%s%s got the token %q", r.Host, r.URL, got)
			}
		}
	}
}

func TestCacheLocation(t *testing.T) {
	newFake(t)
	home := t.TempDir()
	t.Setenv("HF_HOME", "")
	t.Setenv("XDG_CACHE_HOME", "")
	t.Setenv("USERPROFILE", home)
	// Each variable overrides those before it.
	for _, c := range [][3]string{
		{"HOME", home, ".cache/huggingface/hub"},
		{"XDG_CACHE_HOME", filepath.Join(home, "xdg"), "xdg/huggingface/hub"},
		{"HF_HOME", "~/hf", "hf/hub"},
		{"HUGGINGFACE_HUB_CACHE", "$HOME/old", "old"},
		{"HF_HUB_CACHE", "${HOME}/new", "new"},
	} {
		t.Setenv(c[0], c[1])
		s, err := hub.Client{}.Snapshot(t.Context(), repo, firstCommit)
		check(t, err)
		if want := filepath.Join(home, c[2], "models--owner--model", "snapshots", firstCommit); s.Dir != want {
			t.Errorf("%s: got %s, want %s", c[0], s.Dir, want)
		}
	}
}

func TestCached(t *testing.T) {
	f := newFake(t)
	if got, err := (hub.Client{Cache: f.path("absent")}).Cached(); err != nil || len(got) != 0 {
		t.Errorf("without a cache: %v, %v", got, err)
	}
	s := f.snapshot(t)
	wantFile(t, s, weights)
	wantFile(t, s, nested)
	for _, folder := range []string{"models--pinned", "datasets--a--b"} {
		write(t, filepath.Join(f.client.Cache, folder, "snapshots", secondCommit, "file"), "123")
	}
	write(t, filepath.Join(f.client.Cache, "models--empty", "refs", "main"), firstCommit)
	got, err := f.client.Cached()
	check(t, err)
	want := []hub.Entry{
		{Repo: repo, Commit: firstCommit, Bytes: int64(len(contents[weights]) + len(contents[nested]))},
		{Repo: "pinned", Commit: secondCommit, Bytes: 3},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSharesTheCacheWithPython(t *testing.T) {
	f := newFake(t)
	t.Setenv("HF_HUB_CACHE", f.client.Cache)
	t.Setenv("HF_HUB_DISABLE_TELEMETRY", "1")
	s := f.snapshot(t)
	ours := wantFile(t, s, weights)
	_, _ = s.File(t.Context(), "absent-to-go")
	got := testenv.Python(t, nil, "testdata/peer.py", repo, weights, "absent-to-go", nested, "absent-to-python")
	if want := fmt.Sprintf("%s\nTrue\n1 0\n", ours); string(got) != want {
		t.Errorf("Python printed %q, want %q", got, want)
	}

	f.client.Offline = true
	s = f.snapshot(t)
	wantFile(t, s, nested)
	if _, err := s.File(t.Context(), "absent-to-python"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a file that Python found missing gives %v", err)
	}
}
