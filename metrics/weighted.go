package metrics

import (
	"math"
	"math/rand/v2"
	"slices"
)

// A weighted sample is one whose rows stand for unequal parts of a population.
type weighted struct {
	scale
	gold    []int
	counts  []int // the weights as whole numbers, which leaves every ratio as it was
	weights []float64
}

func newWeighted(labels []string, gold []int, weights []float64) weighted {
	w, most := weighted{scale: newScale(labels), gold: gold, weights: weights}, slices.Max(weights)
	for _, weight := range weights {
		w.counts = append(w.counts, int(math.Ceil(weight/most*1e6)))
	}
	return w
}

func (w weighted) pairs(predicted, counts []int) []pair {
	table := newConfusion(w.size)
	for i, g := range w.gold {
		table[g][predicted[i]] += counts[i]
	}
	return table.pairs()
}

func (w weighted) resample(rng *rand.Rand) []int {
	counts := slices.Clone(w.counts)
	for i := range counts {
		counts[i] *= poisson(rng, 1)
	}
	return counts
}

// interval is Wilson's for the share of right answers among some rows, which
// count as Kish's effective number.
func (w weighted) interval(predicted []int, among func(gold, predicted int) bool) Interval {
	var right, sum, squares float64
	for i, weight := range w.weights {
		if among(w.gold[i], predicted[i]) {
			if sum, squares = sum+weight, squares+weight*weight; w.gold[i] == predicted[i] {
				right += weight
			}
		}
	}
	if sum == 0 {
		return Interval{undefined, undefined}
	}
	return Proportion(right/sum, sum*sum/squares, z95)
}

// EvaluateWeighted is Evaluate for a sample with a positive weight for each
// row, or nil. The confusion table and the counts of rows are not weighted.
func EvaluateWeighted(labels []string, gold, predicted []int, confidence, weights []float64) Report {
	r := Evaluate(labels, gold, predicted, confidence)
	if len(weights) == 0 || slices.Min(weights) == slices.Max(weights) {
		return r
	}
	w := newWeighted(labels, gold, weights)
	pairs := w.pairs(predicted, w.counts)
	m := w.margins(pairs)
	r.Measures, r.Majority = w.measure(pairs), w.majority(labels, m)
	r.Intervals = bootstrap(func(rng *rand.Rand) Measures[Score] { return w.measure(w.pairs(predicted, w.resample(rng))) })
	r.Intervals.Accuracy = w.interval(predicted, func(int, int) bool { return true })
	r.CalibrationError = calibrationError(gold, predicted, confidence, weights)
	for c := range r.Classes {
		class := &r.Classes[c]
		class.Precision, class.Recall, class.F1 = ratio(m.correct[c], m.predicted[c]), ratio(m.correct[c], m.gold[c]), m.f1(c)
		class.PrecisionInterval = w.interval(predicted, func(_, p int) bool { return p == c })
		class.RecallInterval = w.interval(predicted, func(g, _ int) bool { return g == c })
		class.F1Interval = f1Interval(w.interval(predicted, func(g, p int) bool { return g == c || p == c }))
	}
	return r
}

// CompareWeighted is Compare for a sample with a positive weight for each row,
// or nil. McNemar's test is not weighted.
func CompareWeighted(labels []string, gold, first, second []int, weights []float64) Comparison {
	c := Compare(labels, gold, first, second)
	if len(weights) == 0 || slices.Min(weights) == slices.Max(weights) {
		return c
	}
	w := newWeighted(labels, gold, weights)
	c.Difference = w.difference(w.pairs(first, w.counts), w.pairs(second, w.counts))
	c.Intervals = bootstrap(func(rng *rand.Rand) Measures[Score] {
		counts := w.resample(rng)
		return w.difference(w.pairs(first, counts), w.pairs(second, counts))
	})
	return c
}
