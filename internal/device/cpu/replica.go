package cpu

import (
	"errors"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/nn"
)

// mostReplicas leaves each a few texts of a usual batch.
const mostReplicas = 8

// replicate gives each core a trainer that shares t's values and has gradients of
// its own. The operations of an LSTM or a low-rank update are too short to divide,
// and their weights are few, so cores do better to take whole texts and meet only to
// add up.
func (t *Trainer) replicate() {
	t.members = t.members[:min(len(t.members), mostReplicas)]
	for i := range t.members {
		w := newWeights(t.Settings)
		w.packed, w.training = t.packed, true
		for p, q := range t.params {
			if w.params[p] = q; i > 0 && p.Learn {
				w.params[p] = &param{slots: q.slots, grad: kernel.Alloc[float32](p.Size())}
			}
		}
		t.replicas = append(t.replicas, &Trainer{pass: pass{weights: w, team: assemble(newShares(1)), reserve: passTokens}, net: t.net, dense: t.dense})
	}
}

// replicatedGradient is gradient with the texts divided among the replicas.
func (t *Trainer) replicatedGradient(b *nn.Batch, targets []float32, seed uint64) (loss float32, err error) {
	n := len(t.replicas)
	losses, errs := make([]float32, n), make([]error, n)
	t.each(func(s *share) {
		r := t.replicas[s.index]
		var part nn.Batch
		r.firstText = 0
		for text := range b.Ends { // A text goes to the share of the tokens that holds its middle.
			if lo, hi := b.Span(text); (lo+hi)/2*n/len(b.Tokens) == s.index {
				part.Add(b.Tokens[lo:hi])
				r.firstText = text + 1 - len(part.Ends)
			}
		}
		losses[s.index], errs[s.index] = r.gradient(&part, targets[r.firstText*t.net.Outputs:], seed)
		for _, p := range t.dense {
			r.grad(p) // which is zero if it had no text
		}
	})
	t.eachMoving(func(_ *share, p *nn.Param, q *param, lo, hi int) {
		for _, r := range t.replicas[1:] {
			t.Path.AddScaled(q.grad[lo:hi], r.params[p].grad[lo:hi], 1)
		}
	})
	for _, part := range losses {
		loss += part
	}
	return loss, errors.Join(errs...)
}
