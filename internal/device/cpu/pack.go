package cpu

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/nn"
)

// PackVersion changes with the layout or the meaning of what Pack returns.
const PackVersion = 4

// packed is a linear layer in the form that the product takes.
type packed struct {
	weight       kernel.Operand
	bias         []float32
	scale, shift []float32 // int8: applied to each channel of the input

	// In training: the weight as the backward pass takes it and, in int8, the scale
	// and shift of each channel of the gradient.
	transposed           kernel.Operand
	gradScale, gradShift []float32
}

// lay gives every parameter but the word tables its place in one block, in
// order of use, so that fetching ahead runs on from one layer into the next.
// It returns the block's size; with a nil block, that is all it is good for.
func (w *weights) lay(layers nn.Layers, block []uint32) (size int) {
	take := func(n int) (words []uint32) {
		if size+n <= len(block) {
			words = block[size : size+n]
		}
		size += kernel.RoundUp(n, kernel.Lanes)
		return words
	}
	floats := func(n int) []float32 { return kernel.Cast[float32](take(n)) }
	placed := map[*nn.Param]bool{}
	for _, e := range layers.Embeddings {
		placed[e.Word] = true
	}
	for _, l := range layers.Linears {
		placed[l.Weight], placed[l.Bias] = true, true
		k := &packed{weight: w.Path.Panelled(w.typeOf(l), l.Weight.Rows, l.Weight.Cols)}
		if w.typeOf(l).Integer() {
			k.scale, k.shift = floats(l.Weight.Cols), floats(l.Weight.Cols)
		}
		k.bias, k.weight.Words = floats(l.Weight.Rows), take(k.weight.Size())
		w.packed[l] = k
	}
	for _, p := range layers.Params {
		if !placed[p] {
			w.params[p] = &param{slots: [3][]float32{floats(p.Size())}}
		}
	}
	return size
}

// Pack returns the weights of networks as one block, for NewScorer with the
// same networks, path and type. In int8, each layer is fitted to its inputs
// on the sample, as they come out of the layers already packed.
func Pack(s Settings, sample *nn.Batch, nets ...*nn.Network) ([]uint32, error) {
	w, layers := newWeights(s), nn.Trace(nets...)
	block := kernel.Alloc[uint32](w.lay(layers, nil))
	w.lay(layers, block)
	for p, q := range w.params {
		if err := w.read(p, q.slots[nn.Value]); err != nil {
			return nil, err
		}
	}

	p := &pass{weights: w, team: assemble(newShares(s.Threads))}
	defer p.dismiss()
	done := map[*nn.Linear]bool{}
	var buffer []float32
	p.meet = func(l *nn.Linear, x *tensor) {
		if !done[l] {
			done[l] = true
			p.err = cmp.Or(p.err, p.pack(l, x, kernel.Dense(kernel.Grow(&buffer, l.Weight.Size()), l.Weight.Cols)))
		}
	}
	for _, net := range nets {
		if err := p.run(net, sample, nil); err != nil {
			return nil, err
		}
	}
	return block, nil
}

func newShares(n int) []*share {
	shares := make([]*share, n)
	for i := range shares {
		shares[i] = new(share)
	}
	return shares
}

// readAt fills dst from p, and refuses values that would poison every answer.
func (w *weights) readAt(p *nn.Param, dst []float32, offset int) error {
	if err := p.Values.Read(dst, offset); err != nil {
		return err
	}
	if !nn.Finite(w.Path.Dot(dst, dst)) {
		return fmt.Errorf("the weights of %s are corrupt: some are not finite numbers", p.Name)
	}
	return nil
}

func (w *weights) read(p *nn.Param, dst []float32) error { return w.readAt(p, dst, 0) }

// pack fills a layer's place in the block. Weight is room to read it into.
func (p *pass) pack(l *nn.Linear, x *tensor, weight kernel.Matrix) error {
	k, errs := p.packed[l], make([]error, len(p.shares)+1)
	if l.Bias != nil {
		errs[len(p.shares)] = p.read(l.Bias, k.bias)
	}
	eachPart := func(work func(s *share, first int, rows kernel.Matrix)) {
		p.each(func(s *share) {
			if lo, hi := s.span(weight.Rows, kernel.Lanes); lo < hi {
				work(s, lo, weight.RowRange(lo, hi))
			}
		})
	}
	eachPart(func(s *share, first int, rows kernel.Matrix) {
		errs[s.index] = p.readAt(l.Weight, rows.Data[:rows.Rows*rows.Cols], first*rows.Cols)
		if k.scale == nil {
			k.weight.SetRows(first, rows, &s.Scratch)
		}
	})
	if err := errors.Join(errs...); err != nil || k.scale == nil {
		return err
	}

	mean, factors := p.balance(kernel.Dense(p.input(p.shares[0], l, x, 0, x.Rows), x.Cols), weight)
	for j, f := range factors {
		k.scale[j], k.shift[j] = 1/f, -mean[j]/f
	}
	eachPart(func(s *share, first int, rows kernel.Matrix) {
		k.weight.SetWeights(first, rows, factors, &s.Scratch)
		for i := range rows.Rows {
			k.bias[first+i] += p.Path.Dot(rows.Row(i), mean)
		}
	})
	return nil
}

// balance returns each input channel's mean, which moves into the bias, and a
// factor that moves from the channel into its weights, so that neither side of
// the product has a channel that takes all of a byte's range. The method is
// SmoothQuant's, with deviations in place of maxima.
func (p *pass) balance(x, weight kernel.Matrix) (mean, factors []float32) {
	const towardWeights = 0.55 // on development texts, 0.5 to 0.6 do equally well
	mean, factors = make([]float32, x.Cols), make([]float32, x.Cols)
	for i := range x.Rows {
		p.Path.AddScaled(mean, x.Row(i), 1/float32(x.Rows))
	}
	// spread is each column's root mean square about centre, raised to the
	// median: a small sample may have missed what makes a channel large.
	spread := func(m kernel.Matrix, centre []float32) []float32 {
		squares := make([]float32, m.Cols)
		p.each(func(s *share) {
			lo, hi := s.span(m.Cols, kernel.Lanes)
			sums, centre := squares[lo:hi], centre[lo:hi]
			for i := range m.Rows {
				for j, v := range m.Row(i)[lo:hi] {
					sums[j] += (v - centre[j]) * (v - centre[j])
				}
			}
		})
		median := slices.Sorted(slices.Values(squares))[m.Cols/2]
		for j, sum := range squares {
			squares[j] = float32(math.Sqrt(float64(max(sum, median, 1e-12)) / float64(m.Rows)))
		}
		return squares
	}
	inputs, weights := spread(x, mean), spread(weight, make([]float32, x.Cols))
	for j := range factors {
		factors[j] = float32(math.Pow(float64(inputs[j]), towardWeights) / math.Pow(float64(weights[j]), 1-towardWeights))
	}
	return mean, factors
}
