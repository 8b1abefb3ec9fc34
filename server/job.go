package server

import (
	"net/http"
	"strconv"
	"time"
	"unicode/utf8"
)

// A job is the texts of one request, and what is to be done with them.
type job[T any] struct {
	texts []string
	truncation
	batcher *batcher[T]    // for a job that may share a batch
	compute computation[T] // for one that never does
}

// answer takes a job through the queue, and sets TEI's headers.
func answer[T any](s *server, w http.ResponseWriter, r *http.Request, j job[T]) (results []T, err error) {
	method := "batch"
	if len(j.texts) == 1 {
		method = "single"
	}
	s.metrics.requests.WithLabelValues(method).Inc()
	if len(j.texts) > s.MaxBatch {
		err := invalid("batch size %d > maximum allowed batch size %d", len(j.texts), s.MaxBatch)
		err.counter = "batch_size"
		return nil, err
	}
	pool, places := s.queue.long, 1
	if size := weight(j.texts); j.batcher != nil && size <= shortBytes {
		pool, places = s.queue.short, 1+size/placeBytes
	}
	leave, err := s.queue.admit(pool, places)
	if err != nil {
		return nil, err
	}
	defer leave()

	accepted := time.Now()
	var characters, tokens int
	for i, text := range j.texts {
		var n int
		if j.texts[i], n, err = s.fit(r.Context(), text, j.truncation); err != nil {
			return nil, err
		}
		s.metrics.inputLength.Observe(float64(n))
		characters, tokens = characters+utf8.RuneCountInString(text), tokens+n
	}
	if j.batcher != nil {
		j.compute = j.batcher.compute
		j.batcher.counted.Add(float64(len(j.texts)))
	}
	queued := time.Now()
	var began time.Time
	if pool == s.queue.short {
		results, began, err = j.batcher.join(r.Context(), j.texts)
	} else {
		results, began, err = inLane(r.Context(), s.queue, j.compute, j.texts)
	}
	if err != nil {
		return nil, err
	}
	ended := time.Now()
	if j.batcher != nil {
		j.batcher.succeeded.Add(float64(len(j.texts)))
	}
	s.metrics.successes.WithLabelValues(method).Inc()

	header := w.Header()
	header.Set("X-Compute-Type", "cpu")
	header.Set("X-Compute-Characters", strconv.Itoa(characters))
	header.Set("X-Compute-Tokens", strconv.Itoa(tokens))
	s.metrics.total.report(header, ended.Sub(accepted))
	s.metrics.tokenization.report(header, queued.Sub(accepted))
	s.metrics.waiting.report(header, began.Sub(queued))
	s.metrics.inference.report(header, ended.Sub(began))
	header["X-Compute-Time"] = header["X-Total-Time"]
	return results, nil
}
