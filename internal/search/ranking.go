package search

import (
	"math"
	"slices"
)

// A Ranking is the K best candidates for each query. Of two that score alike,
// the earlier is the better. Set its fields, and Sweep fills it.
type Ranking struct {
	K int
	// Penalty, if set, is taken from each candidate's cosine to make its score.
	Penalty []float32
	// Drop is the chance that a query overlooks a candidate. Which ones is a
	// hash of Seed and the two, worked out only for those that would be ranked.
	Drop float64
	Seed uint64

	penalty []float32
	below   uint64    // Drop, as a bound on the hash
	keys    []uint64  // K for each query, best first; 0 is none
	limit   []float32 // a little under the score that each query's list now asks for
}

// A Match is a candidate with its score.
type Match struct {
	Index int
	Score float32
}

// slack lets ties through a limit, however the sums on the way are rounded.
const slack = 1e-6

func (r *Ranking) reset(queries, candidates int) {
	if r == nil {
		return
	}
	if r.penalty = r.Penalty; r.Penalty == nil {
		r.penalty = make([]float32, candidates)
	}
	r.below = uint64(r.Drop*(1<<32)) << 32
	r.keys, r.limit = make([]uint64, queries*r.K), slices.Repeat([]float32{-math.MaxFloat32}, queries)
}

func (r *Ranking) offer(query, candidate int, score float32) {
	if r.below != 0 {
		h := (r.Seed + uint64(query)<<32 + uint64(candidate)) * 0x9e3779b97f4a7c15
		if h = (h ^ h>>32) * 0xd6e8feb86659fd93; h < r.below {
			return
		}
	}
	// Keys order as their matches do, so one sinks to its place with no branch.
	b := math.Float32bits(score)
	key := uint64(b^(uint32(int32(b)>>31)|1<<31))<<32 | uint64(^uint32(candidate))
	list := r.keys[query*r.K:][:r.K]
	for i, held := range list {
		list[i], key = max(key, held), min(key, held)
	}
	if last := list[len(list)-1]; last != 0 {
		r.limit[query] = match(last).Score - slack
	}
}

func match(key uint64) Match {
	b := uint32(key >> 32)
	return Match{int(^uint32(key)), math.Float32frombits(b ^ (uint32(int32(^b)>>31) | 1<<31))}
}

// Len returns the number of queries.
func (r *Ranking) Len() int { return len(r.limit) }

// At returns a query's match of a rank from 0, if it has so many.
func (r *Ranking) At(query, rank int) (Match, bool) {
	key := r.keys[query*r.K:][:r.K][rank]
	return match(key), key != 0
}

// Matches returns a query's matches, best first.
func (r *Ranking) Matches(query int) (matches []Match) {
	for _, key := range r.keys[query*r.K:][:r.K] {
		if key != 0 {
			matches = append(matches, match(key))
		}
	}
	return matches
}

// Hubness returns half the mean score of each query's matches. Of a ranking of
// the nearest, that is the Penalty which makes the opposite ranking one by CSLS.
func (r *Ranking) Hubness() []float32 {
	halves := make([]float32, r.Len())
	for query := range halves {
		var sum, n float32
		for _, key := range r.keys[query*r.K:][:r.K] {
			if key != 0 {
				sum, n = sum+match(key).Score, n+1
			}
		}
		halves[query] = sum / max(n, 1) / 2
	}
	return halves
}
