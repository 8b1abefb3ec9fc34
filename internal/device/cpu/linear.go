package cpu

import (
	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/nn"
)

func (w *weights) typeOf(l *nn.Linear) kernel.Type {
	switch {
	case l.Exact:
		return kernel.F32
	case w.Type != kernel.Int8:
		return w.Type
	case w.training && (l.Weight.Learn || l.Bias != nil && l.Bias.Learn):
		return w.Path.Fastest
	case l.Tolerant:
		return w.Path.Coarser(l.Weight.Rows, l.Weight.Cols)
	}
	return kernel.Int8
}

// operand gives o memory that all the team sees.
func (p *pass) operand(slot int, o kernel.Operand) *kernel.Operand {
	o.Words = kernel.Grow(&p.operands[slot], o.Size())
	return &o
}

// input returns rows of a layer's input as its weights see them.
func (p *pass) input(s *share, l *nn.Linear, x *tensor, lo, hi int) []float32 {
	if !x.needsGELU(l) {
		return x.rows(lo, hi)
	}
	active := kernel.Grow(&s.floats[0], (hi-lo)*x.Cols)
	p.Path.GELU(active, x.rows(lo, hi), x.Cols, p.typeOf(l))
	return active
}

func (t *tensor) needsGELU(l *nn.Linear) bool { return l.GELU && t.active != t }

// activate applies GELU once, for all the layers that take x and their backward passes.
func (p *pass) activate(x *tensor) *tensor {
	if x.active == nil {
		y := p.tensor(x.Rows, x.Cols)
		x.active, y.active = y, y
		p.eachRow(x.Rows, func(_ *share, i int) { p.Path.GELU(y.Row(i), x.Row(i), x.Cols, p.Type) })
		p.record(y, x.wants, func() {
			p.eachRow(x.Rows, func(_ *share, i int) { p.Path.GELUBackward(y.grad.Row(i), x.Row(i)) })
			p.give(x, y.grad)
			y.grad = kernel.Matrix{}
		})
	}
	return x.active
}

// Linear implements nn.Pass.
func (p *pass) Linear(in nn.Tensor, l *nn.Linear, plus nn.Tensor) nn.Tensor {
	x, kind, outputs := in.(*tensor), p.typeOf(l), l.Weight.Rows
	if p.meet != nil {
		p.meet(l, x)
	}
	if p.learning && l.GELU && (x.uses > 1 || x.active != nil) {
		x = p.activate(x)
	}
	w := p.packed[l]
	changing := w == nil
	if changing {
		w = &packed{weight: *p.operand(1, p.Path.Panelled(kind, outputs, x.Cols)), bias: p.value(l.Bias)}
	}
	// In scoring, the memory of x is about to be y's.
	a, viewed := new(p.Path.ViewRows(x.Matrix)), p.learning && kind == kernel.F32 && !x.needsGELU(l)
	if !viewed {
		a = p.operand(0, p.Path.Flat(kind, x.Rows, x.Cols))
	}
	p.each(func(s *share) {
		if lo, hi := s.span(outputs, kernel.Lanes); changing && lo < hi {
			w.weight.SetRows(lo, kernel.Dense(p.value(l.Weight), x.Cols).RowRange(lo, hi), &s.Scratch)
		}
		strip := kernel.Strip(x.Cols)
		for i, hi := s.span(x.Rows, rowGrain); i < hi && !viewed; i += strip {
			if rows := p.input(s, l, x, i, min(i+strip, hi)); kind.Integer() {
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
	if p.learns(l.Bias) {
		p.sums(func(s *share, sums kernel.Matrix) {
			for i, hi := s.span(dy.Rows, rowGrain); i < hi; i++ {
				p.Path.AddScaled(sums.Data, dy.Row(i), 1)
			}
		}, l.Bias)
	}
	if narrow := min(x.Cols, dy.Cols); l.Weight.Learn && p.typeOf(l) == kernel.F32 && narrow > 1 && narrow <= narrowest && !x.needsGELU(l) {
		p.narrowGradient(x.Matrix, l, dy)
	} else if l.Weight.Learn {
		p.weightGradient(x, l, dy)
	}
	if x.wants {
		p.inputGradient(x, l, dy)
	}
}

func (p *pass) weightGradient(x *tensor, l *nn.Linear, dy kernel.Matrix) {
	kind, q := p.typeOf(l), p.params[l.Weight]
	dyColumns, xColumns := p.operand(2, p.Path.Panelled(kind, dy.Cols, x.Rows)), p.operand(3, p.Path.Panelled(kind, x.Cols, x.Rows))
	p.each(func(s *share) {
		for i, hi := s.span(x.Rows, rowGrain); i < hi; i += rowGrain {
			end := min(i+rowGrain, hi)
			dyColumns.SetColumns(i, dy.RowRange(i, end))
			xColumns.SetColumns(i, kernel.Dense(p.input(s, l, x, i, end), x.Cols))
		}
	})
	var sofar kernel.Matrix
	grad := kernel.Dense(q.grad, x.Cols)
	if !q.stale {
		sofar = grad
	}
	q.stale = false
	p.each(func(s *share) { s.product(grad, sofar, dyColumns, xColumns, p.Path.Panel, p.Path.Panel) })
}

// narrowest is the most inputs, or outputs, of a layer that counts as narrow.
const narrowest = 32

// narrowGradient is weightGradient for the factors of a low-rank update, where
// packing the wide side would cost more than the product. It is read in place,
// a few rows at a time, by the core that made them.
func (p *pass) narrowGradient(x kernel.Matrix, l *nn.Linear, dy kernel.Matrix) {
	const slot, strip = 3, 32
	wide, narrow, turned := dy, x, x.Cols > dy.Cols
	if turned {
		wide, narrow = x, dy
	}
	p.each(func(s *share) {
		sums := s.matrix(slot, wide.Cols, narrow.Cols)
		clear(sums.Data)
		for i, hi := s.span(x.Rows, rowGrain); i < hi; i += strip {
			end := min(i+strip, hi)
			a, b := p.Path.ViewColumns(wide.RowRange(i, end)), p.Path.CopyColumns(kernel.F32, &s.words[0], narrow.RowRange(i, end))
			kernel.Product(sums, sums, &a, &b)
		}
	})
	grad := p.grad(l.Weight)
	p.each(func(s *share) {
		lo, hi := s.span(wide.Cols, kernel.Lanes)
		for _, from := range p.shares {
			sums := from.matrix(slot, wide.Cols, narrow.Cols).Data[lo*narrow.Cols : hi*narrow.Cols]
			if !turned {
				p.Path.AddScaled(grad[lo*narrow.Cols:], sums, 1)
			}
			for j := 0; turned && j < narrow.Cols; j++ {
				for i, row := 0, grad[j*wide.Cols:][lo:hi]; i < len(row); i++ {
					row[i] += sums[i*narrow.Cols+j]
				}
			}
		}
	})
}

func (p *pass) inputGradient(x *tensor, l *nn.Linear, dy kernel.Matrix) {
	kind, frozen := p.gradientType(l), p.packed[l]
	dyRows := new(p.Path.ViewRows(dy))
	if kind != kernel.F32 {
		dyRows = p.operand(0, p.Path.Flat(kind, dy.Rows, dy.Cols))
	}
	var weight *kernel.Operand
	if frozen != nil {
		weight = &frozen.transposed
	} else {
		weight = p.operand(1, p.Path.Panelled(kind, x.Cols, dy.Cols))
	}
	p.each(func(s *share) {
		if lo, hi := s.span(dy.Cols, rowGrain); frozen == nil && lo < hi {
			weight.SetColumns(lo, kernel.Dense(p.value(l.Weight), x.Cols).RowRange(lo, hi))
		}
		strip := kernel.Strip(dy.Cols)
		for i, hi := s.span(x.Rows, rowGrain); i < hi && kind != kernel.F32; i += strip {
			if rows := dy.Data[i*dy.Cols : min(i+strip, hi)*dy.Cols]; kind.Integer() {
				dyRows.SetActivations(i, rows, frozen.gradScale, frozen.gradShift, &s.Scratch)
			} else {
				dyRows.SetRows(i, kernel.Dense(rows, dy.Cols), &s.Scratch)
			}
		}
	})
	if x.grad.Data != nil && !x.needsGELU(l) {
		p.each(func(s *share) { s.product(x.grad, x.grad, dyRows, weight, rowGrain, p.Path.Panel) })
		return
	}
	dx := p.alloc(x.Rows, x.Cols)
	p.each(func(s *share) { s.product(dx, kernel.Matrix{}, dyRows, weight, rowGrain, p.Path.Panel) })
	if x.needsGELU(l) {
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
