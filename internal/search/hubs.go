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

// Hubness returns Ranking.Hubness for the nearest candidates of each query.
//
// A large search runs in bytes, and its shortlists are rescored in float32. That
// also shows how far bytes err, over millions of cosines. A query for which the
// worst such error could have kept a neighbour off the list is searched again.
func (e Engine) Hubness(ctx context.Context, queries, candidates Set) ([]float32, error) {
	if candidates.Len*candidates.Dim < worthBytes || candidates.Len <= shortlist {
		return e.exactHubness(ctx, queries, candidates)
	}
	rough := &Ranking{K: shortlist}
	if err := e.Sweep(ctx, e.Left(queries, kernel.Int8), e.Right(candidates, kernel.Int8), Both{Forward: rough}); err != nil {
		return nil, err
	}
	hubness, room, worst := make([]float32, queries.Len), make([]float32, queries.Len), make([]float32, queries.Len)
	e.Blocks(queries.Len, 1024, func(lo, hi, _ int) {
		query, candidate := make([]float32, queries.Dim), make([]float32, queries.Dim)
		for i := lo; i < hi; i++ {
			queries.Read(query, i)
			e.Unit(query)
			var exact [shortlist]float32
			var m Match
			for rank := range exact {
				m, _ = rough.At(i, rank)
				candidates.Read(candidate, m.Index)
				e.Unit(candidate)
				exact[rank] = e.Dot(query, candidate)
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
	exact, err := e.exactHubness(ctx, queries.Pick(doubtful), candidates)
	for k, value := range exact {
		hubness[doubtful[k]] = value
	}
	return hubness, err
}

func (e Engine) exactHubness(ctx context.Context, queries, candidates Set) ([]float32, error) {
	nearest := &Ranking{K: Neighbourhood}
	if err := e.Sweep(ctx, e.Left(queries, kernel.F32), e.Right(candidates, kernel.F32), Both{Forward: nearest}); err != nil {
		return nil, err
	}
	return nearest.Hubness(), nil
}
