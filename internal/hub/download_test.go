package hub_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/sentiglot/sentiglot/internal/hub"
)

// sendPart promises the rest of the weights, but sends only 1,000 bytes.
func sendPart(w http.ResponseWriter, r *http.Request) {
	content, from := contents[weights], 0
	_, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &from)
	w.Header().Set("Content-Length", strconv.Itoa(len(content)-from))
	if err == nil {
		w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", from, len(content)-1, len(content)))
		w.WriteHeader(http.StatusPartialContent)
	}
	_, _ = io.WriteString(w, content[from:from+1000])
	w.(http.Flusher).Flush()
}

func (f *fake) partial() string { return f.path("blobs", checksum(weights)+".incomplete") }

func TestDownloadRecovers(t *testing.T) {
	content := contents[weights]
	for name, c := range map[string]struct {
		partial  string // left by an earlier run
		failures int
		handler  http.HandlerFunc
		want     []string // where each request starts
	}{
		"cut again and again": {"", 6, sendPart, []string{"", "1000", "2000", "3000", "4000", "5000", "6000"}},
		"stalled": {"", 1, func(w http.ResponseWriter, r *http.Request) {
			sendPart(w, r)
			<-r.Context().Done()
		}, []string{"", "1000"}},
		"busy": {"", 2, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) }, []string{"", "", ""}},
		"Range ignored": {content[:5], 1, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, content)
		}, []string{"5"}},
		"wrong range": {content[:5], 1, func(w http.ResponseWriter, r *http.Request) {
			r = r.Clone(r.Context())
			r.Header.Set("Range", "bytes=7-")
			serve(w, r, content)
		}, []string{"5", "5"}},
		"good start":    {content[:5], 0, nil, []string{"5"}},
		"bad start":     {"wrong", 0, nil, []string{"5", ""}},
		"all there":     {content, 0, nil, nil},
		"more than all": {content + "!", 0, nil, []string{""}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t)
			t.Setenv("HF_HUB_DOWNLOAD_TIMEOUT", "1")
			if c.partial != "" {
				write(t, f.partial(), c.partial)
			}
			f.onStorage(c.failures, c.handler)
			wantFile(t, f.snapshot(t), weights)
			got := f.downloads()
			for i := range got {
				got[i] = strings.Trim(got[i], "bytes=-")
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("requests started at %q, want %q", got, c.want)
			}
		})
	}
}

func TestDownloadFails(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"does not match its checksum": func(w http.ResponseWriter, r *http.Request) {
			serve(w, r, strings.ToUpper(contents[weights]))
		},
		"broke off after 1000 bytes": func(w http.ResponseWriter, r *http.Request) {
			r = r.Clone(r.Context())
			r.Header.Del("Range")
			sendPart(w, r)
		},
		"broke off after 0 bytes": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"was refused":             http.NotFound,
	} {
		f := newFake(t)
		s := f.snapshot(t)
		f.onStorage(100, handler)
		_, err := s.File(t.Context(), weights)
		if wantError(t, err, want); errors.Is(err, hub.ErrUnavailable) || strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("got %v", err)
		}
		f.onStorage(0, nil)
		wantFile(t, s, weights)
	}
}

func TestSmallFilesAreCheckedToo(t *testing.T) {
	f := newFake(t)
	f.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodGet {
			serve(w, r, "<html>Sign in to the network</html>")
		}
		return r.Method == http.MethodGet
	}
	_, err := f.snapshot(t).File(t.Context(), nested)
	wantError(t, err, "checksum")
}

func TestFullDisk(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("needs /dev/full")
	}
	f := newFake(t)
	check(t, os.MkdirAll(f.path("blobs"), 0o777))
	check(t, os.Symlink("/dev/full", f.partial()))
	_, err := f.snapshot(t).File(t.Context(), weights)
	wantError(t, err, "the disk is full")
}

func TestProgress(t *testing.T) {
	f := newFake(t)
	write(t, f.partial(), contents[weights][:5])
	size := int64(len(contents[weights]))
	var reports []int64
	f.client.Progress = func(file string, done, total int64) {
		if reports = append(reports, done); file != weights || total != size {
			t.Errorf("%s has %d bytes in all", file, total)
		}
	}
	wantFile(t, f.snapshot(t), weights)
	if !slices.IsSorted(reports) || reports[0] != 5 || slices.Index(reports, size) != len(reports)-1 {
		t.Errorf("reported %v", reports)
	}
}

func TestFirstRunsAtOnceDownloadOnce(t *testing.T) {
	for _, noLinks := range []string{"0", "1"} {
		f := newFake(t)
		t.Setenv("HF_HUB_DISABLE_SYMLINKS", noLinks)
		f.onStorage(1, func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(100 * time.Millisecond) // for the others to reach the lock
			serve(w, r, contents[weights])
		})
		var wg sync.WaitGroup
		for range 6 {
			wg.Go(func() {
				if s, err := f.client.Snapshot(t.Context(), repo, ""); err != nil {
					t.Error(err)
				} else {
					wantFile(t, s, weights)
				}
			})
		}
		if wg.Wait(); len(f.downloads()) != 1 {
			t.Errorf("downloaded %d times", len(f.downloads()))
		}
	}
}

func TestWaitsForPythonsLock(t *testing.T) {
	f := newFake(t)
	s := f.snapshot(t)
	path := filepath.Join(f.client.Cache, ".locks", "models--owner--model", checksum(weights)+".lock")
	write(t, path, "")
	lock := flock.New(path)
	check(t, lock.Lock())
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := s.File(ctx, weights); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	check(t, lock.Unlock())
	wantFile(t, s, weights)
}

func TestDownloadNamesItsOwnCache(t *testing.T) {
	t.Setenv("HF_HUB_OFFLINE", "")
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	path := filepath.Join(t.TempDir(), "laser2.pt")
	if err := os.Mkdir(path+".incomplete", 0o700); err != nil {
		t.Fatal(err)
	}
	wantError(t, hub.Client{}.Download(t.Context(), server.URL, path, false), "set SENTIGLOT_CACHE")
}
