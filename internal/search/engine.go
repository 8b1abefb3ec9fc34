// Package search finds the nearest neighbours of every vector of one set in
// another, exactly, in blocks that stay in cache.
package search

import (
	"cmp"
	"context"
	"errors"
	"math"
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
	path, err := kernel.Chosen()
	if err != nil {
		return Engine{}, err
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

// Unit scales a vector to unit length, unless it has none. One that is not
// finite, as a binary file may hold, becomes zeros.
func (e Engine) Unit(v []float32) {
	square := float64(e.Dot(v, v))
	if !(square > 1e-30 && square < 1e30) { // float32 is too narrow for it
		square = 0
		for _, x := range v {
			square += float64(x) * float64(x)
		}
		if !(square <= math.MaxFloat64) {
			clear(v)
			return
		}
	}
	scale := 1 / math.Sqrt(max(square, 1e-100))
	for i, x := range v {
		v[i] = float32(float64(x) * scale)
	}
}

// A Set is vectors, wherever they are kept.
type Set struct {
	Len, Dim int
	// Read fills dst with vector i. It is called from several goroutines.
	Read func(dst []float32, i int)
}

// Rows returns the rows of m as a set.
func Rows(m kernel.Matrix) Set {
	return Set{m.Rows, m.Cols, func(dst []float32, i int) { copy(dst, m.Row(i)) }}
}

// Pick returns the vectors of s at the given places.
func (s Set) Pick(places []int) Set {
	return Set{len(places), s.Dim, func(dst []float32, i int) { s.Read(dst, places[i]) }}
}

// Left is the vectors that make the rows of a table of cosines.
type Left struct{ kernel.Operand }

// Right is the vectors that make its columns.
type Right struct{ kernel.Operand }

// Left packs a set at unit length, in kernel.F32 or kernel.Int8.
func (e Engine) Left(s Set, t kernel.Type) *Left {
	left := &Left{e.Flat(t, s.Len, s.Dim)}
	ones, zeros := slices.Repeat([]float32{1}, s.Dim), make([]float32, s.Dim)
	e.pack(&left.Operand, s, func(first int, strip kernel.Matrix, scratch *kernel.Scratch) {
		if t.Integer() {
			left.SetActivations(first, strip.Data, ones, zeros, scratch)
		} else {
			left.SetRows(first, strip, scratch)
		}
	})
	return left
}

// Right is Left for the other side.
func (e Engine) Right(s Set, t kernel.Type) *Right {
	right := &Right{e.Panelled(t, s.Len, s.Dim)}
	ones := slices.Repeat([]float32{1}, s.Dim)
	e.pack(&right.Operand, s, func(first int, strip kernel.Matrix, scratch *kernel.Scratch) {
		if t.Integer() {
			right.SetWeights(first, strip, ones, scratch)
		} else {
			right.SetRows(first, strip, scratch)
		}
	})
	return right
}

func (e Engine) pack(o *kernel.Operand, s Set, set func(int, kernel.Matrix, *kernel.Scratch)) {
	o.Words = kernel.Alloc[uint32](o.Size())
	e.Blocks(s.Len, 32*kernel.Lanes, func(lo, hi, _ int) {
		var scratch kernel.Scratch
		room := make([]float32, kernel.Lanes*s.Dim)
		for first := lo; first < hi; first += kernel.Lanes {
			strip := kernel.Dense(room[:min(kernel.Lanes, hi-first)*s.Dim], s.Dim)
			for i := range strip.Rows {
				s.Read(strip.Row(i), first+i)
				e.Unit(strip.Row(i))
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
