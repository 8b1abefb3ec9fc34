package cpu

import (
	"cmp"
	"slices"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/nn"
)

// recurrentTokens is batchTokens for a network with an LSTM, whose recurrent
// products have only one row for each text.
const recurrentTokens = 512

// A direction is half of an LSTM at work. Its matrices have a row for each token.
type direction struct {
	*pass
	reverse bool
	units   int
	layer   *nn.Linear // the recurrent one
	weight  *packed    // nil if it learns
	mask    mask

	x          *tensor       // the input's share of the gates
	out, state kernel.Matrix // out is this direction's columns of the result
	// These two are kept only for a backward pass. Entering is the last output
	// as the recurrent layer saw it.
	gates, entering kernel.Matrix
}

// LSTM implements nn.Pass. The input's products are taken for all tokens at once,
// and the recurrent ones step by step, over the texts that have not ended.
func (p *pass) LSTM(in nn.Tensor, l *nn.LSTM) nn.Tensor {
	x, units := p.Share(in).(*tensor), l.Units()
	y, wanted := p.tensor(x.Rows, 2*units), false
	var both [2]*direction
	for i, layer := range l.Recurrent {
		d := &direction{pass: p, reverse: i == 1, units: units, layer: layer, weight: p.packed[layer], mask: p.mask(l.RecurrentDropout)}
		d.x = p.Linear(p.dropByText(x, l.Dropout), l.Input[i], nil).(*tensor)
		d.out, d.state = y.ColRange(i*units, (i+1)*units), p.alloc(x.Rows, units)
		if p.learning || p.meet != nil {
			d.gates, d.entering = p.alloc(x.Rows, kernel.KeptGates*units), p.alloc(x.Rows, units)
		}
		if p.meet != nil { // The layer is fitted to inputs that only it can produce.
			d.weight = p.exactly(layer)
		}
		both[i], wanted = d, wanted || d.x.wants || p.learns(layer.Weight, layer.Bias)
	}
	p.eachSweep(func(s *share, i int, texts []int) { both[i].forward(s, texts) })
	release := func() {
		for _, d := range both {
			if p.meet != nil {
				p.meet(d.layer, &tensor{Matrix: d.entering})
			}
			p.used(d.x)
			p.free(d.state)
			p.free(d.gates)
			p.free(d.entering)
		}
	}
	if !p.learning {
		release()
		return y
	}
	p.tape = append(p.tape, release)
	p.record(y, wanted, func() {
		for _, d := range both {
			d.x.grad = p.alloc(x.Rows, 4*units)
		}
		p.eachSweep(func(s *share, i int, texts []int) { both[i].backward(s, texts, y.grad.ColRange(i*units, (i+1)*units)) })
		for _, d := range both {
			p.linearBackward(&tensor{Matrix: d.entering}, d.layer, d.x.grad)
		}
	})
	return y
}

// exactly reads a layer in float32.
func (p *pass) exactly(l *nn.Linear) *packed {
	w := kernel.Dense(make([]float32, l.Weight.Size()), l.Weight.Cols)
	k := &packed{weight: p.Path.Panelled(kernel.F32, w.Rows, w.Cols), bias: make([]float32, w.Rows)}
	if p.err = cmp.Or(p.err, p.read(l.Weight, w.Data)); l.Bias != nil {
		p.err = cmp.Or(p.err, p.read(l.Bias, k.bias))
	}
	k.weight.Words = kernel.Alloc[uint32](k.weight.Size())
	k.weight.SetRows(0, w, &p.own.Scratch)
	return k
}

// dropByText is Dropout with one mask for all the tokens of a text.
func (p *pass) dropByText(x *tensor, rate float32) *tensor {
	mask := p.mask(rate)
	if mask.rate == 0 {
		return x
	}
	drop := func(src kernel.Matrix) kernel.Matrix {
		dst := p.alloc(x.Rows, x.Cols)
		p.eachRow(x.Rows, func(_ *share, i int) {
			text, _ := slices.BinarySearch(p.batch.Ends, int32(i+1))
			p.drop(mask, dst.Row(i), src.Row(i), (p.firstText+text)*x.Cols)
		})
		return dst
	}
	y := &tensor{Matrix: drop(x.Matrix), uses: 1}
	p.record(y, x.wants, func() { p.give(x, drop(y.grad)) })
	return y
}

// eachSweep deals the two directions, and then the texts, among the team, whose
// members so need not meet after each step. Each gets its texts longest first.
func (p *pass) eachSweep(work func(s *share, direction int, texts []int)) {
	order := make([]int, len(p.batch.Ends))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return p.length(b) - p.length(a) })
	hands := make([][]int, max(1, min(len(order), len(p.shares)/2)))
	for i, text := range order {
		hands[i%len(hands)] = append(hands[i%len(hands)], text)
	}
	p.each(func(s *share) {
		for i, hi := s.span(2*len(hands), 1); i < hi; i++ {
			work(s, i%2, hands[i/2])
		}
	})
}

func (p *pass) length(text int) int {
	lo, hi := p.batch.Span(text)
	return hi - lo
}

// running returns those of the texts, which are longest first, that have a step.
func (p *pass) running(texts []int, step int) []int {
	for len(texts) > 0 && p.length(texts[len(texts)-1]) <= step {
		texts = texts[:len(texts)-1]
	}
	return texts
}

// token returns the row that a text has at a step.
func (d *direction) token(text, step int) int {
	lo, hi := d.batch.Span(text)
	if d.reverse {
		return hi - 1 - step
	}
	return lo + step
}

// before returns a text's row of m at the step before, or zeros at the first.
func (d *direction) before(m kernel.Matrix, text, step int, zeros []float32) []float32 {
	if step == 0 {
		return zeros
	}
	return m.Row(d.token(text, step-1))
}

// held gives o memory of this share's own.
func (s *share) held(slot int, o kernel.Operand) *kernel.Operand {
	o.Words = kernel.Grow(&s.words[slot], o.Size())
	return &o
}

func (d *direction) forward(s *share, texts []int) {
	kind, w := d.typeOf(d.layer), d.weight
	if d.meet != nil {
		kind = kernel.F32
	} else if w == nil {
		w = &packed{weight: *s.held(1, d.Path.Panelled(kind, 4*d.units, d.units)), bias: d.value(d.layer.Bias)}
		w.weight.SetRows(0, kernel.Dense(d.value(d.layer.Weight), d.units), &s.Scratch)
	}
	last, sums := s.held(0, d.Path.Flat(kind, len(texts), d.units)), s.matrix(0, len(texts), 4*d.units)
	zeros, gates := s.matrix(1, 1, d.units).Data, s.matrix(2, 1, kernel.KeptGates*d.units).Data
	clear(zeros)
	for step := range d.length(texts[0]) {
		texts = d.running(texts, step)
		for i, text := range texts {
			h := d.before(d.out, text, step, zeros)
			if d.entering.Data != nil {
				kept := d.entering.Row(d.token(text, step))
				d.drop(d.mask, kept, h, (d.firstText+text)*d.units)
				h = kept
			}
			if kind.Integer() {
				last.SetActivations(i, h, w.scale, w.shift, &s.Scratch)
			} else {
				last.SetRows(i, kernel.Dense(h, d.units), &s.Scratch)
			}
		}
		last.Lines, sums.Rows = len(texts), len(texts)
		kernel.Product(sums, kernel.Matrix{Data: w.bias}, last, &w.weight)
		for i, text := range texts {
			row := d.token(text, step)
			if d.gates.Data != nil {
				gates = d.gates.Row(row)
			}
			d.Path.Cell(d.out.Row(row), d.state.Row(row), gates, d.before(d.state, text, step, zeros), d.x.Row(row), sums.Row(i))
		}
	}
}

// backward sets the gradient of the gates' inputs.
func (d *direction) backward(s *share, texts []int, outGrad kernel.Matrix) {
	kind, n := d.typeOf(d.layer), len(texts)
	weight := s.held(1, d.Path.Panelled(kind, d.units, 4*d.units))
	if d.weight != nil {
		weight = &d.weight.transposed
	} else {
		weight.SetColumns(0, kernel.Dense(d.value(d.layer.Weight), d.units))
	}
	gatesGrad := s.held(0, d.Path.Flat(kind, n, 4*d.units))
	// What the later step gave to a text's output and to its state. A text's rows
	// are zero until its last step, which comes first.
	later, states := s.matrix(0, n, kernel.RoundUp(d.units, kernel.Lanes)), s.matrix(1, 2*n+1, d.units)
	clear(later.Data)
	clear(states.Data)
	stateGrad, beforeGrad, zeros := states.RowRange(0, n), states.RowRange(n, 2*n), states.Row(2*n)
	for step := d.length(texts[0]) - 1; step >= 0; step-- {
		running := d.running(texts, step)
		for i, text := range running {
			row, fromLater := d.token(text, step), later.Row(i)[:d.units]
			d.drop(d.mask, fromLater, fromLater, (d.firstText+text)*d.units)
			d.Path.CellBackward(d.x.grad.Row(row), beforeGrad.Row(i), stateGrad.Row(i), outGrad.Row(row), fromLater, d.gates.Row(row), d.before(d.state, text, step, zeros))
			gatesGrad.SetRows(i, d.x.grad.RowRange(row, row+1), &s.Scratch)
		}
		stateGrad, beforeGrad, gatesGrad.Lines = beforeGrad, stateGrad, len(running)
		if step > 0 {
			kernel.Product(later.RowRange(0, len(running)), kernel.Matrix{}, gatesGrad, weight)
		}
	}
}

// lastOutputs is Pool for nn.Last.
func (p *pass) lastOutputs(x *tensor) *tensor {
	y, half := p.tensor(len(p.batch.Ends), x.Cols), x.Cols/2
	each := func(texts, tokens kernel.Matrix, f func(text, token []float32)) {
		for text := range texts.Rows {
			lo, hi := p.batch.Span(text)
			f(texts.Row(text)[:half], tokens.Row(hi - 1)[:half])
			f(texts.Row(text)[half:], tokens.Row(lo)[half:])
		}
	}
	each(y.Matrix, x.Matrix, func(text, token []float32) { copy(text, token) })
	p.used(x)
	if p.learning {
		p.record(y, x.wants, func() {
			dx := p.alloc(x.Rows, x.Cols)
			clear(dx.Data)
			each(y.grad, dx, func(text, token []float32) { copy(token, text) })
			p.give(x, dx)
		})
	}
	return y
}
