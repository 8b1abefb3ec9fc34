package hub

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
)

// Download fetches a file from some other server to path, unless it is there
// and again is false. It resumes and obeys offline mode as the hub's downloads
// do, and sends no token. The path is in sentiglot's own cache, not the hub's.
func (c Client) Download(ctx context.Context, url, path string, again bool) error {
	err := c.downloadURL(ctx, url, path, again)
	if failure, ok := errors.AsType[diskFailure](err); ok {
		return diskFailure{failure.cause, "SENTIGLOT_CACHE"}
	}
	return err
}

func (c Client) downloadURL(ctx context.Context, url, path string, again bool) error {
	if !again && isFile(path) {
		return nil
	}
	if down := newRemote("", c.Offline).down.Load(); down != nil {
		return fmt.Errorf("%s: %w", filepath.Base(path), *down)
	}
	req, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	req.Header = plainHeader()
	unlock, err := lockFile(ctx, path+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	if !again && isFile(path) { // as when another process held the lock
		return nil
	}
	t := transfer{req: req, path: path + ".incomplete", total: -1, report: func(done, total int64) {
		if c.Progress != nil {
			c.Progress(filepath.Base(path), done, total)
		}
	}}
	if err := t.run(ctx); err != nil {
		return fmt.Errorf("%s: %w", req.URL.Redacted(), err)
	}
	t.report(t.done, t.done)
	return diskError(os.Rename(t.path, path))
}
