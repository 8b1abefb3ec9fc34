package search

import (
	"context"
	"math"
	"slices"

	"github.com/sentiglot/sentiglot/internal/kernel"
)

const (
	// shortlist is how many candidates a search in bytes hands on to be rescored.
	shortlist = 24
	// Rescoring pays only where a query's row of cosines takes this many multiplications.
	worthBytes = 1 << 20
)

// Hubness returns Ranking.Hubness for the nearest candidates of each query. It
// may scale the rows of both to unit length, in place.
//
// A large search runs in bytes, and its shortlists are rescored in float32. That
// also shows how far bytes err, over millions of cosines. A query for which the
// worst such error could have kept a neighbour off the list is searched again.
func (e Engine) Hubness(ctx context.Context, queries, candidates kernel.Matrix) ([]float32, error) {
	if candidates.Rows*candidates.Cols < worthBytes || candidates.Rows <= shortlist {
		return e.exactHubness(ctx, queries, candidates)
	}
	rough := &Ranking{K: shortlist}
	if err := e.Sweep(ctx, e.Left(queries, kernel.Int8), e.Right(candidates, kernel.Int8), Both{Forward: rough}); err != nil {
		return nil, err
	}
	for _, m := range []kernel.Matrix{queries, candidates} {
		e.Blocks(m.Rows, 1024, func(lo, hi, _ int) {
			for i := lo; i < hi; i++ {
				e.Unit(m.Row(i), m.Row(i))
			}
		})
	}
	hubness, room, worst := make([]float32, queries.Rows), make([]float32, queries.Rows), make([]float32, queries.Rows)
	e.Blocks(queries.Rows, 1024, func(lo, hi, _ int) {
		for i := lo; i < hi; i++ {
			var exact [shortlist]float32
			var m Match
			for rank := range exact {
				m, _ = rough.At(i, rank)
				exact[rank] = e.Dot(queries.Row(i), candidates.Row(m.Index))
				worst[i] = max(worst[i], float32(math.Abs(float64(exact[rank]-m.Score))))
			}
			slices.Sort(exact[:])
			nearest := exact[shortlist-Neighbourhood:]
			for _, cosine := range nearest {
				hubness[i] += cosine / (2 * Neighbourhood)
			}
			room[i] = nearest[0] - m.Score
		}
	})

	var doubtful []int
	margin := slices.Max(worst)
	for i := range room {
		if room[i] < margin {
			doubtful = append(doubtful, i)
		}
	}
	if doubtful == nil {
		return hubness, nil
	}
	again := kernel.Dense(make([]float32, len(doubtful)*queries.Cols), queries.Cols)
	for k, i := range doubtful {
		copy(again.Row(k), queries.Row(i))
	}
	exact, err := e.exactHubness(ctx, again, candidates)
	for k, value := range exact {
		hubness[doubtful[k]] = value
	}
	return hubness, err
}

func (e Engine) exactHubness(ctx context.Context, queries, candidates kernel.Matrix) ([]float32, error) {
	nearest := &Ranking{K: Neighbourhood}
	if err := e.Sweep(ctx, e.Left(queries, kernel.F32), e.Right(candidates, kernel.F32), Both{Forward: nearest}); err != nil {
		return nil, err
	}
	return nearest.Hubness(), nil
}
