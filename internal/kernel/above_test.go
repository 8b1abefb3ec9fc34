package kernel

import (
	"slices"
	"testing"
)

func TestAbove(t *testing.T) {
	eachPath(t, func(f fenced, p *Path) {
		for _, cols := range []int{1, 31, 32, 33, 100, 256} {
			s, rowLimit, colLimit := f.matrix(7, cols), f.floats(7), f.floats(cols)
			rowLimit[2], rowLimit[3] = 100, -100
			got, want := make([]int, s.Rows*cols), make([]int, s.Rows*cols)
			for _, hit := range p.Above(make([]Hit, s.Rows*RoundUp(cols, Run)/Run), s, rowLimit, colLimit) {
				if hit.Mask == 0 {
					f.Fatal("a hit with no column")
				}
				for b := range Run {
					if hit.Mask>>b&1 == 1 {
						got[int(hit.Row)*cols+int(hit.Col)+b]++
					}
				}
			}
			for at := range want {
				if i, j := at/cols, at%cols; s.Row(i)[j] > rowLimit[i]+colLimit[j] {
					want[at] = 1
				}
			}
			if !slices.Equal(got, want) {
				f.Fatalf("%d columns: got %v, want %v", cols, got, want)
			}
		}
	})
}

func TestLeak(t *testing.T) {
	eachPath(t, func(f fenced, p *Path) {
		for _, n := range []int{1, 32, 77} {
			x, gate := f.floats(n), f.floats(n)
			want := slices.Clone(x)
			for i := range want {
				if gate[i] < 0 {
					want[i] *= 0.2
				}
			}
			p.Leak(x, gate, 0.2)
			f.near("leak", x, want, 0)
		}
	})
}
