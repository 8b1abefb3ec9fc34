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

func alike(weights []float64) bool {
	return len(weights) == 0 || slices.Min(weights) == slices.Max(weights)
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

// A tally adds up the weights of some rows, and of those with the right answer.
type tally struct{ right, sum, squares float64 }

func (t *tally) add(weight float64, right bool) {
	if t.sum, t.squares = t.sum+weight, t.squares+weight*weight; right {
		t.right += weight
	}
}

// interval is Wilson's for the share of right answers. The rows count as Kish's
// effective number.
func (t *tally) interval() Interval {
	if t.sum == 0 {
		return Interval{undefined, undefined}
	}
	return Proportion(t.right/t.sum, t.sum*t.sum/t.squares, z95)
}

// interval is that of the share of right answers among some rows.
func (w weighted) interval(predicted []int, among func(gold, predicted int) bool) Interval {
	var t tally
	for i, weight := range w.weights {
		if among(w.gold[i], predicted[i]) {
			t.add(weight, w.gold[i] == predicted[i])
		}
	}
	return t.interval()
}

// EvaluateWeighted is Evaluate for a sample with a positive weight for each
// row, or nil. The confusion table and the counts of rows are not weighted.
func EvaluateWeighted(labels []string, gold, predicted []int, confidence, weights []float64) Report {
	r := Evaluate(labels, gold, predicted, confidence)
	if alike(weights) {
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
