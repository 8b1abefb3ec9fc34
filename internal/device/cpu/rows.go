package cpu

import (
	"math"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/nn"
)

// Norm implements nn.Pass.
func (p *pass) Norm(in, skipped nn.Tensor, n *nn.Norm, dropout float32) nn.Tensor {
	x := in.(*tensor)
	skip, ok := skipped.(*tensor)
	if !ok {
		skip = &tensor{Matrix: kernel.Matrix{Data: make([]float32, x.Cols), Cols: x.Cols}}
	}
	gain, bias, mask := p.value(n.Gain), p.value(n.Bias), p.mask(dropout)
	y, moments := x, p.alloc(x.Rows, 2)
	if p.learning {
		y = p.tensor(x.Rows, x.Cols)
	}
	p.each(func(s *share) {
		const strip = 16
		for i, hi := s.span(x.Rows, rowGrain); i < hi; i += strip {
			sums := x.rows(i, min(i+strip, hi))
			p.drop(mask, sums, sums, i*x.Cols)
			p.Path.Norm(y.Data[i*x.Cols:], sums, skip.RowRange(i, hi), gain, bias, moments.Data[2*i:], n.Epsilon)
		}
	})
	if !p.learning {
		p.free(moments)
		p.used(skip)
		return y
	}
	p.tape = append(p.tape, func() { p.free(moments) })
	p.record(y, x.wants || skip.wants || p.learns(n.Gain, n.Bias), func() {
		dx := p.alloc(x.Rows, x.Cols)
		p.sums(func(s *share, sums kernel.Matrix) {
			for i, hi := s.span(x.Rows, rowGrain); i < hi; i++ {
				p.Path.NormBackward(y.grad.Row(i), x.Row(i), gain, sums.Row(0), sums.Row(1), moments.Row(i)[0], moments.Row(i)[1])
				p.drop(mask, dx.Row(i), y.grad.Row(i), i*x.Cols)
			}
		}, n.Gain, n.Bias)
		p.give(x, dx)
		if skip.wants {
			p.give(skip, y.grad)
			y.grad = kernel.Matrix{}
		}
	})
	return y
}

// Dropout implements nn.Pass.
func (p *pass) Dropout(in nn.Tensor, rate float32) nn.Tensor {
	x, mask := in.(*tensor), p.mask(rate)
	if mask.rate == 0 {
		return x
	}
	y := p.tensor(x.Rows, x.Cols)
	p.eachRow(x.Rows, func(_ *share, i int) { p.drop(mask, y.Row(i), x.Row(i), i*x.Cols) })
	p.record(y, x.wants, func() {
		dx := p.alloc(x.Rows, x.Cols)
		p.eachRow(x.Rows, func(_ *share, i int) { p.drop(mask, dx.Row(i), y.grad.Row(i), i*x.Cols) })
		p.give(x, dx)
	})
	return y
}

// Pool implements nn.Pass.
func (p *pass) Pool(in nn.Tensor, how nn.Pooling) nn.Tensor {
	x := in.(*tensor)
	if how == nn.Last {
		return p.lastOutputs(x)
	}
	y := p.tensor(len(p.batch.Ends), x.Cols)
	// Pooling that is a sum takes rows lo to hi of a text, each times weight.
	terms := func(text int) (lo, hi int, weight float32) {
		lo, hi = p.batch.Span(text)
		switch how {
		case nn.Mean:
			return lo, hi, 1 / float32(hi-lo)
		case nn.RootMean:
			return lo, hi, float32(1 / math.Sqrt(float64(hi-lo)))
		default:
			return lo, lo + 1, 1
		}
	}
	clear(y.Data)
	for text := range y.Rows {
		lo, hi, weight := terms(text)
		out := y.Row(text)
		for i := lo; i < hi; i++ {
			p.Path.AddScaled(out, x.Row(i), weight)
		}
		for i := hi; how == nn.Max && i < int(p.batch.Ends[text]); i++ {
			for j, v := range x.Row(i) {
				out[j] = max(out[j], v)
			}
		}
	}
	p.used(x)
	if p.learning {
		p.record(y, x.wants, func() {
			dx := p.alloc(x.Rows, x.Cols)
			clear(dx.Data)
			for text := range y.Rows {
				for i, hi, weight := terms(text); i < hi; i++ {
					p.Path.AddScaled(dx.Row(i), y.grad.Row(text), weight)
				}
			}
			p.give(x, dx)
		})
	}
	return y
}

// Activate implements nn.Pass.
func (p *pass) Activate(in nn.Tensor, f nn.Activation) nn.Tensor {
	x := in.(*tensor)
	y := p.tensor(x.Rows, x.Cols)
	p.eachRow(x.Rows, func(_ *share, i int) {
		src, dst := x.Row(i), y.Row(i)
		switch f {
		case nn.Tanh:
			for j, v := range src {
				dst[j] = float32(math.Tanh(float64(v)))
			}
		case nn.ReLU:
			for j, v := range src {
				dst[j] = max(v, 0)
			}
		case nn.Unit:
			clear(dst)
			p.Path.AddScaled(dst, src, float32(1/max(math.Sqrt(float64(p.Path.Dot(src, src))), 1e-12)))
		}
	})
	p.used(x)
	if p.learning {
		p.record(y, x.wants, func() {
			dx := p.alloc(x.Rows, x.Cols)
			for j, v := range y.Data {
				if dx.Data[j] = y.grad.Data[j]; f == nn.Tanh {
					dx.Data[j] *= 1 - v*v
				} else if v == 0 {
					dx.Data[j] = 0
				}
			}
			p.give(x, dx)
		})
	}
	return y
}
