package hub

import (
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// incomplete ends the name of a download until it is put in place.
const incomplete = ".incomplete"

// download fetches a file to blob+incomplete, under the caller's lock. What has
// arrived stays on disk after a failure, for the next run to continue.
func (s *Snapshot) download(ctx context.Context, name string, info fileInfo, blob string) error {
	req, err := s.remote.request(http.MethodGet, s.Commit, name)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(blob), 0o777); err != nil {
		return diskError(err)
	}
	t := transfer{req: req, path: blob + incomplete, total: info.size, report: func(done, total int64) {
		if s.progress != nil {
			s.progress(name, done, total)
		}
	}}
	// If an earlier run left bad bytes, a second pass starts clean.
	for resumed := isFile(t.path); ; resumed = false {
		if err := t.run(ctx); err != nil {
			return err
		}
		if hasHash(t.path, info.hash) {
			t.report(t.done, t.done)
			return nil
		}
		if err := os.Remove(t.path); err != nil {
			return diskError(err)
		}
		if !resumed {
			return errors.New("the download does not match its checksum and was discarded; try again, and check any proxy or mirror")
		}
	}
}

// hasHash reports whether the file can be read and has the hub's checksum.
func hasHash(path, want string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	h := sha256.New()
	if len(want) == 2*sha1.Size {
		info, err := f.Stat()
		if err != nil {
			return false
		}
		h = sha1.New()
		fmt.Fprintf(h, "blob %d\x00", info.Size())
	}
	_, err = io.Copy(h, f)
	return err == nil && hex.EncodeToString(h.Sum(nil)) == want
}

// A transfer appends a response's body to a partial file.
type transfer struct {
	req         *http.Request
	path        string
	file        *os.File
	done, total int64 // total is -1 if unknown
	report      func(done, total int64)
}

// An interruption is a failure that another attempt may get past.
type interruption struct{ error }

func (t *transfer) run(ctx context.Context) (err error) {
	if t.file, err = os.OpenFile(t.path, os.O_WRONLY|os.O_CREATE, 0o666); err != nil {
		return diskError(err)
	}
	defer func() { err = cmp.Or(err, diskError(t.file.Close())) }()
	if t.done, err = t.file.Seek(0, io.SeekEnd); err != nil {
		return diskError(err)
	}
	for furthest, failures := t.done, 0; ; failures++ {
		err := t.attempt(ctx)
		if t.done > furthest {
			furthest, failures = t.done, 0
		}
		switch _, again := errors.AsType[interruption](err); {
		case err == nil:
			return diskError(t.file.Sync())
		case ctx.Err() != nil:
			return ctx.Err()
		case !again:
			return err
		case failures == len(pauses):
			return fmt.Errorf("the download broke off after %d bytes (%s); run again to continue it", t.done, err.Error())
		}
		sleep(ctx, pauses[failures])
	}
}

// attempt asks the hub each time, because its links to storage expire.
func (t *transfer) attempt(ctx context.Context) error {
	if t.total >= 0 && t.done >= t.total {
		return nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	patience := envTimeout("HF_HUB_DOWNLOAD_TIMEOUT")
	watchdog := time.AfterFunc(patience, func() { cancel(errStalled) })
	defer watchdog.Stop()

	req := t.req.Clone(ctx)
	if t.done > 0 {
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-", t.done))
	}
	resp, err := send(ctx, req)
	if err != nil {
		return interruption{err}
	}
	defer resp.Body.Close()
	switch a := (answer{resp.StatusCode, resp.Header}); {
	case a.status == http.StatusRequestedRangeNotSatisfiable:
		return nil // we have it all, or too much: the checksum will tell
	case a.status == http.StatusOK && t.done == 0:
	case a.status == http.StatusOK: // the server ignores Range
		if err := t.file.Truncate(0); err != nil {
			return diskError(err)
		}
		t.done = 0
	case a.isTransient():
		return interruption{errors.New(a.String())}
	case a.status != http.StatusPartialContent:
		return fmt.Errorf("the download was refused (%v); try again, and check any access token and proxy", a)
	case !strings.HasPrefix(a.header.Get("Content-Range"), fmt.Sprintf("bytes %d-", t.done)):
		return interruption{errors.New("the server sent the wrong part")}
	}
	if t.total < 0 && resp.ContentLength >= 0 {
		t.total = t.done + resp.ContentLength
	}

	buf := make([]byte, 256<<10)
	for t.total < 0 || t.done < t.total {
		t.report(t.done, t.total)
		// Only the wait for the network counts: the disk may be slow too.
		watchdog.Reset(patience)
		n, err := resp.Body.Read(buf)
		watchdog.Stop()
		if _, err := t.file.WriteAt(buf[:n], t.done); err != nil {
			return diskError(err)
		}
		t.done += int64(n)
		if errors.Is(err, io.EOF) && t.done >= t.total {
			break
		}
		if err != nil {
			return interruption{cmp.Or(context.Cause(ctx), err)}
		}
	}
	return nil
}
