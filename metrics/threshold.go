package metrics

import (
	"math"
	"slices"
)

// A Threshold scores the rows that are answered with at least some confidence.
type Threshold struct {
	MinConfidence    float64  `json:"min_confidence"`
	Rows             int      `json:"rows"`
	Coverage         Score    `json:"coverage"` // their share of all rows
	Accuracy         Score    `json:"accuracy"`
	AccuracyInterval Interval `json:"accuracy_interval"`
}

// Reaches reports whether a confidence is at least a threshold. It rounds to
// the six decimals of a scored file, so that a file and its model agree.
func Reaches(confidence, threshold float64) bool {
	return math.RoundToEven(confidence*1e6)/1e6 >= threshold
}

// Thresholds returns what each of the given thresholds would give, from whether
// each row's answer is right and the probability that it was given. weights are
// as in EvaluateWeighted.
func Thresholds(right []bool, confidence, weights []float64, thresholds ...float64) []Threshold {
	if alike(weights) {
		weights = slices.Repeat([]float64{1}, len(right))
	}
	var all []Threshold
	for _, threshold := range thresholds {
		var decided tally
		rows, total := 0, 0.0
		for i, p := range confidence {
			if total += weights[i]; Reaches(p, threshold) {
				decided.add(weights[i], right[i])
				rows++
			}
		}
		t := Threshold{threshold, rows, 0, undefined, decided.interval()}
		if rows > 0 {
			t.Coverage, t.Accuracy = Score(decided.sum/total), Score(decided.right/decided.sum)
		}
		all = append(all, t)
	}
	return all
}
