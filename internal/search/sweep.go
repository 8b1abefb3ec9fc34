package search

import (
	"context"
	"math/bits"

	"github.com/sentiglot/sentiglot/internal/kernel"
)

// Both is a ranking for each direction. Forward ranks the right vectors for each
// left one. Either may be nil.
type Both struct{ Forward, Backward *Ranking }

// A block of cosines, and the left vectors that make it, stay in the second-level cache.
const (
	blockRows = 192
	blockCols = 128
)

// Sweep computes every cosine of a left vector with a right one, once, and
// fills all the rankings from them. Its results do not depend on the threads.
func (e Engine) Sweep(ctx context.Context, left *Left, right *Right, rankings ...Both) error {
	s := sweep{Engine: e, left: left, right: right, rankings: rankings}
	for _, r := range rankings {
		r.Forward.reset(left.Lines, right.Lines)
		r.Backward.reset(right.Lines, left.Lines)
	}
	// The table is cut into parts by parts. Those of one round share no row and
	// no column, so each ranking needs neither a lock nor a copy for each thread.
	parts := min(e.Threads, left.Lines/kernel.Lanes+1)
	cut := func(n, part, grain int) int { return min(n, kernel.RoundUp(n*part/parts, grain)) }
	for round := range parts {
		e.Each(parts, func(across, _ int) {
			down := (across + round) % parts
			s.part(ctx, cut(left.Lines, across, 1), cut(left.Lines, across+1, 1), cut(right.Lines, down, blockCols), cut(right.Lines, down+1, blockCols))
		})
	}
	return ctx.Err()
}

type sweep struct {
	Engine
	left     *Left
	right    *Right
	rankings []Both
}

func (s *sweep) part(ctx context.Context, top, bottom, first, last int) {
	const stride = blockCols + kernel.Lanes // so that rows fall in different sets of the cache
	cosines, hits := kernel.Alloc[float32](blockRows*stride), make([]kernel.Hit, blockRows*blockCols/kernel.Run)
	for i := top; i < bottom && ctx.Err() == nil; i += blockRows {
		left := s.left.Range(i, min(bottom, i+blockRows))
		for j := first; j < last; j += blockCols {
			right := s.right.Range(j, min(last, j+blockCols))
			block := kernel.Matrix{Data: cosines, Rows: left.Lines, Cols: kernel.RoundUp(right.Lines, kernel.Lanes), Stride: stride}
			kernel.Product(block, kernel.Matrix{}, &left, &right)
			block.Cols = right.Lines
			for _, both := range s.rankings {
				if r := both.Forward; r != nil {
					r.take(s.Above(hits, block, r.limit[i:], r.penalty[j:]), block, i, j, false)
				}
				if r := both.Backward; r != nil {
					r.take(s.Above(hits, block, r.penalty[i:], r.limit[j:]), block, i, j, true)
				}
			}
		}
	}
}

// take offers the hits of a block whose first cosine is that of row i and column j.
func (r *Ranking) take(hits []kernel.Hit, block kernel.Matrix, i, j int, backward bool) {
	for _, hit := range hits {
		row := block.Data[int(hit.Row)*block.Stride:]
		for mask := hit.Mask; mask != 0; mask &= mask - 1 {
			col := int(hit.Col) + bits.TrailingZeros32(mask)
			query, candidate := i+int(hit.Row), j+col
			if backward {
				query, candidate = candidate, query
			}
			if score := row[col] - r.penalty[candidate]; score > r.limit[query] {
				r.offer(query, candidate, score)
			}
		}
	}
}
