package cpu

import (
	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/nn"
)

func (w *weights) typeOf(l *nn.Linear) kernel.Type {
	if l.Exact {
		return kernel.F32
	} else if l.Tolerant && w.Type == kernel.Int8 {
		return w.Path.Coarser(l.Weight.Rows, l.Weight.Cols)
	}
	return w.Type
}

// operand gives o memory that all the team sees.
func (p *pass) operand(slot int, o kernel.Operand) *kernel.Operand {
	o.Words = kernel.Grow(&p.operands[slot], o.Size())
	return &o
}

// input returns rows of a layer's input as its weights see them.
func (p *pass) input(s *share, l *nn.Linear, rows []float32) []float32 {
	if !l.GELU {
		return rows
	}
	active := kernel.Grow(&s.floats[0], len(rows))
	p.Path.GELU(active, rows, l.Weight.Cols, p.typeOf(l))
	return active
}

// Linear implements nn.Pass.
func (p *pass) Linear(in nn.Tensor, l *nn.Linear, plus nn.Tensor) nn.Tensor {
	x, kind, outputs := in.(*tensor), p.typeOf(l), l.Weight.Rows
	if p.meet != nil {
		p.meet(l, x.Matrix)
	}
	w := p.packed[l]
	changing := w == nil
	if changing {
		w = &packed{weight: *p.operand(1, p.Path.Panelled(kind, outputs, x.Cols)), bias: p.value(l.Bias)}
	}
	a := p.operand(0, p.Path.Flat(kind, x.Rows, x.Cols))
	p.each(func(s *share) {
		if lo, hi := s.span(outputs, kernel.Lanes); changing && lo < hi {
			w.weight.SetRows(lo, kernel.Dense(p.value(l.Weight), x.Cols).RowRange(lo, hi), &s.Scratch)
		}
		strip := kernel.Strip(x.Cols)
		for i, hi := s.span(x.Rows, rowGrain); i < hi; i += strip {
			if rows := p.input(s, l, x.rows(i, min(i+strip, hi))); kind.Integer() {
				a.SetActivations(i, rows, w.scale, w.shift, &s.Scratch)
			} else {
				a.SetRows(i, kernel.Dense(rows, x.Cols), &s.Scratch)
			}
		}
	})
	p.used(x)

	y, adding := plus.(*tensor)
	add := kernel.Matrix{Data: w.bias}
	if adding {
		add = y.Matrix
	} else {
		y = p.tensor(a.Lines, outputs)
	}
	p.each(func(s *share) { s.product(y.Matrix, add, a, &w.weight, rowGrain, p.Path.Panel) })

	if !p.learning {
		return y
	}
	wanted, backward := x.wants || p.learns(l.Weight, l.Bias), func() { p.linearBackward(x, l, y.grad) }
	if !adding {
		p.record(y, wanted, backward)
	} else if wanted {
		y.wants, p.tape = true, append(p.tape, backward)
	}
	return y
}

func (p *pass) linearBackward(x *tensor, l *nn.Linear, dy kernel.Matrix) {
	kind, learns := p.typeOf(l), l.Weight.Learn
	dyRows, weight := p.operand(0, p.Path.Flat(kind, dy.Rows, dy.Cols)), p.operand(1, p.Path.Panelled(kind, x.Cols, dy.Cols))
	dyColumns, xColumns := p.operand(2, p.Path.Panelled(kind, dy.Cols, x.Rows)), p.operand(3, p.Path.Panelled(kind, x.Cols, x.Rows))
	frozen := p.packed[l]
	if frozen != nil {
		weight = &frozen.transposed
	}
	fill := func(s *share, biasGrad kernel.Matrix) {
		if lo, hi := s.span(dy.Cols, rowGrain); frozen == nil && x.wants && lo < hi {
			weight.SetColumns(lo, kernel.Dense(p.value(l.Weight), x.Cols).RowRange(lo, hi))
		}
		for i, hi := s.span(x.Rows, rowGrain); i < hi; i += rowGrain {
			pair := dy.RowRange(i, min(i+rowGrain, hi))
			if x.wants {
				dyRows.SetRows(i, pair, &s.Scratch)
			}
			if learns {
				dyColumns.SetColumns(i, pair)
				xColumns.SetColumns(i, kernel.Dense(p.input(s, l, x.rows(i, i+pair.Rows)), x.Cols))
			}
			for r := range pair.Rows * biasGrad.Rows {
				p.Path.AddScaled(biasGrad.Data, pair.Row(r), 1)
			}
		}
	}
	if p.learns(l.Bias) {
		p.sums(fill, l.Bias)
	} else {
		p.each(func(s *share) { fill(s, kernel.Matrix{}) })
	}

	if learns {
		q := p.params[l.Weight]
		var sofar kernel.Matrix
		grad := kernel.Dense(q.grad, x.Cols)
		if !q.stale {
			sofar = grad
		}
		q.stale = false
		p.each(func(s *share) { s.product(grad, sofar, dyColumns, xColumns, p.Path.Panel, p.Path.Panel) })
	}
	if !x.wants {
		return
	}
	if x.grad.Data != nil && !l.GELU {
		p.each(func(s *share) { s.product(x.grad, x.grad, dyRows, weight, rowGrain, p.Path.Panel) })
		return
	}
	dx := p.alloc(x.Rows, x.Cols)
	p.each(func(s *share) { s.product(dx, kernel.Matrix{}, dyRows, weight, rowGrain, p.Path.Panel) })
	if l.GELU {
		p.eachRow(x.Rows, func(_ *share, i int) { p.Path.GELUBackward(dx.Row(i), x.Row(i)) })
	}
	p.give(x, dx)
}

// product does a share of kernel.Product. Many rows are divided, so that each
// stays with its core. With few, reading the weights is the cost, and so the
// columns are.
func (s *share) product(c, add kernel.Matrix, a, b *kernel.Operand, rowGrain, colGrain int) {
	const manyRows = 96
	if c.Rows >= manyRows*s.of {
		if lo, hi := s.span(c.Rows, rowGrain); lo < hi {
			part := a.Range(lo, hi)
			kernel.Product(c.RowRange(lo, hi), add.RowRange(lo, hi), &part, b)
		}
	} else if lo, hi := s.span(c.Cols, colGrain); lo < hi {
		if part := b.Range(lo, hi); add.Data == nil {
			kernel.Product(c.ColRange(lo, hi), add, a, &part)
		} else {
			kernel.Product(c.ColRange(lo, hi), add.ColRange(lo, hi), a, &part)
		}
	}
}
