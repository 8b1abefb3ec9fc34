package kernel

import (
	"slices"
	"testing"
)

func TestWordKernels(t *testing.T) {
	eachPath(t, func(f fenced, p *Path) {
		for _, width := range []int{8, 16, 24, 104, 304} {
			const height = 9 // few enough that a group repeats rows
			table, hidden, grad := f.floats(height*width), f.floats(width), f.floats(width)
			rows, signs, weights := make([]int32, 4*Targets), f.floats(3*Targets), f.floats(4*Targets)
			for i := range rows {
				rows[i] = f.Int32N(height)
			}
			for i := range signs {
				signs[i] = float32(f.IntN(3) - 1)
			}
			wantTable, wantHidden, wantGrad := slices.Clone(table), slices.Clone(hidden), make([]float32, width)

			p.Fetch(table, width, rows)
			p.Contrast(hidden, grad, table, rows, signs, 0.05)
			contrast(wantHidden, wantGrad, wantTable, rows, signs, 0.05)
			f.near("contrast's rows", table, wantTable, 1e-3)
			f.near("contrast's hidden", hidden, wantHidden, 1e-3)
			f.near("contrast's gradient", grad, wantGrad, 1e-3)

			p.Gather(grad, table, rows, weights)
			gather(wantGrad, table, rows, weights)
			f.near("gather", grad, wantGrad, 1e-5)

			copy(wantTable, table)
			p.Scatter(hidden, table, rows)
			scatter(hidden, wantTable, rows)
			f.near("scatter", table, wantTable, 0)

			a, b := f.floats(2*width), f.floats(2*width)
			for i := width; i < 2*width; i++ {
				a[i], b[i] = 1+a[i]*a[i], 1+b[i]*b[i]
			}
			wantA, wantB := slices.Clone(a), slices.Clone(b)
			f.near("fitPair's error", []float32{p.FitPair(a, b, 90, 0.7, 0.05)}, []float32{fitPair(wantA, wantB, 90, 0.7, 0.05)}, 1e-5)
			f.near("fitPair", slices.Concat(a, b), slices.Concat(wantA, wantB), 2e-3)
		}
	})
}
