package nn

import (
	"math"
	"math/rand/v2"

	"github.com/sentiglot/sentiglot/internal/kernel"
)

// Values is where a parameter's numbers come from, row after row. They are read
// only when needed, so that loading a network costs nothing.
type Values interface {
	// Read fills dst, from the value at offset on. Both cover whole rows.
	Read(dst []float32, offset int) error
}

// A Param is a matrix of weights; a vector has one row.
type Param struct {
	Name       string
	Rows, Cols int
	Values     Values
	Learn      bool
	Vector     bool // stored with one dimension, and spared weight decay
	// Foreign names the tensors that hold it in a transformers checkpoint, each
	// with an equal part of it.
	Foreign []string
}

// Shape returns the shape of one of so many equal parts.
func (p *Param) Shape(parts int) []int {
	if p.Vector {
		return []int{p.Cols / parts}
	}
	return []int{p.Rows / parts, p.Cols}
}

// Size is the number of values.
func (p *Param) Size() int { return p.Rows * p.Cols }

// Finite reports whether x is a number and not an infinity.
func Finite(x float32) bool { return math.Abs(float64(x)) <= math.MaxFloat32 }

// Random returns n values drawn from a normal distribution.
func Random(n int, deviation float64, r *rand.Rand) Floats {
	values := make(Floats, n)
	for i := range values {
		values[i] = float32(r.NormFloat64() * deviation)
	}
	return values
}

// Floats is values in memory.
type Floats []float32

func (f Floats) Read(dst []float32, offset int) error {
	copy(dst, f[offset:])
	return nil
}

// stack is the rows of several parts of one size, in turn.
type stack struct {
	Parts []Values
	Size  int // values in each part
}

func (s stack) Read(dst []float32, offset int) error {
	for len(dst) > 0 {
		n := min(len(dst), s.Size-offset%s.Size)
		if err := s.Parts[offset/s.Size].Read(dst[:n], offset%s.Size); err != nil {
			return err
		}
		dst, offset = dst[n:], offset+n
	}
	return nil
}

// Patch is a table of which some rows have been replaced.
type Patch struct {
	Base Values
	Cols int
	Rows map[int][]float32
}

func (p Patch) Read(dst []float32, offset int) error {
	err := p.Base.Read(dst, offset)
	for at := 0; at < len(dst); at += p.Cols {
		copy(dst[at:], p.Rows[(offset+at)/p.Cols])
	}
	return err
}

// scaled is values times a factor, plus any others.
type scaled struct {
	base   Values
	factor float32
	plus   []float32
}

func (s scaled) Read(dst []float32, offset int) error {
	err := s.base.Read(dst, offset)
	for i := range dst {
		if dst[i] *= s.factor; s.plus != nil {
			dst[i] += s.plus[offset+i]
		}
	}
	return err
}

// shifted is values from a place on.
type shifted struct {
	base  Values
	start int
}

func (s shifted) Read(dst []float32, offset int) error { return s.base.Read(dst, s.start+offset) }

// From returns the values from the given one on.
func From(v Values, start int) Values { return shifted{v, start} }

// merged is a weight plus its low-rank update.
type merged struct {
	base     Values
	down, up *Param
}

func (m merged) Read(dst []float32, offset int) error {
	rank, cols := m.down.Rows, m.down.Cols
	down, up := make([]float32, m.down.Size()), make([]float32, len(dst)/cols*rank)
	for _, err := range []error{m.base.Read(dst, offset), m.down.Values.Read(down, 0), m.up.Values.Read(up, offset/cols*rank)} {
		if err != nil {
			return err
		}
	}
	path := kernel.Paths()[0]
	for i, share := range up {
		path.AddScaled(dst[i/rank*cols:], down[i%rank*cols:][:cols], share)
	}
	return nil
}
