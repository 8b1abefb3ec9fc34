package server

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"
)

// Short requests share batches. A long one is a batch of its own, and runs in a
// lane beside them: the model takes turns among its callers, a window of tokens
// at a time, so no tweet waits for the end of a book.
const (
	shortBytes   = 8 << 10
	placeBytes   = 1 << 10 // of a short request, for each place that it takes
	longLanes    = 4
	longRequests = 64 // that run or wait, at most
	filesAtOnce  = 2
)

// weight is the work in some texts, in bytes. An empty one has its special tokens.
func weight(texts []string) (n int) {
	for _, text := range texts {
		n += len(text) + 8
	}
	return n
}

// A queue bounds the work that has been accepted.
type queue struct {
	places                    int
	short, long, files, lanes *semaphore.Weighted
	size                      prometheus.Gauge
}

func newQueue(places int, m *metrics) *queue {
	return &queue{
		places: places, size: m.queueSize,
		short: semaphore.NewWeighted(int64(places)), long: semaphore.NewWeighted(int64(min(places, longRequests))),
		files: semaphore.NewWeighted(filesAtOnce), lanes: semaphore.NewWeighted(longLanes),
	}
}

// admit takes places in a pool, or refuses at once.
func (q *queue) admit(pool *semaphore.Weighted, places int) (leave func(), _ error) {
	n := int64(min(places, q.places))
	if !pool.TryAcquire(n) {
		return nil, errOverloaded
	}
	return func() { pool.Release(n) }, nil
}

// A computation is one of the model's methods.
type computation[T any] func(ctx context.Context, texts []string) ([]T, error)

// inLane computes when a lane is free, and returns when that was.
func inLane[T any](ctx context.Context, q *queue, compute computation[T], texts []string) (_ []T, began time.Time, err error) {
	q.size.Add(float64(len(texts)))
	err = q.lanes.Acquire(ctx, 1)
	q.size.Sub(float64(len(texts)))
	if err != nil {
		return nil, began, err
	}
	defer q.lanes.Release(1)
	began = time.Now()
	results, err := compute(ctx, texts)
	return results, began, err
}

// batchesAtOnce is two so that the next batch takes over each core as the last
// one runs out of work for it.
const batchesAtOnce = 2

// A batcher joins the texts of short requests. It has no timer: a batch is
// whatever came while the model was busy, so a lone request starts at once.
type batcher[T any] struct {
	compute            computation[T]
	most               int // weight of a batch
	metrics            *metrics
	counted, succeeded prometheus.Counter

	mu      sync.Mutex
	waiting []*call[T]
	running int
}

type call[T any] struct {
	texts   []string
	began   time.Time
	results []T
	done    chan error
}

// batchBytes, for each core, is about sixteen tweets.
const batchBytes = 1536

func newBatcher[T any](name string, compute computation[T], threads int, m *metrics) *batcher[T] {
	return &batcher[T]{
		compute: compute, most: threads * batchBytes, metrics: m,
		counted:   m.counter("te_"+name+"_count", "Texts accepted."),
		succeeded: m.counter("te_"+name+"_success", "Texts answered."),
	}
}

// join computes texts in the next batch that has room, and returns when that began.
func (b *batcher[T]) join(ctx context.Context, texts []string) (_ []T, began time.Time, _ error) {
	c := &call[T]{texts: texts, done: make(chan error, 1)}
	b.mu.Lock()
	if b.running < batchesAtOnce { // so nothing waits, and no other goroutine need wake
		b.running++
		b.mu.Unlock()
		b.run([]*call[T]{c})
		if calls := b.next(); calls != nil {
			go b.work(calls)
		}
		return c.results, c.began, <-c.done
	}
	b.waiting = append(b.waiting, c)
	b.metrics.queueSize.Add(float64(len(texts)))
	b.mu.Unlock()

	select {
	case err := <-c.done:
		return c.results, c.began, err
	case <-ctx.Done():
		b.mu.Lock()
		defer b.mu.Unlock()
		if i := slices.Index(b.waiting, c); i >= 0 {
			b.waiting = slices.Delete(b.waiting, i, i+1)
			b.metrics.queueSize.Sub(float64(len(texts)))
		}
		return nil, began, ctx.Err()
	}
}

func (b *batcher[T]) work(calls []*call[T]) {
	for ; calls != nil; calls = b.next() {
		b.run(calls)
	}
}

// run computes a batch, which is short and does not stop for one of its clients.
func (b *batcher[T]) run(calls []*call[T]) {
	var texts []string
	for _, c := range calls {
		texts = append(texts, c.texts...)
	}
	b.metrics.batchSize.Observe(float64(len(texts)))
	began := time.Now()
	results, err := b.compute(context.Background(), texts)
	for _, c := range calls {
		if c.began = began; err == nil {
			c.results, results = results[:len(c.texts)], results[len(c.texts):]
		}
		c.done <- err
	}
}

// next takes a batch, or retires the worker if nothing waits.
func (b *batcher[T]) next() (calls []*call[T]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for size := 0; size < b.most && len(calls) < len(b.waiting); {
		c := b.waiting[len(calls)]
		calls, size = append(calls, c), size+weight(c.texts)
		b.metrics.queueSize.Sub(float64(len(c.texts)))
	}
	if b.waiting = slices.Delete(b.waiting, 0, len(calls)); calls == nil {
		b.running--
	}
	return calls
}
