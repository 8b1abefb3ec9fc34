// Package sentiglot gives the sentiment of text in any language, or in a mix of
// several, and trains the models that do so. It is pure Go and needs no cgo.
//
//	import _ "github.com/sentiglot/sentiglot/models/small"
//
//	model, err := sentiglot.Open(ctx, "small")
//	results, err := model.Predict(ctx, []string{"qué día tan awesome"})
//	fmt.Println(results[0].Label, results[0].Probability("positive"))
package sentiglot

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/sentiglot/sentiglot/internal/device/cpu"
	"github.com/sentiglot/sentiglot/internal/model"
	"github.com/sentiglot/sentiglot/internal/nn"
	"github.com/sentiglot/sentiglot/internal/prepare"
)

// ErrNoHead is what Predict wraps when the model is a bare encoder.
var ErrNoHead = model.ErrNoHead

var errClosed = errors.New("the model is closed")

// A Model scores texts. It is safe for concurrent use. What it gives for a text
// is the same alone, in any batch and on any number of threads.
type Model struct {
	model       *model.Model
	engine      model.Engine
	device      cpu.Settings
	labels      []string
	classOf     []int // each of the network's outputs
	fingerprint string

	mu     sync.RWMutex // held for reading while the model's files are in use
	closed bool
}

// Open opens a ready model whose package is imported ("small", which "" also
// means), a model file, a Hugging Face folder, or a hub name with an optional
// @revision. What it needs from the hub is downloaded once.
func Open(ctx context.Context, name string, opts ...Option) (*Model, error) {
	o := gather(opts)
	found, err := model.Open(ctx, name, o.Options)
	if err != nil {
		return nil, err
	}
	m := &Model{model: found}
	if err := m.load(ctx, o); err != nil {
		found.Close()
		return nil, err
	}
	return m, nil
}

func (m *Model) load(ctx context.Context, o options) error {
	device, err := o.device(false)
	if err != nil {
		return err
	}
	if err := m.model.Load(ctx); err != nil {
		return err
	}
	m.device = device
	m.labels, m.classOf = o.labels.Rename(m.model.Labels)
	m.fingerprint = fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, m.model.Digest, device, m.labels, m.classOf)))
	m.engine, err = m.model.Start(ctx, device)
	return err
}

// Labels returns the names of the classes, or nil for a bare encoder.
func (m *Model) Labels() []string { return slices.Clone(m.labels) }

// Dimension returns the length of the vectors that Embed gives, or 0 if the
// model has none.
func (m *Model) Dimension() int { return m.engine.Dimension() }

// Quick reports whether the model takes only microseconds for a text, so that a
// cache of its results is not worth keeping.
func (m *Model) Quick() bool {
	_, ok := m.model.Whole.(model.DirectWhole)
	return ok
}

// Fingerprint returns a text that changes whenever the model's answers would.
func (m *Model) Fingerprint() string { return m.fingerprint }

// A Result is the sentiment of one text.
type Result struct {
	// Label is the likeliest class, or "" for a blank text.
	Label string
	// Probabilities is in the order of Model.Labels, or nil for a blank text.
	Probabilities []float32
	// Note says what was unusual about the text, if anything.
	Note string

	labels []string
	logSum float32 // of what the softmax divided by
}

// Probability returns the probability of a class, or 0 if there is none so named.
func (r Result) Probability(class string) float64 {
	if i := slices.IndexFunc(r.labels, func(name string) bool { return strings.EqualFold(name, class) }); i >= 0 {
		return float64(r.Probabilities[i])
	}
	return 0
}

// Logits returns the scores whose softmax is Probabilities. None is more than
// about 100 below the highest.
func (r Result) Logits() (logits []float32) {
	for _, p := range r.Probabilities {
		logits = append(logits, float32(math.Log(float64(max(p, math.SmallestNonzeroFloat32))))+r.logSum)
	}
	return logits
}

// Predict returns a result for each text. A text longer than the model's window
// is scored in windows, whose logits are averaged.
func (m *Model) Predict(ctx context.Context, texts []string) ([]Result, error) {
	if m.labels == nil {
		return nil, m.model.NoHead()
	}
	answers, err := m.classify(ctx, texts)
	if err != nil {
		return nil, err
	}
	results, all := make([]Result, len(texts)), make([]float32, len(texts)*len(m.labels))
	for i, a := range answers {
		if a.Windows == 0 {
			results[i].Note = "empty text"
			continue
		}
		p := all[i*len(m.labels):][:len(m.labels):len(m.labels)]
		logSum := nn.Softmax(a.Values, a.Values, m.model.Temperature)
		for j, share := range a.Values {
			p[m.classOf[j]] += share
		}
		results[i] = Result{Label: m.labels[slices.Index(p, slices.Max(p))], Probabilities: p, Note: a.Note, labels: m.labels, logSum: logSum}
		if a.Note == "" && prepare.OnlyNames(texts[i]) {
			results[i].Note = "only links or handles"
		} else if a.Note == "" && a.Windows > 1 {
			results[i].Note = fmt.Sprintf("long text: scored in %d windows", a.Windows)
		}
	}
	return results, nil
}

// Embed returns a vector for each text: by the encoder's own pooling, or the
// mean of its tokens where it names none. A long text gets its windows' mean.
func (m *Model) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	if m.Dimension() == 0 {
		return nil, fmt.Errorf("%s is a model of the recipe %s, which gives no vectors; name an encoder, such as small", m.model.Name, m.model.Recipe)
	}
	answers, err := m.run(ctx, m.engine.Embed, texts)
	if err != nil {
		return nil, err
	}
	vectors := make([][]float32, len(texts))
	for i, a := range answers {
		vectors[i] = a.Values
	}
	return vectors, nil
}

// classify returns logits that need only the temperature.
func (m *Model) classify(ctx context.Context, texts []string) ([]model.Answer, error) {
	answers, err := m.run(ctx, m.engine.Classify, texts)
	for _, a := range answers {
		m.model.AddShift(a.Values)
	}
	return answers, err
}

func (m *Model) run(ctx context.Context, score func(context.Context, []string) ([]model.Answer, error), texts []string) ([]model.Answer, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if m.closed {
		return nil, errClosed
	}
	return score(ctx, texts)
}

// Close waits for calls in progress and releases the model's files.
func (m *Model) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return nil
	}
	m.closed = true
	return errors.Join(m.engine.Close(), m.model.Close())
}
