package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// A remote is one repository on the hub. It needs a single route,
// /REPO/resolve/REVISION/FILE, which every mirror has too.
type remote struct {
	endpoint, repo string
	down           atomic.Pointer[error] // why no request may be made
}

func newRemote(repo string, offline bool) *remote {
	r := &remote{endpoint: strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/"), repo: repo}
	if offline || envFlag("HF_HUB_OFFLINE") || envFlag("TRANSFORMERS_OFFLINE") {
		err := fmt.Errorf("not in the cache, and %w in offline mode; run once online, without HF_HUB_OFFLINE or, in Go, the option Offline", ErrUnavailable)
		r.down.Store(&err)
	}
	return r
}

// resolve returns the commit that a revision points to. The hub names it in
// its answer about any file, even a missing one; a mirror needs one that exists.
func (r *remote) resolve(ctx context.Context, revision string) (string, error) {
	resp, err := r.head(ctx, revision, "config.json")
	if err != nil {
		return "", err
	}
	if commit := resp.header.Get("X-Repo-Commit"); isCommit(commit) && resp.isAboutFile() {
		return commit, nil
	}
	if resp.status < 400 {
		return "", errors.New("the server names no commit, so it is not a hub; check HF_ENDPOINT and any proxy")
	}
	return "", resp.refusal(revision)
}

type fileInfo struct {
	hash string // SHA-256 for a large file, and git's SHA-1 for the rest
	size int64  // -1 if unknown
}

// stat describes a file, or returns fs.ErrNotExist.
func (r *remote) stat(ctx context.Context, commit, name string) (fileInfo, error) {
	resp, err := r.head(ctx, commit, name)
	switch {
	case err != nil:
		return fileInfo{}, err
	case !resp.isAboutFile():
		return fileInfo{}, resp.refusal(commit)
	case resp.status == http.StatusNotFound:
		// A bare 404 could be about the repository, or from no hub at all.
		if resp.header.Get("X-Error-Code") == "" {
			_, err = r.resolve(ctx, commit)
		}
		return fileInfo{}, cmp.Or(err, fs.ErrNotExist)
	}
	etag := cmp.Or(resp.header.Get("X-Linked-Etag"), resp.header.Get("ETag"))
	info := fileInfo{hash: strings.Trim(strings.TrimPrefix(etag, "W/"), `"`), size: -1}
	if !isHex(info.hash, 40) && !isHex(info.hash, 64) {
		return fileInfo{}, fmt.Errorf("the server's ETag %.80q is not a checksum; check HF_ENDPOINT and any proxy", etag)
	}
	size := resp.header.Get("X-Linked-Size")
	if size == "" && resp.status == http.StatusOK {
		size = resp.header.Get("Content-Length")
	}
	if n, err := strconv.ParseUint(size, 10, 62); err == nil {
		info.size = int64(n)
	}
	return info, nil
}

// An answer is a response without its body.
type answer struct {
	status int
	header http.Header
}

// isAboutFile is false where the repository or the revision was refused.
func (a answer) isAboutFile() bool {
	code := a.header.Get("X-Error-Code")
	return a.status < 400 || a.status == http.StatusNotFound && (code == "" || code == "EntryNotFound")
}

func (a answer) isTransient() bool {
	return a.status >= 500 || a.status == http.StatusTooManyRequests || a.status == http.StatusRequestTimeout
}

func (a answer) String() string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", a.status, http.StatusText(a.status)))
}

func (a answer) refusal(revision string) error {
	switch code := a.header.Get("X-Error-Code"); {
	case code == "GatedRepo":
		return errors.New("the model is gated; accept its terms on its hub page, and set HF_TOKEN to your access token")
	case code == "RevisionNotFound":
		return fmt.Errorf("the hub has no revision %q of it; check the branch, tag or commit", revision)
	case a.header.Get("X-Error-Message") == "Invalid credentials in Authorization header":
		return errors.New("the hub rejects your access token; correct HF_TOKEN or the token file, or remove it")
	case a.status == http.StatusUnauthorized, a.status == http.StatusNotFound:
		return errors.New("the hub has no such model; check the name, and set HF_TOKEN if it is private")
	}
	return fmt.Errorf("the hub refuses it (%v); check the name, and what HF_TOKEN may read", a)
}

// pauses come between attempts. A download, which has more to lose, takes all.
var pauses = []time.Duration{100 * time.Millisecond, 400 * time.Millisecond, 2 * time.Second, 5 * time.Second}

const headRetries = 2

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// head asks about a file until the answer is not a passing failure.
func (r *remote) head(ctx context.Context, revision, name string) (answer, error) {
	if err := r.down.Load(); err != nil {
		return answer{}, *err
	}
	req, err := r.request(http.MethodHead, revision, name)
	if err != nil {
		return answer{}, err
	}
	for try := 0; ; try++ {
		a, err := headOnce(ctx, req)
		switch {
		case ctx.Err() != nil:
			return answer{}, ctx.Err()
		case err == nil:
			return a, nil
		case try == headRetries || errors.Is(err, errStalled):
			err = fmt.Errorf("%w at %s (%s); check the network, any proxy and HF_ENDPOINT", ErrUnavailable, req.URL.Host, err.Error())
			r.down.Store(&err)
			return answer{}, err
		}
		sleep(ctx, pauses[try])
	}
}

var errStalled = errors.New("it does not answer")

func headOnce(ctx context.Context, req *http.Request) (answer, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, envTimeout("HF_HUB_ETAG_TIMEOUT"), errStalled)
	defer cancel()
	resp, err := send(ctx, req)
	if err != nil {
		return answer{}, err
	}
	resp.Body.Close()
	a := answer{resp.StatusCode, resp.Header}
	if a.isTransient() {
		return answer{}, errors.New(a.String())
	}
	return a, nil
}

func (r *remote) request(method, revision, name string) (*http.Request, error) {
	file := (&url.URL{Path: name}).EscapedPath()
	req, err := http.NewRequest(method, r.endpoint+"/"+r.repo+"/resolve/"+url.PathEscape(revision)+"/"+file, nil)
	if err != nil || req.URL.Host == "" || req.URL.Scheme != "http" && req.URL.Scheme != "https" {
		return nil, errors.New("HF_ENDPOINT must be an address that starts with https:// or http://")
	}
	req.Header = plainHeader()
	if token := envToken(); token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	return req, nil
}

func plainHeader() http.Header {
	return http.Header{"User-Agent": {"sentiglot"}, "Accept-Encoding": {"identity"}} // lengths and ranges must count the file's own bytes
}

// send's errors leave out the address, which after a redirect is long and signed.
func send(ctx context.Context, req *http.Request) (*http.Response, error) {
	client := http.Client{CheckRedirect: checkRedirect}
	resp, err := client.Do(req.WithContext(ctx))
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), errors.Unwrap(err), err)
	}
	return resp, nil
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	// On its own, net/http would pass the token to subdomains and other ports.
	elsewhere := next.URL.Scheme != via[0].URL.Scheme || next.URL.Host != via[0].URL.Host
	if elsewhere {
		next.Header.Del("Authorization")
	}
	// The hub's redirect to its storage describes the file; the storage does not.
	from := next.Response.Header
	if next.Method == http.MethodHead && (from.Get("X-Linked-Etag") != "" || elsewhere && from.Get("X-Repo-Commit") != "") {
		return http.ErrUseLastResponse
	}
	if len(via) >= 10 {
		return errors.New("too many redirects")
	}
	return nil
}
