package model

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sentiglot/sentiglot/internal/device/cpu"
	"github.com/sentiglot/sentiglot/internal/ngram"
	"github.com/sentiglot/sentiglot/internal/nn"
	"github.com/sentiglot/sentiglot/internal/svm"
	"github.com/sentiglot/sentiglot/internal/weights"
)

// The recipes whose models are no networks.
const (
	SVM   = "svm"
	NGram = "ngram"
)

// A Direct classifier takes one text at a time straight to its logits.
type Direct interface {
	// Scorer returns a function, for one goroutine at a time, that scores a
	// prepared text and reports whether it knew any of its words, and enough of them.
	Scorer() func(logits []float32, text string) (some, most bool)
	Entries() []weights.Entry
}

// SVMSettings is the Header.Settings of an SVM.
type SVMSettings struct {
	Stemmer string `json:"stemmer,omitempty"`
}

func loadSVM(_ context.Context, m *Model) (Whole, error) {
	var settings SVMSettings
	if m.Settings != nil {
		if err := json.Unmarshal(m.Settings, &settings); err != nil {
			return nil, err
		}
	}
	d, err := svm.Load(m.own, len(m.Labels), settings.Stemmer)
	return DirectWhole{d, m}, err
}

func loadNGram(_ context.Context, m *Model) (Whole, error) {
	d, err := ngram.Load(m.own, len(m.Labels))
	return DirectWhole{d, m}, err
}

// DirectWhole makes a Direct classifier the Whole of a model.
type DirectWhole struct {
	Direct
	Model *Model
}

// Start implements Whole.
func (d DirectWhole) Start(s cpu.Settings) (Engine, error) {
	e := &directEngine{idle: make(chan func([]float32, string) (bool, bool), s.Threads), prepare: d.Model.Prepare(), classes: len(d.Model.Labels)}
	for range s.Threads {
		e.idle <- d.Scorer()
	}
	return e, nil
}

type directEngine struct {
	idle    chan func([]float32, string) (bool, bool) // a scorer for each core
	prepare func(string) string
	classes int
}

func (e *directEngine) Classify(ctx context.Context, texts []string) ([]Answer, error) {
	const chunk = 128 // texts, which take longer than waking a core
	answers, values := make([]Answer, len(texts)), make([]float32, len(texts)*e.classes)
	var taken atomic.Int64
	work := func() {
		score := <-e.idle
		defer func() { e.idle <- score }()
		for ctx.Err() == nil {
			end := int(taken.Add(chunk))
			for i := end - chunk; i < min(end, len(texts)); i++ {
				a := &answers[i]
				if a.Values = values[i*e.classes:][:e.classes:e.classes]; strings.TrimSpace(texts[i]) == "" {
					continue
				}
				some, most := score(a.Values, e.prepare(texts[i]))
				if a.Windows = 1; !some {
					a.Note = noKnownWord
				} else if !most {
					a.Note = fewKnownWords
				}
			}
			if end >= len(texts) {
				return
			}
		}
	}
	var others sync.WaitGroup
	for range min(cap(e.idle), len(texts)/chunk) - 1 {
		others.Go(work)
	}
	work()
	if others.Wait(); slices.ContainsFunc(values, func(x float32) bool { return !nn.Finite(x) }) {
		return nil, errNotFinite
	}
	return answers, ctx.Err()
}

func (*directEngine) Embed(context.Context, []string) ([]Answer, error) {
	return nil, errors.ErrUnsupported
}
func (*directEngine) Dimension() int { return 0 }
func (*directEngine) Close() error   { return nil }
