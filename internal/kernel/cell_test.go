package kernel

import (
	"slices"
	"testing"
)

func TestCellMatchesGo(t *testing.T) {
	eachPath(t, func(f fenced, p *Path) {
		for _, n := range []int{3, 8, 9, 50, 512} {
			before, x, recurrent := f.floats(n), f.floats(4*n), f.floats(4*n)
			addScaled(x, recurrent, 2)
			x[0], x[n], x[2*n], x[2*n+1], before[2] = -1e4, 1e4, -200, 200, 90
			stateGrad, outGrad, laterGrad := f.floats(n), f.floats(n), f.floats(n)
			run := func(p *Path) []float32 {
				out, state, gates, xGrad, beforeGrad := f.floats(n), f.floats(n), f.floats(KeptGates*n), f.floats(4*n), f.floats(n)
				p.Cell(out, state, gates, before, x, recurrent)
				p.CellBackward(xGrad, beforeGrad, stateGrad, outGrad, laterGrad, gates, before)
				return slices.Concat(out, state, gates, xGrad, beforeGrad)
			}
			f.near("cell", run(p), run(plain(p.Panel)), 1e-5)
		}
	})
}
