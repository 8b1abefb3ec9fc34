package cpu

import (
	"cmp"
	"math"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/nn"
)

// freeze packs the weights that do not learn, once for each direction.
func (t *Trainer) freeze(layers []*nn.Linear, sample *nn.Batch) error {
	t.team = assemble(t.members)
	defer t.dismiss()
	var buffer, turned []float32
	t.meet = func(l *nn.Linear, x *tensor) {
		if l.Weight.Learn || t.packed[l] != nil {
			return
		}
		kind, w := t.typeOf(l), kernel.Dense(kernel.Grow(&buffer, l.Weight.Size()), l.Weight.Cols)
		k := &packed{weight: room(t.Path.Panelled(kind, w.Rows, w.Cols)), bias: t.value(l.Bias)}
		k.transposed = room(t.Path.Panelled(t.gradientType(l), w.Cols, w.Rows))
		if kind.Integer() {
			k.scale, k.shift, k.bias = make([]float32, w.Cols), make([]float32, w.Cols), make([]float32, w.Rows)
		}
		t.packed[l] = k
		if t.err = cmp.Or(t.err, t.pack(l, x, w)); kind.Integer() {
			t.packTransposed(k, w, kernel.Dense(kernel.Grow(&turned, len(w.Data)), w.Rows))
		} else {
			k.transposed.SetColumns(0, w)
		}
	}
	defer func() { t.meet = nil }()
	if t.Type == kernel.Int8 {
		return t.run(t.net, sample, nil)
	}
	for _, l := range layers {
		t.meet(l, nil)
	}
	return t.err
}

func room(o kernel.Operand) kernel.Operand {
	o.Words = kernel.Alloc[uint32](o.Size())
	return o
}

// gradientType is typeOf for the backward pass, where every layer is tolerant.
func (w *weights) gradientType(l *nn.Linear) kernel.Type {
	if kind := w.typeOf(l); !kind.Integer() {
		return kind
	}
	return w.Path.Coarser(l.Weight.Cols, l.Weight.Rows)
}

// packTransposed rounds w for the backward pass. An output with large weights
// hands half of their size, as a factor, to its gradient. Turned is room to work in.
func (t *Trainer) packTransposed(k *packed, w, turned kernel.Matrix) {
	factors := make([]float32, w.Rows)
	k.gradScale, k.gradShift = make([]float32, w.Rows), make([]float32, w.Rows)
	for i := range w.Rows {
		k.gradScale[i] = float32(math.Pow(float64(t.Path.Dot(w.Row(i), w.Row(i)))+1e-12, 0.25))
		factors[i] = 1 / k.gradScale[i]
	}
	t.each(func(s *share) {
		for lo, hi := s.span(w.Cols, kernel.Lanes); lo < hi; lo += kernel.Lanes {
			strip := turned.RowRange(lo, min(lo+kernel.Lanes, hi))
			for i := range w.Rows {
				for j, v := range w.Row(i)[lo:][:strip.Rows] {
					strip.Data[j*strip.Stride+i] = v
				}
			}
			k.transposed.SetWeights(lo, strip, factors, &s.Scratch)
		}
	})
}
