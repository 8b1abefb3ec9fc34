package experiment

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/sentiglot/sentiglot/internal/kernel"
)

// A matrix tries thousands of sets of sources, so its head is ridge regression:
// what it needs of a corpus is two sums, and those of several corpora add up.

// shrinkage is the ridge, as a share of a dimension's mean variance.
const shrinkage = 0.1

// moments holds the sums of x·xᵀ and of x·classᵀ, where x is a sentence vector and then a 1.
type moments struct{ xx, xy *mat.Dense }

// momentsOf weighs the given rows of vectors so that each class counts alike.
func momentsOf(path *kernel.Path, vectors kernel.Matrix, rows, classes []int, labels int) moments {
	const block = 256
	n, counts, present := vectors.Cols+1, make([]float64, labels), 0.0
	for _, class := range classes {
		if counts[class]++; counts[class] == 1 {
			present++
		}
	}
	width := kernel.RoundUp(n+labels, kernel.Lanes)
	total, x, sums := mat.NewDense(width, width, nil), kernel.Dense(make([]float32, block*width), width), kernel.Dense(make([]float32, width*width), width)
	right := path.Panelled(kernel.F32, width, block)
	right.Words = kernel.Alloc[uint32](right.Size())
	for lo := 0; lo < len(rows); lo += block {
		clear(x.Data)
		for i, row := range rows[lo:min(lo+block, len(rows))] {
			class := classes[lo+i]
			root := float32(math.Sqrt(float64(len(rows)) / present / counts[class]))
			path.AddScaled(x.Row(i), vectors.Row(row), root)
			x.Row(i)[n-1], x.Row(i)[n+class] = root, root
		}
		left := path.ViewColumns(x)
		right.SetColumns(0, x)
		kernel.Product(sums, kernel.Matrix{}, &left, &right)
		for i, sum := range sums.Data {
			total.RawMatrix().Data[i] += float64(sum)
		}
	}
	return moments{mat.DenseCopyOf(total.Slice(0, n, 0, n)), mat.DenseCopyOf(total.Slice(0, n, n, n+labels))}
}

// A ridge has a row for each class: its weights, and then its bias.
type ridge kernel.Matrix

func solve(parts ...moments) (ridge, error) {
	xx, xy := mat.DenseCopyOf(parts[0].xx), mat.DenseCopyOf(parts[0].xy)
	for _, part := range parts[1:] {
		xx.Add(xx, part.xx)
		xy.Add(xy, part.xy)
	}
	n, labels := xy.Dims()
	var spread float64
	for i := range n - 1 {
		spread += (xx.At(i, i) - xx.At(i, n-1)*xx.At(i, n-1)/xx.At(n-1, n-1)) / float64(n-1)
	}
	// Few rows need more: as much again as if each dimension had one of its own.
	spread *= shrinkage + float64(n)/xx.At(n-1, n-1)
	for i := range n - 1 {
		xx.Set(i, i, xx.At(i, i)+spread)
	}
	var factors mat.Cholesky
	var weights mat.Dense
	if !factors.Factorize(mat.NewSymDense(n, xx.RawMatrix().Data)) || factors.SolveTo(&weights, xy) != nil {
		return ridge{}, errors.New("a source's texts are too few, or all alike")
	}
	r := kernel.Dense(make([]float32, labels*n), n)
	for i := range r.Data {
		r.Data[i] = float32(weights.At(i%n, i/n))
	}
	return ridge(r), nil
}

// apply returns the outputs for the given rows of vectors.
func (r ridge) apply(path *kernel.Path, vectors kernel.Matrix, rows []int) kernel.Matrix {
	out := kernel.Dense(make([]float32, len(rows)*r.Rows), r.Rows)
	for i, row := range rows {
		for class := range r.Rows {
			weights := kernel.Matrix(r).Row(class)
			out.Row(i)[class] = path.Dot(vectors.Row(row), weights) + weights[r.Cols-1]
		}
	}
	return out
}
