package metrics

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
)

// A Comparison is a paired test between two classifiers on the same rows.
type Comparison struct {
	Difference Measures[Score]    `json:"difference"` // the first minus the second
	Intervals  Measures[Interval] `json:"intervals"`  // of the differences
	OnlyFirst  int                `json:"only_first"` // rows that only the first gets right
	OnlySecond int                `json:"only_second"`
	// PValue is McNemar's exact two-sided test of equal accuracy.
	PValue Score `json:"p_value"`
}

// Compare tests the predictions first against second. Each slice holds an
// index into labels for each row. weights are as in EvaluateWeighted, and
// McNemar's test is not weighted.
func Compare(labels []string, gold, first, second []int, weights []float64) Comparison {
	var c Comparison
	counts := map[[3]int]int{}
	for i, g := range gold {
		counts[[3]int{g, first[i], second[i]}]++
		if first[i] == g && second[i] != g {
			c.OnlyFirst++
		} else if first[i] != g && second[i] == g {
			c.OnlySecond++
		}
	}
	if c.PValue = signTest(c.OnlyFirst, c.OnlySecond); !alike(weights) {
		w := newWeighted(labels, gold, weights)
		difference := func(counts []int) Measures[Score] {
			return w.difference(w.pairs(first, counts), w.pairs(second, counts))
		}
		c.Difference, c.Intervals = difference(w.counts), bootstrap(func(rng *rand.Rand) Measures[Score] { return difference(w.resample(rng)) })
		return c
	}
	cells := slices.SortedFunc(maps.Keys(counts), func(a, b [3]int) int { return slices.Compare(a[:], b[:]) })
	s, a, b := newScale(labels), make([]pair, len(cells)), make([]pair, len(cells))
	difference := func(draw func(count int) int) Measures[Score] {
		for i, cell := range cells {
			n := draw(counts[cell])
			a[i], b[i] = pair{cell[0], cell[1], n}, pair{cell[0], cell[2], n}
		}
		return s.difference(a, b)
	}
	c.Difference = difference(func(count int) int { return count })
	c.Intervals = bootstrap(func(rng *rand.Rand) Measures[Score] {
		return difference(func(count int) int { return poisson(rng, count) })
	})
	return c
}

func (s scale) difference(a, b []pair) Measures[Score] {
	out, other := s.measure(a), s.measure(b)
	subtrahends := other.List()
	for i, field := range out.List() {
		*field -= *subtrahends[i]
	}
	return out
}

// signTest is the chance of a split at least as uneven from a fair coin.
func signTest(heads, tails int) Score {
	logFactorial := func(n int) float64 {
		x, _ := math.Lgamma(float64(n + 1))
		return x
	}
	n, tail := heads+tails, 0.0
	for k := range min(heads, tails) + 1 {
		tail += math.Exp(logFactorial(n) - logFactorial(k) - logFactorial(n-k) - float64(n)*math.Ln2)
	}
	return Score(min(2*tail, 1))
}
