package vectors

import (
	"fmt"
	"slices"

	"github.com/sentiglot/sentiglot/internal/nn"
)

// Merge makes one space of two that are aligned, as Yadav and Chakraborty (2021)
// do: a spelling that both have gets the mean of its two vectors, and b's other
// words follow a's. Case matters, and nothing is normalised.
func Merge(a, b *Space) (*Space, error) {
	if err := a.Comparable(b); err != nil {
		return nil, err
	}
	words := make([]string, 0, a.Len()+b.Len())
	for side, s := range []*Space{a, b} {
		for i, word := range s.words {
			if _, inA := a.Index(word); s.isFirst(i) && (side == 0 || !inA) {
				words = append(words, word)
			}
		}
	}
	matrix, other := make([]float32, len(words)*a.dim), make([]float32, a.dim)
	for i, word := range words {
		row, from := matrix[i*a.dim:][:a.dim], a
		if i >= len(a.index) {
			from = b
		}
		from.Vector(row, word)
		if _, shared := b.Index(word); shared && i < len(a.index) {
			b.Vector(other, word)
			for j, v := range other {
				row[j] = row[j]/2 + v/2
			}
		}
		if slices.ContainsFunc(row, func(v float32) bool { return !nn.Finite(v) }) {
			return nil, fmt.Errorf("the vector of %q is damaged: some of its values are not finite numbers", word)
		}
	}
	return New(slices.Clip(words), a.dim, matrix)
}
