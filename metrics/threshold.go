package metrics

import "math"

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
// each row's answer is right and the probability that it was given.
func Thresholds(right []bool, confidence []float64, thresholds ...float64) []Threshold {
	var all []Threshold
	for _, threshold := range thresholds {
		rows, correct := 0, 0
		for i, p := range confidence {
			if Reaches(p, threshold) {
				if rows++; right[i] {
					correct++
				}
			}
		}
		t := Threshold{threshold, rows, ratio(rows, len(right)), undefined, wilson(correct, rows)}
		if rows > 0 {
			t.Accuracy = ratio(correct, rows)
		}
		all = append(all, t)
	}
	return all
}
