package hub_test

import (
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sentiglot/sentiglot/internal/hub"
)

// A process reads the proxy variables only once, so the client runs in a new one.
func TestProxy(t *testing.T) {
	const child = "SENTIGLOT_TEST_PROXY"
	if os.Getenv(child) != "" {
		s, err := hub.Client{}.Snapshot(t.Context(), repo, "")
		check(t, err)
		wantFile(t, s, nested)
		return
	}
	f := newFake(t)
	target, err := url.Parse(f.hub.URL)
	check(t, err)
	var passed atomic.Int32
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		passed.Add(1)
		r.SetURL(target)
	}})
	defer proxy.Close()
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestProxy$")
	// The fake is named by its other address, since requests to loopback take no proxy.
	endpoint := strings.Replace(f.hub.URL, target.Hostname(), "0.0.0.0", 1)
	cmd.Env = append(os.Environ(), child+"=1", "HF_ENDPOINT="+endpoint, "HTTP_PROXY="+proxy.URL, "NO_PROXY=", "no_proxy=")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if n := int(passed.Load()); n == 0 || n != len(f.seen()) {
		t.Errorf("%d of %d requests went through the proxy", n, len(f.seen()))
	}
}
