// Package cpu runs and trains networks on the processor. Each operation has its
// backward pass beside it, which it leaves on a tape when the pass is learning.
package cpu

import (
	"math/rand/v2"
	"slices"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/nn"
)

// Settings says how to compute.
type Settings struct {
	Path    *kernel.Path
	Type    kernel.Type // of the encoder's products
	Threads int
}

// String names all that answers depend on, which the threads are not part of.
func (s Settings) String() string { return s.Path.String() + " " + s.Type.String() }

// weights is a network's parameters as this device holds them.
type weights struct {
	Settings
	params map[*nn.Param]*param
	packed map[*nn.Linear]*packed // layers that do not learn
	tables map[*nn.Param]*table   // word tables that do

	training bool // so layers that learn are never in int8
}

func newWeights(s Settings) *weights {
	s.Type = s.Path.Native(s.Type)
	return &weights{Settings: s, params: map[*nn.Param]*param{}, packed: map[*nn.Linear]*packed{}, tables: map[*nn.Param]*table{}}
}

// A param has a gradient and Adam's moments only if it learns.
type param struct {
	slots [3][]float32 // by nn.Slot
	grad  []float32
	stale bool // grad is the last step's, and is to be overwritten
}

func (w *weights) value(p *nn.Param) []float32 {
	if p == nil {
		return nil
	}
	return w.params[p].slots[nn.Value]
}

// learns reports whether any of the parameters does in this pass.
func (p *pass) learns(params ...*nn.Param) bool {
	return p.learning && slices.ContainsFunc(params, func(q *nn.Param) bool { return q != nil && q.Learn })
}

// grad returns the gradient of a learning parameter, ready to be added to.
func (w *weights) grad(p *nn.Param) []float32 {
	q := w.params[p]
	if q.stale {
		clear(q.grad)
		q.stale = false
	}
	return q.grad
}

type tensor struct {
	kernel.Matrix
	grad  kernel.Matrix // empty until something is added to it
	wants bool          // something beneath it learns
	uses  int
	// active is its GELU, if that has been kept. In such a tensor it is itself.
	active *tensor
}

func (t *tensor) rows(lo, hi int) []float32 { return t.Data[lo*t.Cols : hi*t.Cols] }

// A pass implements nn.Pass. Between batches it keeps its memory.
type pass struct {
	*weights
	*team
	batch *nn.Batch
	err   error

	own      share
	spare    map[int][][]float32 // free matrices, by width
	height   int                 // rows that each has room for
	reserve  int                 // rows to make room for at first; untouched memory costs nothing
	operands [4][]uint32

	learning bool
	random   *rand.Rand
	tape     []func()
	// firstText is where the batch starts in a larger one, whose masks it takes.
	firstText int
	// meet, if set, sees each linear layer with its input before it runs.
	meet func(*nn.Linear, *tensor)
}

func (p *pass) forward(net *nn.Network, b *nn.Batch) *tensor {
	p.batch, p.err = b, nil
	if len(b.Tokens) > p.height {
		p.spare, p.height = map[int][][]float32{}, max(p.reserve, kernel.RoundUp(len(b.Tokens), 128))
	}
	return net.Forward(p).(*tensor)
}

// run scores a batch and copies the result to out.
func (p *pass) run(net *nn.Network, b *nn.Batch, out []float32) error {
	y := p.forward(net, b)
	copy(out, y.Data[:y.Rows*y.Cols])
	p.used(y)
	return p.err
}

// alloc returns a matrix with whatever it held before. It takes the one freed
// last, which is the likeliest to be in cache.
func (p *pass) alloc(rows, cols int) kernel.Matrix {
	spare := p.spare[cols]
	if len(spare) == 0 {
		return kernel.Dense(kernel.Alloc[float32](p.height * cols)[:rows*cols], cols)
	}
	p.spare[cols] = spare[:len(spare)-1]
	return kernel.Dense(spare[len(spare)-1][:rows*cols], cols)
}

func (p *pass) free(m kernel.Matrix) {
	if m.Data != nil {
		p.spare[m.Cols] = append(p.spare[m.Cols], m.Data)
	}
}

func (p *pass) tensor(rows, cols int) *tensor { return &tensor{Matrix: p.alloc(rows, cols), uses: 1} }

// used frees x after its last use, unless a backward pass may need it.
func (p *pass) used(x *tensor) {
	if x.uses--; x.uses == 0 && !p.learning {
		p.free(x.Matrix)
	}
}

// Share implements nn.Pass.
func (p *pass) Share(x nn.Tensor) nn.Tensor {
	x.(*tensor).uses++
	return x
}

// record puts the backward pass of the operation that made y on the tape. It
// runs only if wanted, and then y has had all its uses and is freed.
func (p *pass) record(y *tensor, wanted bool, backward func()) {
	y.wants = wanted
	p.tape = append(p.tape, func() {
		if wanted {
			backward()
		}
		p.free(y.Matrix)
		p.free(y.grad)
	})
}

// give adds grad to the gradient of x, and takes it over.
func (p *pass) give(x *tensor, grad kernel.Matrix) {
	if x.grad.Data == nil {
		x.grad = grad
		return
	}
	p.eachRow(grad.Rows, func(_ *share, i int) { p.Path.AddScaled(x.grad.Row(i), grad.Row(i), 1) })
	p.free(grad)
}

func (p *pass) eachRow(rows int, work func(s *share, row int)) {
	p.each(func(s *share) {
		for i, hi := s.span(rows, rowGrain); i < hi; i++ {
			work(s, i)
		}
	})
}

// rowGrain keeps together the pairs of rows that share a bfloat16 word. All
// operations cut rows alike, so that each stays with one core.
const rowGrain = 2

// mask is one use of dropout.
type mask struct {
	rate float32
	seed uint32
}

func (p *pass) mask(rate float32) mask {
	if !p.learning || rate == 0 {
		return mask{}
	}
	return mask{rate, p.random.Uint32()}
}

// drop copies src, which starts at the given place in the mask, to dst.
func (p *pass) drop(m mask, dst, src []float32, place int) {
	if m.rate > 0 {
		p.Path.Dropout(dst, src, m.rate, m.seed+uint32(place))
	} else if &dst[0] != &src[0] {
		copy(dst, src)
	}
}

// sums gives each share rows of zeros to add to, then adds up each row of every
// share into the gradient of its parameter, if that learns.
func (p *pass) sums(work func(s *share, sums kernel.Matrix), params ...*nn.Param) {
	const slot = 3
	rows, cols := len(params), params[0].Cols
	p.each(func(s *share) {
		sums := s.matrix(slot, rows, cols)
		clear(sums.Data)
		work(s, sums)
	})
	for i, q := range params {
		for _, s := range p.shares {
			if q.Learn {
				p.Path.AddScaled(p.grad(q), s.matrix(slot, rows, cols).Row(i), 1)
			}
		}
	}
}
