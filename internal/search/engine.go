// Package search finds the nearest neighbours of every vector of one set in
// another, exactly, in blocks that stay in cache.
package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sentiglot/sentiglot/internal/kernel"
)

// An Engine is a choice of kernels and a number of cores.
type Engine struct {
	*kernel.Path
	Threads int
}

// NewEngine returns an engine for at most the given number of cores, or for all if it is 0.
func NewEngine(threads int) (Engine, error) {
	path, err := kernel.Choose(os.Getenv("SENTIGLOT_CPU"))
	if err != nil {
		return Engine{}, fmt.Errorf("SENTIGLOT_CPU: %w", err)
	}
	if threads < 0 {
		return Engine{}, errors.New("the number of threads must not be negative")
	}
	return Engine{path, min(cmp.Or(threads, math.MaxInt), runtime.GOMAXPROCS(0))}, nil
}

// Each calls work for every task from 0 to n, and says which of the engine's
// threads makes the call.
func (e Engine) Each(n int, work func(task, thread int)) {
	var next atomic.Int64
	take := func(thread int) {
		for task := int(next.Add(1)) - 1; task < n; task = int(next.Add(1)) - 1 {
			work(task, thread)
		}
	}
	var helpers sync.WaitGroup
	for thread := 1; thread < min(n, e.Threads); thread++ {
		helpers.Go(func() { take(thread) })
	}
	take(0)
	helpers.Wait()
}

// Blocks is Each over the pieces, of the given size, of n things.
func (e Engine) Blocks(n, size int, work func(lo, hi, thread int)) {
	e.Each((n+size-1)/size, func(task, thread int) { work(task*size, min(n, (task+1)*size), thread) })
}

// Unit sets dst to src at unit length, or to zeros if it has no length. They may be the same.
func (e Engine) Unit(dst, src []float32) {
	square := float64(e.Dot(src, src))
	if !(square > 1e-30 && square < 1e30) { // float32 is too narrow for it
		square = 0
		for _, x := range src {
			square += float64(x) * float64(x)
		}
	}
	scale := 1 / math.Sqrt(max(square, 1e-100))
	for i, x := range src {
		dst[i] = float32(float64(x) * scale)
	}
}

// Left is the vectors that make the rows of a table of cosines.
type Left struct{ kernel.Operand }

// Right is the vectors that make its columns.
type Right struct{ kernel.Operand }

// Left packs the rows of m at unit length, in kernel.F32 or kernel.Int8.
func (e Engine) Left(m kernel.Matrix, t kernel.Type) *Left {
	left := &Left{e.Flat(t, m.Rows, m.Cols)}
	ones, zeros := slices.Repeat([]float32{1}, m.Cols), make([]float32, m.Cols)
	e.pack(&left.Operand, m, func(first int, strip kernel.Matrix, scratch *kernel.Scratch) {
		if t.Integer() {
			left.SetActivations(first, strip.Data, ones, zeros, scratch)
		} else {
			left.SetRows(first, strip, scratch)
		}
	})
	return left
}

// Right is Left for the other side.
func (e Engine) Right(m kernel.Matrix, t kernel.Type) *Right {
	right := &Right{e.Panelled(t, m.Rows, m.Cols)}
	ones := slices.Repeat([]float32{1}, m.Cols)
	e.pack(&right.Operand, m, func(first int, strip kernel.Matrix, scratch *kernel.Scratch) {
		if t.Integer() {
			right.SetWeights(first, strip, ones, scratch)
		} else {
			right.SetRows(first, strip, scratch)
		}
	})
	return right
}

func (e Engine) pack(o *kernel.Operand, m kernel.Matrix, set func(int, kernel.Matrix, *kernel.Scratch)) {
	o.Words = kernel.Alloc[uint32](o.Size())
	e.Blocks(m.Rows, 32*kernel.Lanes, func(lo, hi, _ int) {
		var scratch kernel.Scratch
		room := make([]float32, kernel.Lanes*m.Cols)
		for first := lo; first < hi; first += kernel.Lanes {
			strip := kernel.Dense(room[:min(kernel.Lanes, hi-first)*m.Cols], m.Cols)
			for i := range strip.Rows {
				e.Unit(strip.Row(i), m.Row(first+i))
			}
			set(first, strip, &scratch)
		}
	})
}

// Neighbourhood is the number of neighbours that CSLS takes for the measure of a hub.
const Neighbourhood = 10

// CSLS returns, for each vector of either side, its k best matches on the
// other by cross-domain similarity local scaling (Conneau et al. 2018), and the
// nearest by cosine that the scaling came from. A match's score is its cosine
// less its own Hubness, which orders one vector's matches as CSLS does.
func (e Engine) CSLS(ctx context.Context, left *Left, right *Right, k int) (best, nearest Both, err error) {
	nearest = Both{&Ranking{K: Neighbourhood}, &Ranking{K: Neighbourhood}}
	if err := e.Sweep(ctx, left, right, nearest); err != nil {
		return best, nearest, err
	}
	best = Both{&Ranking{K: k, Penalty: nearest.Backward.Hubness()}, &Ranking{K: k, Penalty: nearest.Forward.Hubness()}}
	return best, nearest, e.Sweep(ctx, left, right, best)
}
