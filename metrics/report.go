package metrics

import (
	"math"
	"slices"
)

// A Report scores one classifier on one set of rows.
type Report struct {
	Rows int `json:"rows"`
	Measures[Score]
	Intervals Measures[Interval] `json:"intervals"`
	// CalibrationError is the mean gap between confidence and accuracy, over
	// 15 bins of equal width.
	CalibrationError Score    `json:"calibration_error"`
	Majority         Baseline `json:"majority"`
	Classes          []Class  `json:"classes"`
	// Confusion counts rows by true class, then predicted class.
	Confusion [][]int `json:"confusion"`
}

// A Baseline scores always answering with the commonest true label.
type Baseline struct {
	Label string `json:"label"`
	Measures[Score]
}

// A Class holds the scores of one label.
type Class struct {
	Label             string   `json:"label"`
	Rows              int      `json:"rows"` // of which it is the true label
	Precision         Score    `json:"precision"`
	Recall            Score    `json:"recall"`
	F1                Score    `json:"f1"`
	PrecisionInterval Interval `json:"precision_interval"`
	RecallInterval    Interval `json:"recall_interval"`
	F1Interval        Interval `json:"f1_interval"`
}

// Evaluate scores predicted against gold, which hold an index into labels for
// each row. confidence holds the probability given to each prediction, or is
// nil if there are none.
func Evaluate(labels []string, gold, predicted []int, confidence []float64) Report {
	s, table := newScale(labels), newConfusion(len(labels))
	for i, g := range gold {
		table[g][predicted[i]]++
	}
	pairs := table.pairs()
	m := s.margins(pairs)
	r := Report{
		Rows:             m.rows,
		Measures:         s.measure(pairs),
		Intervals:        s.intervals(pairs),
		CalibrationError: calibrationError(gold, predicted, confidence, nil),
		Majority:         s.majority(labels, m),
		Confusion:        table,
	}
	for c, name := range labels {
		r.Classes = append(r.Classes, Class{
			Label:             name,
			Rows:              m.gold[c],
			Precision:         ratio(m.correct[c], m.predicted[c]),
			Recall:            ratio(m.correct[c], m.gold[c]),
			F1:                m.f1(c),
			PrecisionInterval: wilson(m.correct[c], m.predicted[c]),
			RecallInterval:    wilson(m.correct[c], m.gold[c]),
			F1Interval:        f1Interval(wilson(m.correct[c], m.gold[c]+m.predicted[c]-m.correct[c])),
		})
	}
	return r
}

func (s scale) majority(labels []string, m margins) (b Baseline) {
	var constant []pair
	for c := range labels {
		commonest := slices.Index(m.gold, slices.Max(m.gold))
		b.Label, constant = labels[commonest], append(constant, pair{c, commonest, m.gold[c]})
	}
	b.Measures = s.measure(constant)
	return b
}

func calibrationError(gold, predicted []int, confidence, weights []float64) Score {
	if len(confidence) == 0 {
		return undefined
	}
	const bins = 15
	var gaps [bins]float64
	total := 0.0
	for i, p := range confidence {
		weight := 1.0
		if weights != nil {
			weight = weights[i]
		}
		bin := min(max(int(p*bins), 0), bins-1)
		gaps[bin], total = gaps[bin]+weight*p, total+weight
		if gold[i] == predicted[i] {
			gaps[bin] -= weight
		}
	}
	sum := 0.0
	for _, gap := range gaps {
		sum += math.Abs(gap)
	}
	return Score(sum / total)
}
