// Package server puts a model behind HTTP, with the routes of Hugging Face's
// text-embeddings-inference (TEI) and Inference API, two of its own, and a page.
// The handler can be mounted anywhere in a program's own server:
//
//	mux.Handle("/sentiment/", http.StripPrefix("/sentiment", server.New(model, server.Options{})))
package server

import (
	"cmp"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/sentiglot/sentiglot"
)

// The limits that apply where Options sets none.
const (
	DefaultMaxRequests  = 512
	DefaultMaxBatch     = 1024
	DefaultMaxBodyBytes = 2_000_000
	DefaultMaxFileBytes = 64_000_000
)

// Options say who may use a handler, and how much. The zero value suits a
// server on loopback, or one that checks its callers itself. Behind a proxy on
// the same machine, set Hosts.
type Options struct {
	// APIKey, if set, must come as a bearer token with every request for an answer.
	APIKey string
	// Hosts are the names, besides localhost, by which a request that arrives on
	// loopback may call the server: that of a proxy in front, say. "*" is any.
	Hosts []string
	// Origins are the other sites, such as "https://example.org", whose pages may
	// call the server. "*" is any.
	Origins []string

	// MaxRequests is how many may wait or run at once; more get 429. One with
	// over a kilobyte of text counts as several.
	MaxRequests int
	// MaxBatch is how many texts a request may hold.
	MaxBatch int
	// MaxBodyBytes bounds a JSON request, and MaxFileBytes a file.
	MaxBodyBytes, MaxFileBytes int64

	stall time.Duration // how long a client may send nothing
}

type server struct {
	Options
	model  *sentiglot.Model
	about  sentiglot.Info
	labels []string

	bodies  *semaphore.Weighted // bytes of requests in memory
	queue   *queue
	predict *batcher[sentiglot.Result]
	embed   *batcher[[]float32]
	metrics *metrics
}

// New returns a handler for a model, which must stay open while it serves. The
// handler has nothing to close, and logs nothing.
func New(model *sentiglot.Model, o Options) http.Handler { return newServer(model, o).routes() }

func newServer(model *sentiglot.Model, o Options) *server {
	o.MaxRequests, o.MaxBatch = cmp.Or(o.MaxRequests, DefaultMaxRequests), cmp.Or(o.MaxBatch, DefaultMaxBatch)
	o.MaxBodyBytes, o.MaxFileBytes = cmp.Or(o.MaxBodyBytes, DefaultMaxBodyBytes), cmp.Or(o.MaxFileBytes, DefaultMaxFileBytes)
	o.stall = cmp.Or(o.stall, 5*time.Second)
	s := &server{Options: o, model: model, about: model.Info(), labels: model.Labels(), metrics: newMetrics()}
	// There is room for the bodies of all that the queue can hold, and as much again.
	s.bodies = semaphore.NewWeighted(2 * (longRequests*o.MaxBodyBytes + filesAtOnce*o.MaxFileBytes))
	s.queue = newQueue(o.MaxRequests, s.metrics)
	s.predict = newBatcher("predict", model.Predict, s.about.Threads, s.metrics)
	s.embed = newBatcher("embed", model.Embed, s.about.Threads, s.metrics)
	return s
}

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	keyed := func(pattern string, serve route) { mux.Handle(pattern, s.handler(s.withKey(serve))) }
	healthy := func(http.ResponseWriter, *http.Request) {}

	// As in TEI, / and /invocations do whatever the model does. At the root TEI's reply
	// for one text is flat, which Hugging Face's own clients misread, so ours is nested.
	root, invocations := s.serveClassification, s.servePredict
	if s.labels == nil {
		root, invocations = s.serveEmbed, s.serveEmbed
	}
	keyed("POST /{$}", root)
	keyed("POST /invocations", invocations)
	keyed("POST /predict", s.servePredict)
	keyed("POST /embed", s.serveEmbed)
	keyed("GET /info", s.serveInfo)
	mux.HandleFunc("GET /health", healthy)
	mux.HandleFunc("GET /ping", healthy)
	mux.Handle("GET /metrics", s.metrics.handler)
	for _, model := range []string{"/models/{name}", "/models/{owner}/{name}"} {
		keyed("POST "+model, root)
		keyed("GET "+model+"/info", s.serveInfo)
		mux.HandleFunc("GET "+model+"/health", healthy)
	}
	keyed("POST /v1/sentiment", s.serveSentiment)
	keyed("POST /v1/file", s.serveFile)
	mux.Handle("GET /openapi.json", s.handler(s.serveOpenAPI))
	mux.Handle("GET /{$}", page())
	return s.timed(s.handler(s.guarded(mux)))
}

// A route writes its answer, or returns why there is none.
type route func(http.ResponseWriter, *http.Request) error

func (s *server) handler(serve route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := serve(w, r); err != nil {
			refused := asRefusal(err)
			s.metrics.failures.WithLabelValues(refused.counter).Inc()
			refused.write(w)
			linger(w, r)
		}
	})
}
