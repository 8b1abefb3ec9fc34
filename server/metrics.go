package server

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// metrics have TEI's names and buckets, so that its dashboards and alerts carry over.
type metrics struct {
	factory promauto.Factory
	handler http.Handler

	requests, successes, failures           *prometheus.CounterVec
	queueSize                               prometheus.Gauge
	batchSize, inputLength                  prometheus.Histogram
	total, tokenization, waiting, inference stage
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	counters := func(name, help, label string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	}
	histogram := func(name, help string, buckets []float64) prometheus.Histogram {
		return factory.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets})
	}
	seconds, sizes := prometheus.ExponentialBuckets(0.000015, 1.5, 35), prometheus.ExponentialBuckets(1, 2, 13)
	return &metrics{
		factory:      factory,
		handler:      promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true}),
		requests:     counters("te_request_count", "Requests with texts.", "method"),
		successes:    counters("te_request_success", "Requests answered.", "method"),
		failures:     counters("te_request_failure", "Requests refused, failed or dropped.", "err"),
		queueSize:    factory.NewGauge(prometheus.GaugeOpts{Name: "te_queue_size", Help: "Texts that wait for the model."}),
		batchSize:    histogram("te_batch_next_size", "Texts in a shared batch.", sizes),
		inputLength:  histogram("te_request_input_length", "Tokens in a text.", sizes),
		total:        stage{"X-Total-Time", histogram("te_request_duration", "Seconds from acceptance to answer.", seconds)},
		tokenization: stage{"X-Tokenization-Time", histogram("te_request_tokenization_duration", "Seconds counting tokens.", seconds)},
		waiting:      stage{"X-Queue-Time", histogram("te_request_queue_duration", "Seconds in the queue.", seconds)},
		inference:    stage{"X-Inference-Time", histogram("te_request_inference_duration", "Seconds in the model.", seconds)},
	}
}

func (m *metrics) counter(name, help string) prometheus.Counter {
	return m.factory.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
}

// A stage is a part of a request's time.
type stage struct {
	header  string
	seconds prometheus.Histogram
}

func (s stage) report(header http.Header, took time.Duration) {
	header.Set(s.header, strconv.FormatInt(took.Milliseconds(), 10))
	s.seconds.Observe(took.Seconds())
}
