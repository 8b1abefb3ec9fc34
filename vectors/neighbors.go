package vectors

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sentiglot/sentiglot/internal/search"
)

// A Neighbor is a word, with its cosine to another.
type Neighbor struct {
	Word   string  `json:"word"`
	Cosine float32 `json:"cosine"`
}

// Neighbors returns the k words of among that are nearest to a word of s,
// nearest first. Among is a space aligned with s, or s itself, and then the word
// is not its own neighbour.
func (s *Space) Neighbors(ctx context.Context, word string, k int, among *Space) ([]Neighbor, error) {
	e, err := search.NewEngine(0)
	if err = cmp.Or(err, s.Comparable(among)); err != nil {
		return nil, err
	}
	if place := s.find([]string{word})[0]; place >= 0 {
		word = s.words[place]
	}
	query := make([]float32, s.dim)
	if !s.Vector(query, word) {
		return nil, fmt.Errorf("%q is not in the vocabulary", word)
	}
	e.Unit(query)
	all := make([]Neighbor, among.Len())
	e.Blocks(len(all), 4096, func(lo, hi, _ int) {
		vector := make([]float32, s.dim)
		for i := lo; i < hi && ctx.Err() == nil; i++ {
			other := among.words[i]
			if all[i].Cosine = -2; among.isFirst(i) && (among != s || other != word) {
				among.known(vector, i)
				e.Unit(vector)
				all[i] = Neighbor{other, e.Dot(vector, query)}
			}
		}
	})
	// The list is cut back to the best k whenever it doubles.
	k = max(0, min(k, len(all)))
	best, floor := []Neighbor{}, float32(-2)
	cut := func() {
		slices.SortStableFunc(best, func(a, b Neighbor) int { return cmp.Compare(b.Cosine, a.Cosine) })
		best = best[:min(k, len(best))]
	}
	for _, n := range all {
		if n.Cosine > floor && k > 0 {
			if best = append(best, n); len(best) == 2*k {
				cut()
				floor = best[k-1].Cosine
			}
		}
	}
	cut()
	return best, ctx.Err()
}

// isFirst reports whether word i is not a repeat of an earlier one.
func (s *Space) isFirst(i int) bool {
	place, _ := s.Index(s.words[i])
	return place == i
}
