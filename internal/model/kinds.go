package model

import (
	"context"
	"fmt"
	"math"

	"github.com/sentiglot/sentiglot/internal/device/cpu"
	"github.com/sentiglot/sentiglot/internal/nn"
	"github.com/sentiglot/sentiglot/internal/prepare"
	"github.com/sentiglot/sentiglot/internal/weights"
)

// An Encoder turns a text into a vector, on which a head can learn. If it is an
// io.Closer, it is closed with its model.
type Encoder interface {
	// String describes the network.
	String() string
	// Load declares the network, and sets the checksum of the model's source.
	Load(ctx context.Context) error
	// Reader returns the way from prepared texts to tokens. It needs no Load.
	Reader(ctx context.Context) (*Reader, error)
	// Embed returns the network from tokens to sentence vectors.
	Embed() *nn.Network
}

// encoders are tried in turn on an encoder's name. Each returns nil if that is
// not of its family, and otherwise sets the model's source.
var encoders = []func(ctx context.Context, m *Model, name string) (Encoder, error){
	openLASER,
	openBERT, // last, since it takes any name
}

// A Whole is a model with no encoder, which goes from texts to logits in its own
// way. If it is an io.Closer, it is closed with its model.
type Whole interface {
	// Start makes it ready to score.
	Start(s cpu.Settings) (Engine, error)
	// Entries returns the tensors of its file.
	Entries() []weights.Entry
}

// wholes holds, by recipe, how to load one from a model whose file is verified.
var wholes = map[string]func(ctx context.Context, m *Model) (Whole, error){
	BiLSTM: loadRecurrent,
	SVM:    loadSVM,
	NGram:  loadNGram,
}

// An Engine scores texts as users give them. It is safe for concurrent use.
type Engine interface {
	// Classify gives logits.
	Classify(ctx context.Context, texts []string) ([]Answer, error)
	// Embed gives vectors of Dimension values. It is not called if that is 0.
	Embed(ctx context.Context, texts []string) ([]Answer, error)
	Dimension() int
	Close() error
}

// Start makes a loaded model ready to score.
func (m *Model) Start(ctx context.Context, s cpu.Settings) (Engine, error) {
	if m.Whole != nil {
		engine, err := m.Whole.Start(s)
		return engine, m.explain(err)
	}
	reader, err := m.Reader(ctx)
	if err != nil {
		return nil, err
	}
	m.Merge()
	return m.networks(s, reader, m.Embed(), m.Classify())
}

// Prepare returns what the model does to a text before it reads it.
func (m *Model) Prepare() func(string) string {
	steps, _ := prepare.Parse(m.Preparation) // whose names were checked when they were set
	// An encoder's tokenizer decides on its own normal form.
	if m.Encoder != nil {
		return steps
	}
	return func(text string) string { return steps(prepare.Composed(text)) }
}

// Reader returns the way from texts to the tokens of the model's encoder.
func (m *Model) Reader(ctx context.Context) (*Reader, error) {
	if m.Encoder == nil {
		return nil, fmt.Errorf("%s is a model of the recipe %s, which has no token ids", m.Name, m.Recipe)
	}
	r, err := m.Encoder.Reader(ctx)
	if err != nil {
		return nil, m.explain(err)
	}
	return m.prepared(r), nil
}

// networks is the Engine of anything that is made of nn's operations.
type networks struct {
	nn.Scorer
	reader          *Reader
	embed, classify *nn.Network
	unit            bool // vectors have length 1
}

// networks packs a model's networks. For a bare encoder, classify is nil.
func (m *Model) networks(s cpu.Settings, r *Reader, embed, classify *nn.Network) (_ Engine, err error) {
	n := &networks{reader: r, embed: embed, classify: classify, unit: m.BERT() != nil && m.BERT().Sentence.Unit()}
	nets := []*nn.Network{embed}
	if classify != nil {
		nets = append(nets, classify)
	}
	n.Scorer, err = m.Scorer(s, r, nets...)
	return n, err
}

// ReaderOf returns the way from texts to an engine's tokens, or nil if it has none.
func ReaderOf(e Engine) *Reader {
	if n, ok := e.(*networks); ok {
		return n.reader
	}
	return nil
}

func (n *networks) Dimension() int { return n.embed.Outputs }

func (n *networks) Classify(ctx context.Context, texts []string) ([]Answer, error) {
	return n.reader.Run(ctx, n.Scorer, n.classify, texts)
}

func (n *networks) Embed(ctx context.Context, texts []string) ([]Answer, error) {
	answers, err := n.reader.Run(ctx, n.Scorer, n.embed, texts)
	for _, a := range answers {
		if a.Windows > 1 && n.unit {
			var length float64
			for _, x := range a.Values {
				length = math.Hypot(length, float64(x))
			}
			for j := range a.Values {
				a.Values[j] /= float32(max(length, 1e-12))
			}
		}
	}
	return answers, err
}
