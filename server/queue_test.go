package server

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sentiglot/sentiglot"
)

// hold makes the model wait until release is called, or its caller leaves. The
// channel gets each batch as it arrives.
func (f *fixture) hold() (batches chan []string, release func()) {
	batches, gate := make(chan []string, 100), make(chan struct{})
	f.predict.compute = func(ctx context.Context, texts []string) ([]sentiglot.Result, error) {
		batches <- texts
		select {
		case <-gate:
		case <-ctx.Done():
		}
		return f.model.Predict(ctx, texts)
	}
	release = sync.OnceFunc(func() { close(gate) })
	f.t.Cleanup(release)
	return batches, release
}

func TestQueue(t *testing.T) {
	f := start(t, Options{MaxRequests: 10})
	batches, release := f.hold()
	var clients sync.WaitGroup
	ask := func(text string) {
		clients.Go(func() { f.agree(parse[[]prediction](t, f.post("/predict", `{"inputs":"`+text+`"}`)), text) })
	}
	for i := range batchesAtOnce { // these start with nothing to wait for
		ask(fmt.Sprint("first ", i))
		<-batches
	}
	leaving, leave := context.WithCancel(t.Context())
	go f.send(leaving, http.MethodPost, "/predict", `{"inputs":"gone"}`)
	for i := range 7 {
		ask(fmt.Sprint("then ", i))
	}
	f.until("te_queue_size 8")

	full := f.post("/predict", `{"inputs":"a"}`)
	if f.expect(full, 429, `{"error":"Model is overloaded","error_type":"Overloaded"}`); full.header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	f.expect(f.get("/health"), 200, "")

	leave()
	f.until(`te_request_failure{err="dropped"} 1`)
	ask("in its place")
	f.until("te_queue_size 8")
	release()
	clients.Wait()
	if shared := <-batches; len(shared) != 8 || slices.Contains(shared, "gone") {
		t.Errorf("the next batch is %q", shared)
	}
	f.until("te_predict_success 10")
}

func TestLongRequestsHoldUpNoShortOne(t *testing.T) {
	f := start(t, Options{MaxRequests: longLanes + 1})
	batches, _ := f.hold()
	leaving, leave := context.WithCancel(t.Context())
	book := `{"inputs":"` + strings.Repeat("a ", shortBytes) + `"}`
	for range longLanes + 1 {
		go f.send(leaving, http.MethodPost, "/predict", book)
	}
	for range longLanes {
		<-batches
	}
	f.until("te_queue_size 1")
	f.expect(f.post("/predict", book), 429, "")
	f.expect(f.post("/embed", `{"inputs":"short"}`), 200, "")

	leave()
	f.until(fmt.Sprint(`te_request_failure{err="dropped"} `, longLanes+1))
	f.expect(f.post("/embed", book), 200, "")
}

func TestManyClientsGetTheirOwnAnswers(t *testing.T) {
	f := start(t, Options{})
	var clients sync.WaitGroup
	for client := range 32 {
		clients.Go(func() {
			for n := range 8 {
				texts := []string{fmt.Sprint(client, " ", n), fmt.Sprint(n, "!", client), "x"}[:1+n%3]
				for i, got := range parse[[][]prediction](t, f.post("/", `{"inputs":`+quoted(texts)+`}`)) {
					f.agree(got, texts[i])
				}
			}
		})
	}
	clients.Wait()
}

func TestStalledClients(t *testing.T) {
	f := start(t, Options{MaxRequests: 1})
	for range 200 {
		f.begin("/v1/file", DefaultMaxFileBytes, "text")
	}
	f.expect(f.post("/predict", `{"inputs":"a"}`), 200, "")
	f.expect(f.post("/v1/file", "a"), 200, "")
	f.expect(responseOn(f.begin("/predict", DefaultMaxBodyBytes+1, "")), 413, "limit")

	f = start(t, Options{stall: 300 * time.Millisecond})
	silent, dripping, lost := f.begin("/predict", 100, `{"in`), f.begin("/predict", 100_000, ""), f.begin("/nowhere", 100, "")
	go func() {
		for err := error(nil); err == nil; time.Sleep(20 * time.Millisecond) {
			_, err = dripping.Write([]byte(" "))
		}
	}()
	f.expect(responseOn(silent), 408, "stalled")
	f.expect(responseOn(dripping), 408, "stalled")
	f.expect(responseOn(lost), 404, "")

	// The time that an answer takes is no stall.
	batches, release := f.hold()
	go func() { <-batches; time.Sleep(2 * f.stall); release() }()
	f.expect(f.post("/predict", `{"inputs":"a"}`), 200, "")
}

func TestAClientThatSendsAllBeforeItReadsSeesTheRefusal(t *testing.T) {
	f := start(t, Options{})
	conn := f.begin("/predict", 30_000_000, "")
	if _, err := conn.Write(make([]byte, 30_000_000)); err != nil {
		t.Fatal(err)
	}
	f.expect(responseOn(conn), 413, "limit")
}

func TestAClientThatStopsReadingLosesItsPlace(t *testing.T) {
	f := start(t, Options{stall: 300 * time.Millisecond})
	file := "text,padding\n" + strings.Repeat("a,"+strings.Repeat("x", 1000)+"\n", 20_000) // more than a socket holds
	f.begin("/v1/file?text_column=text", len(file), file)
	f.until(`te_request_failure{err="dropped"} 1`)
}

func TestBodiesInMemoryAreBounded(t *testing.T) {
	f := start(t, Options{})
	const small, left = `{"inputs":"a"}`, 1000
	for size := int64(1 << 40); size > 0; size /= 2 {
		f.bodies.TryAcquire(size) // as other uploads would
	}
	f.expect(f.post("/predict", small), 200, "")
	f.bodies.Release(left)
	f.expect(f.post("/predict", small+strings.Repeat(" ", freeBytes+left)), 429, "")
	for range 2 { // which gives back what it took
		f.expect(f.post("/predict", small+strings.Repeat(" ", freeBytes+left-len(small))), 200, "")
	}
}
