package cpu

import (
	"math"
	"math/rand/v2"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/nn"
)

// passTokens bounds the activations kept for a backward pass. A batch with more
// tokens is taken in parts, whose gradients add up.
const passTokens = 1280

// Trainer implements nn.Trainer. Products are in bfloat16 or float32, and those
// with frozen weights may be in int8; the weights that learn, and everything
// between products, are float32.
type Trainer struct {
	pass
	net     *nn.Network
	members []*share
	dense   []*nn.Param // that learn, word tables aside

	replicas []*Trainer // one for each member, if they learn apart
}

// NewTrainer reads the network's parameters. Only int8 needs a sample, as in Pack.
func NewTrainer(s Settings, sample *nn.Batch, net *nn.Network) (*Trainer, error) {
	t := &Trainer{pass: pass{weights: newWeights(s), reserve: passTokens}, net: net, members: newShares(s.Threads)}
	t.training = true
	layers, placed := nn.Trace(net), map[*nn.Param]bool{}
	for _, e := range layers.Embeddings {
		if placed[e.Word] = true; e.Word.Learn {
			t.tables[e.Word] = &table{source: e.Word, rows: map[int32]*param{}}
		}
	}
	for _, l := range layers.Linears {
		placed[l.Weight] = !l.Weight.Learn
	}
	for _, p := range layers.Params {
		if placed[p] {
			continue
		}
		q := &param{slots: [3][]float32{kernel.Alloc[float32](p.Size())}}
		if p.Learn {
			q.slots[nn.MeanGrad], q.slots[nn.SquareGrad] = kernel.Alloc[float32](p.Size()), kernel.Alloc[float32](p.Size())
			q.grad, t.dense = kernel.Alloc[float32](p.Size()), append(t.dense, p)
		}
		t.params[p] = q
		if err := t.read(p, q.slots[nn.Value]); err != nil {
			return nil, err
		}
	}
	if err := t.freeze(layers.Linears, sample); err != nil {
		return nil, err
	}
	lowRank := len(t.packed) > 0 && s.Threads <= mostReplicas
	if (layers.Recurrent || lowRank) && len(t.tables) == 0 && s.Threads > 1 {
		t.replicate()
	}
	return t, nil
}

// Score implements nn.Scorer.
func (t *Trainer) Score(net *nn.Network, b *nn.Batch, out []float32, _ bool) error {
	t.team, t.learning = assemble(t.members), false
	defer t.dismiss()
	return t.run(net, b, out)
}

// Appetite implements nn.Scorer. It leaves room for one more window, so that
// scoring fits the memory that learning has.
func (*Trainer) Appetite() (tokens, batches int) { return passTokens / 2, 1 }

// Close implements nn.Scorer.
func (*Trainer) Close() error { return nil }

// Learn implements nn.Trainer.
func (t *Trainer) Learn(b *nn.Batch, targets []float32, s nn.Step) (loss, length float32, err error) {
	t.team = assemble(t.members)
	defer t.dismiss()
	if loss, err = t.gradient(b, targets, s.Seed); err != nil {
		return 0, 0, err
	}
	return loss, t.step(s), nil
}

// gradient sets the gradient of every learning parameter, and returns the loss.
func (t *Trainer) gradient(b *nn.Batch, targets []float32, seed uint64) (loss float32, err error) {
	if t.replicas != nil {
		return t.replicatedGradient(b, targets, seed)
	}
	t.learning, t.random = true, rand.New(rand.NewPCG(seed, 0))
	for _, p := range t.dense {
		t.params[p].stale = true
	}
	for _, words := range t.tables {
		words.rest()
	}
	parts := kernel.RoundUp(len(b.Tokens), passTokens) / passTokens
	var part nn.Batch
	for text := 0; text < len(b.Ends); {
		first := text
		for part.Reset(); text < len(b.Ends) && len(part.Tokens)*parts < len(b.Tokens); text++ {
			lo, hi := b.Span(text)
			if text > first && len(part.Tokens)+hi-lo > passTokens {
				break
			}
			part.Add(b.Tokens[lo:hi])
		}
		y := t.forward(t.net, &part)
		y.grad = t.alloc(y.Rows, y.Cols)
		for i := range y.Rows {
			loss += crossEntropy(y.grad.Row(i), y.Row(i), targets[(first+i)*y.Cols:][:y.Cols])
		}
		for i := len(t.tape) - 1; i >= 0; i-- {
			t.tape[i]()
		}
		clear(t.tape)
		if t.tape = t.tape[:0]; t.err != nil {
			return 0, t.err
		}
	}
	return loss, nil
}

// crossEntropy returns the loss of one row of logits, and sets its gradient.
func crossEntropy(grad, logits, target []float32) (loss float32) {
	var weight float32
	logSum := nn.Softmax(grad, logits, 1)
	for j, t := range target {
		weight += t
		loss += t * (logSum - logits[j])
	}
	for j, t := range target {
		grad[j] = grad[j]*weight - t
	}
	return loss
}

// eachMoving gives every share its part of each parameter that has a gradient.
func (t *Trainer) eachMoving(work func(s *share, p *nn.Param, q *param, lo, hi int)) {
	t.each(func(s *share) {
		for _, p := range t.dense {
			lo, hi := s.span(p.Size(), 2*kernel.Lanes)
			work(s, p, t.params[p], lo, hi)
		}
		for p, words := range t.tables {
			for i, hi := s.span(len(words.moving), 1); i < hi; i++ {
				work(s, p, words.moving[i], 0, p.Cols)
			}
		}
	})
}

// step clips the gradient and takes a step of AdamW. It returns the length
// that the gradient had.
func (t *Trainer) step(s nn.Step) float32 {
	squares := make([][8]float64, len(t.shares)) // a cache line each
	t.eachMoving(func(s *share, _ *nn.Param, q *param, lo, hi int) {
		squares[s.index][0] += float64(t.Path.Dot(q.grad[lo:hi], q.grad[lo:hi]))
	})
	var sum float64
	for _, part := range squares {
		sum += part[0]
	}
	length := float32(math.Sqrt(sum))
	if !nn.Finite(length) {
		return length
	}

	rate, epsilon := s.Corrected()
	t.eachMoving(func(_ *share, p *nn.Param, q *param, lo, hi int) {
		adam := kernel.Adam{Clip: 1, Beta1: s.Beta1, Beta2: s.Beta2, Rate: rate, Epsilon: epsilon, Keep: 1}
		if s.Clip > 0 && length > s.Clip {
			adam.Clip = s.Clip / length
		}
		if t.tables[p] != nil {
			adam.Epsilon = s.Epsilon
		} else if !p.Vector {
			adam.Keep -= s.Rate * s.Decay
		}
		t.Path.Adam(q.slots[nn.Value][lo:hi], q.grad[lo:hi], q.slots[nn.MeanGrad][lo:hi], q.slots[nn.SquareGrad][lo:hi], adam)
	})
	return length
}

// Get implements nn.Trainer.
func (t *Trainer) Get(p *nn.Param, s nn.Slot) (rows []int32, data []float32, err error) {
	words := t.tables[p]
	if words == nil {
		return nil, t.params[p].slots[s], nil
	}
	data = make([]float32, 0, len(words.order)*p.Cols)
	for _, word := range words.order {
		data = append(data, words.rows[word].slots[s]...)
	}
	return append([]int32{}, words.order...), data, nil
}

// Set implements nn.Trainer.
func (t *Trainer) Set(p *nn.Param, s nn.Slot, rows []int32, data []float32) error {
	words := t.tables[p]
	if words == nil {
		copy(t.params[p].slots[s], data)
		return nil
	}
	for word, row := range words.rows {
		if clear(row.slots[s]); s == nn.Value {
			if err := p.Values.Read(row.slots[s], int(word)*p.Cols); err != nil {
				return err
			}
		}
	}
	for i, word := range rows {
		row, err := words.row(word)
		if err != nil {
			return err
		}
		copy(row.slots[s], data[i*p.Cols:])
	}
	return nil
}
