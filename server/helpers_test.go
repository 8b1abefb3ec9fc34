package server

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/internal/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A fixture is a server on loopback.
type fixture struct {
	*server
	t   *testing.T
	url string
}

// start serves the tiny checkpoint, which reads letter by letter in windows of 64 tokens.
func start(t *testing.T, o Options) *fixture { return startWith(t, testenv.TinyCheckpoint(t), o) }

func startWith(t *testing.T, name string, o Options) *fixture {
	model := must(sentiglot.Open(t.Context(), name, sentiglot.WithThreads(1), sentiglot.WithCache(t.TempDir())))
	if o.stall == 0 {
		o.stall = time.Hour // a test's machine may be slow
	}
	s := newServer(model, o)
	listening := httptest.NewServer(s.routes())
	t.Cleanup(func() { listening.Close(); model.Close() })
	return &fixture{s, t, listening.URL}
}

type response struct {
	status int
	header http.Header
	body   string
}

// send makes a request, with headers as pairs of name and value. A status of 0
// means that it failed.
func (f *fixture) send(ctx context.Context, method, path, body string, headers ...string) response {
	r := must(http.NewRequestWithContext(ctx, method, f.url+path, strings.NewReader(body)))
	r.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		if r.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			r.Host = headers[i+1]
		}
	}
	got, err := http.DefaultClient.Do(r)
	if err != nil {
		return response{body: err.Error()}
	}
	defer got.Body.Close()
	all, err := io.ReadAll(got.Body)
	if err != nil {
		return response{body: err.Error()}
	}
	return response{got.StatusCode, got.Header, string(all)}
}

func (f *fixture) post(path, body string, headers ...string) response {
	return f.send(f.t.Context(), http.MethodPost, path, body, headers...)
}

func (f *fixture) get(path string, headers ...string) response {
	return f.send(f.t.Context(), http.MethodGet, path, "", headers...)
}

// expect checks a response's status, and that its body has a text in it.
func (f *fixture) expect(r response, status int, text string) {
	f.t.Helper()
	if r.status != status || !strings.Contains(r.body, text) {
		f.t.Errorf("got %d %.300s\nwant %d with %s", r.status, r.body, status, text)
	}
}

func parse[T any](t *testing.T, r response) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.body), &value); err != nil || r.status != http.StatusOK {
		t.Fatalf("got %d %.300s: %v", r.status, r.body, err)
	}
	return value
}

func quoted(v any) string { return string(must(json.Marshal(v))) }

// agree checks that predictions are exactly the library's for a text, best first.
func (f *fixture) agree(got []prediction, text string) {
	f.t.Helper()
	want := must(f.model.Predict(f.t.Context(), []string{text}))[0]
	ok := len(got) == len(f.labels) && got[0].Label == want.Label
	for i, p := range got {
		ok = ok && float64(p.Score) == want.Probability(p.Label) && p.Score <= got[max(i-1, 0)].Score
	}
	if !ok {
		f.t.Errorf("%.40q: got %v, want %v", text, got, want)
	}
}

// until waits for a line to appear among the metrics.
func (f *fixture) until(line string) {
	f.t.Helper()
	for range 5000 {
		if strings.Contains(f.get("/metrics").body, "\n"+line+"\n") {
			return
		}
		time.Sleep(2 * time.Millisecond)
	}
	f.t.Fatalf("the metrics never had %s", line)
}

// begin sends the start of a request that promises a body of the given size.
func (f *fixture) begin(path string, size int, part string) net.Conn {
	conn := must(net.Dial("tcp", strings.TrimPrefix(f.url, "http://")))
	f.t.Cleanup(func() { conn.Close() })
	fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", path, size, part)
	return conn
}

func responseOn(conn net.Conn) response {
	r, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return response{body: err.Error()}
	}
	defer r.Body.Close()
	return response{r.StatusCode, r.Header, string(must(io.ReadAll(r.Body)))}
}
