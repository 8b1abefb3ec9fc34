package align

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/search"
)

// Products over words are in float32, on the engine's kernels. What is left is
// square and no wider than a vector, and is solved in float64.

type matrix = kernel.Matrix

// padded returns zeros, with the room after each row that a product's result needs.
func padded(rows, cols int) matrix {
	stride := kernel.RoundUp(cols, kernel.Lanes)
	return matrix{Data: kernel.Alloc[float32](rows * stride), Rows: rows, Cols: cols, Stride: stride}
}

// first views at most n rows of m.
func first(m matrix, n int) matrix { return m.RowRange(0, min(n, m.Rows)) }

// A multiplier is one goroutine's memory for products. Each method sets c, which
// is padded, to add plus a product. Add is empty, c itself, or one repeated row.
// A is read where it lies, so c must not overlap it.
type multiplier struct {
	*kernel.Path
	right   []uint32
	scratch kernel.Scratch
}

// times is a·b.
func (m *multiplier) times(c, add, a, b matrix) {
	product(c, add, m.ViewRows(a), m.CopyColumns(kernel.F32, &m.right, b))
}

// timesTransposed is a·bᵀ.
func (m *multiplier) timesTransposed(c, add, a, b matrix) {
	product(c, add, m.ViewRows(a), m.Panelled(kernel.F32, b.Rows, b.Cols).CopyRows(&m.right, b, &m.scratch))
}

// transposedTimes is aᵀ·b, where a is padded.
func (m *multiplier) transposedTimes(c, add, a, b matrix) {
	product(c, add, m.ViewColumns(a), m.CopyColumns(kernel.F32, &m.right, b))
}

func product(c, add matrix, a, b kernel.Operand) {
	c.Cols = kernel.RoundUp(c.Cols, kernel.Lanes)
	kernel.Product(c, add, &a, &b)
}

// An engine adds linear algebra to the search.
type engine struct{ search.Engine }

// transform sets dst to src·w. They may be the same, and neither need be padded.
func (e engine) transform(dst, src, w matrix) {
	const size = 384
	blocks, multipliers := make([]matrix, e.Threads), make([]multiplier, e.Threads)
	e.Blocks(src.Rows, size, func(lo, hi, thread int) {
		if blocks[thread].Data == nil {
			blocks[thread], multipliers[thread].Path = padded(size, w.Cols), e.Path
		}
		block := blocks[thread].RowRange(0, hi-lo)
		multipliers[thread].times(block, matrix{}, src.RowRange(lo, hi), w)
		for i := range block.Rows {
			copy(dst.Row(lo+i), block.Row(i))
		}
	})
}

// A pairing is a dictionary: row source[i] of one matrix goes with row target[i] of another.
type pairing struct{ source, target []int }

func (p *pairing) add(source, target int) {
	p.source, p.target = append(p.source, source), append(p.target, target)
}

func upTo(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

func distinct(rows []int) int { return len(slices.Compact(slices.Sorted(slices.Values(rows)))) }

// moments returns the sum, over the pairs, of the outer product of their rows.
func (e engine) moments(x, z matrix, pairs pairing) *mat.Dense {
	// The parts are the same for any number of threads, and so is the rounding.
	const size = 256
	n := len(pairs.source)
	sums := make([]matrix, min(8, n/size+1))
	e.Each(len(sums), func(part, _ int) {
		m, a, b, sum := multiplier{Path: e.Path}, padded(size, x.Cols), padded(size, z.Cols), padded(x.Cols, z.Cols)
		for lo := part * size; lo < n; lo += len(sums) * size {
			rows := min(size, n-lo)
			for i := range rows {
				copy(a.Row(i), x.Row(pairs.source[lo+i]))
				copy(b.Row(i), z.Row(pairs.target[lo+i]))
			}
			m.transposedTimes(sum, sum, first(a, rows), first(b, rows))
		}
		sums[part] = sum
	})
	total := mat.NewDense(x.Cols, z.Cols, nil)
	for _, sum := range sums {
		for i := range sum.Rows {
			row := total.RawRowView(i)
			for j, v := range sum.Row(i) {
				row[j] += float64(v)
			}
		}
	}
	return total
}

// scatter returns xᵀ·x over the given rows.
func (e engine) scatter(x matrix, rows []int) *mat.Dense { return e.moments(x, x, pairing{rows, rows}) }

// normalise gives the rows unit length, centres the columns, and gives the rows unit length again.
func (e engine) normalise(m matrix) {
	e.Blocks(m.Rows, 1024, func(lo, hi, _ int) {
		for i := lo; i < hi; i++ {
			e.Unit(m.Row(i))
		}
	})
	mean := make([]float64, m.Cols)
	for i := range m.Rows {
		for j, v := range m.Row(i) {
			mean[j] += float64(v)
		}
	}
	centre := make([]float32, m.Cols)
	for j, sum := range mean {
		centre[j] = float32(sum / float64(m.Rows))
	}
	e.Blocks(m.Rows, 1024, func(lo, hi, _ int) {
		for i := lo; i < hi; i++ {
			e.AddScaled(m.Row(i), centre, -1)
			e.Unit(m.Row(i))
		}
	})
}

var errUnsolved = errors.New("the vectors hold values too large to compute with")

// decompose returns the singular value decomposition u·diag(s)·vᵀ of m.
func decompose(m *mat.Dense) (u *mat.Dense, s []float64, v *mat.Dense, err error) {
	var svd mat.SVD
	if sum := mat.Sum(m); math.IsNaN(sum) || math.IsInf(sum, 0) || !svd.Factorize(m, mat.SVDThin) {
		return nil, nil, nil, errUnsolved
	}
	u, v = new(mat.Dense), new(mat.Dense)
	svd.UTo(u)
	svd.VTo(v)
	return u, svd.Values(nil), v, nil
}

// rotation returns the orthogonal matrix nearest to m. Of the moments of a
// dictionary, that is the solution of the Procrustes problem.
func rotation(m *mat.Dense) (matrix, error) {
	u, _, v, err := decompose(m)
	if err != nil {
		return matrix{}, err
	}
	return narrow(chain(u, v.T())), nil
}

// roughRotation is rotation in float32, several times as fast, for a matrix whose
// singular values are within a factor of a million. Smaller ones stay under 1.
func (e engine) roughRotation(m *mat.Dense) (matrix, error) {
	size := mat.Norm(m, 2)
	if math.IsNaN(size) || math.IsInf(size, 0) {
		return matrix{}, errUnsolved
	}
	w, s := narrow(scaled(m, func(int) float64 { return 1 / max(size, 1e-30) })), newStraightener(e.Path, m.RawMatrix().Cols)
	// Newton and Schulz's iteration. Its first steps overshoot, to raise small values faster.
	for step := range 22 {
		boost := float32(1)
		if step < 16 {
			boost = 1.6
		}
		s.step(w, 1.5*boost, 0.5*boost*boost*boost)
	}
	return w, nil
}

// A straightener draws square matrices towards a rotation.
type straightener struct {
	multiplier
	square, cubed matrix
}

func newStraightener(path *kernel.Path, dim int) *straightener {
	return &straightener{multiplier{Path: path}, padded(dim, dim), padded(dim, dim)}
}

// step sets w to a·w - b·w·wᵀ·w.
func (s *straightener) step(w matrix, a, b float32) {
	s.transposedTimes(s.square, matrix{}, w, w)
	s.times(s.cubed, matrix{}, w, s.square)
	s.AddScaled(w.Data, w.Data, a-1)
	s.AddScaled(w.Data, s.cubed.Data, -b)
}

// powers returns a function that raises a scatter matrix to any power. Directions
// in which the rows hardly vary get a floor, so that a negative power is safe.
func powers(scatter *mat.Dense) (func(exponent float64) *mat.Dense, error) {
	u, s, _, err := decompose(scatter)
	return func(exponent float64) *mat.Dense {
		return chain(scaled(u, func(j int) float64 { return math.Pow(max(s[j], s[0]*1e-7, 1e-30), exponent) }), u.T())
	}, err
}

// scaled returns m with each column times a factor.
func scaled(m *mat.Dense, factor func(column int) float64) *mat.Dense {
	out := mat.DenseCopyOf(m)
	for j := range out.RawMatrix().Cols {
		column := out.ColView(j).(*mat.VecDense)
		column.ScaleVec(factor(j), column)
	}
	return out
}

func chain(factors ...mat.Matrix) *mat.Dense {
	out := new(mat.Dense)
	out.Product(factors...)
	return out
}

func narrow(m *mat.Dense) matrix {
	out := padded(m.Dims())
	for i := range out.Rows {
		for j, v := range m.RawRowView(i) {
			out.Row(i)[j] = float32(v)
		}
	}
	return out
}
