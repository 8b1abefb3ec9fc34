package model

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/sentiglot/sentiglot/internal/device/cpu"
	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/nn"
	"github.com/sentiglot/sentiglot/internal/weights"
	"github.com/sentiglot/sentiglot/vectors"
)

// BiLSTM is the recipe of Yadav and Chakraborty (2021).
const BiLSTM = "bilstm"

// LSTMLayers names the tensors of each direction, before ".input" and ".recurrent".
var LSTMLayers = [2]string{"lstm.forward", "lstm.backward"}

// A Recurrent model runs one bidirectional LSTM over a text's word vectors, which
// do not learn, and a dense layer over the last output of each direction.
type Recurrent struct {
	nn.LSTM
	Out *nn.Linear

	model *Model
	space *vectors.Space
	// uncomposed has the words that the vocabulary holds only in another form than NFC, by that form.
	uncomposed map[string]string
}

// NewRecurrent makes the model a Recurrent with its word vectors and no layers.
func (m *Model) NewRecurrent(ctx context.Context) (*Recurrent, error) {
	space, err := m.openVectors(ctx)
	if err != nil {
		return nil, err
	}
	r := &Recurrent{model: m, space: space, uncomposed: uncomposed(space)}
	m.Whole = r
	return r, nil
}

func loadRecurrent(ctx context.Context, m *Model) (Whole, error) {
	r, err := m.NewRecurrent(ctx)
	if err != nil {
		return nil, err
	}
	l, units := &nn.Loader{Find: m.own.Find}, 1
	if _, shape := m.own.Find(LSTMLayers[0] + ".recurrent.weight"); len(shape) == 2 {
		units = max(1, shape[1])
	}
	for i, name := range LSTMLayers {
		r.Input[i] = l.Linear(nn.Linear{}, name+".input", 4*units, r.Dim())
		r.Recurrent[i] = &nn.Linear{Weight: l.Param(name+".recurrent.weight", 4*units, units)}
	}
	r.Out = l.Linear(nn.Linear{}, Head, len(m.Labels), 2*units)
	return r, l.Err
}

// Dim is the length of a word's vector.
func (r *Recurrent) Dim() int { return r.space.Dim() }

func (r *Recurrent) embed(words *Words) *nn.Network {
	table := &nn.Embedding{Word: words.Param}
	return &nn.Network{Outputs: 2 * r.Units(), Forward: func(p nn.Pass) nn.Tensor {
		return p.Pool(p.LSTM(p.Embed(table), &r.LSTM), nn.Last)
	}}
}

// Classify returns the network from the tokens that words gives to logits.
func (r *Recurrent) Classify(words *Words) *nn.Network {
	embed := r.embed(words)
	return &nn.Network{Outputs: r.Out.Weight.Rows, Forward: func(p nn.Pass) nn.Tensor { return r.Out.Forward(p, embed.Forward(p)) }}
}

// Entries implements Whole.
func (r *Recurrent) Entries() (entries []weights.Entry) {
	for _, p := range nn.Trace(r.Classify(r.Words())).Params[1:] {
		entries = append(entries, weights.Own(p))
	}
	return entries
}

// Close releases the word vectors.
func (r *Recurrent) Close() error { return r.space.Close() }

// Start implements Whole. Rows of 50 and 100 values take longer to round than
// to multiply, so the engine is always in float32.
func (r *Recurrent) Start(s cpu.Settings) (Engine, error) {
	s.Type = kernel.F32
	var one nn.Batch
	one.Add([]int32{noWord})
	net := r.Classify(r.Words())
	block, err := cpu.Pack(s, &one, net)
	if err != nil {
		return nil, err
	}
	e := &recurrentEngine{model: r, tables: make(chan *Words, s.Threads)}
	for range s.Threads {
		e.tables <- r.Words()
	}
	e.Scorer, err = cpu.NewScorer(s, block, net)
	return e, err
}

// recurrentEngine gives each core a part of the texts and a table of its own,
// because reading a text and finding its vectors take as long as the network does.
type recurrentEngine struct {
	nn.Scorer
	model  *Recurrent
	tables chan *Words // that are idle
}

func (e *recurrentEngine) Dimension() int { return 2 * e.model.Units() }

func (e *recurrentEngine) Classify(ctx context.Context, texts []string) ([]Answer, error) {
	return e.run(ctx, e.model.Classify, texts)
}

func (e *recurrentEngine) Embed(ctx context.Context, texts []string) ([]Answer, error) {
	return e.run(ctx, e.model.embed, texts)
}

func (e *recurrentEngine) run(ctx context.Context, network func(*Words) *nn.Network, texts []string) ([]Answer, error) {
	const part = 64
	answers := make([]Answer, len(texts))
	work := func(lo int) error {
		words := <-e.tables
		defer func() { e.tables <- words }()
		words.forget()
		some, err := words.Reader.Run(ctx, oneCore{e.Scorer}, network(words), texts[lo:min(lo+part, len(texts))])
		for i, a := range some {
			if answers[lo+i] = a; words.strange[i] {
				answers[lo+i].Note = noKnownWord
			}
		}
		return err
	}
	if len(texts) <= part {
		return answers, work(0)
	}
	var group errgroup.Group
	group.SetLimit(cap(e.tables))
	for lo := 0; lo < len(texts) && ctx.Err() == nil; lo += part {
		group.Go(func() error { return work(lo) })
	}
	return answers, cmp.Or(group.Wait(), ctx.Err())
}

// oneCore keeps a Reader to one batch at a time, and that batch to one core.
type oneCore struct{ nn.Scorer }

func (s oneCore) Appetite() (tokens, batches int) {
	tokens, _ = s.Scorer.Appetite()
	return tokens, 1
}

func (s oneCore) Score(net *nn.Network, b *nn.Batch, out []float32, _ bool) error {
	return s.Scorer.Score(net, b, out, false)
}
