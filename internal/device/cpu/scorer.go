package cpu

import (
	"errors"

	"github.com/sentiglot/sentiglot/internal/nn"
)

// batchTokens is enough rows to hide the reading of the weights, and few enough
// that a layer's activations stay in cache.
const batchTokens = 96

// Scorer implements nn.Scorer on packed weights. Each core has a pass of its
// own and scores whole batches, which beats sharing each batch between cores.
type Scorer struct {
	idle   chan *pass
	tokens int // in a batch
}

// NewScorer returns a scorer for the networks from which Pack made block. It
// keeps block and only reads it.
func NewScorer(s Settings, block []uint32, nets ...*nn.Network) (*Scorer, error) {
	w, layers := newWeights(s), nn.Trace(nets...)
	if w.lay(layers, block) != len(block) {
		return nil, errors.New("the packed weights do not fit the network")
	}
	scorer := &Scorer{make(chan *pass, s.Threads), batchTokens}
	if layers.Recurrent {
		scorer.tokens = recurrentTokens
	}
	for range s.Threads {
		scorer.idle <- &pass{weights: w, reserve: 2 * scorer.tokens}
	}
	return scorer, nil
}

// Score implements nn.Scorer.
func (s *Scorer) Score(net *nn.Network, b *nn.Batch, out []float32, alone bool) error {
	// More cores than this would spend longer meeting than working.
	const tokensPerHelper, fewHelpers = 32, 3
	p := <-s.idle
	shares := []*share{&p.own}
	for alone && len(shares) <= max(fewHelpers, len(b.Tokens)/tokensPerHelper) {
		select {
		case helper := <-s.idle:
			defer func() { s.idle <- helper }()
			shares = append(shares, &helper.own)
		default:
			alone = false
		}
	}
	p.team = assemble(shares)
	err := p.run(net, b, out)
	p.dismiss()
	s.idle <- p
	return err
}

// Appetite implements nn.Scorer.
func (s *Scorer) Appetite() (tokens, batches int) { return s.tokens, cap(s.idle) }

// Close implements nn.Scorer.
func (*Scorer) Close() error { return nil }
