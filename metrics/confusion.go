// Package metrics scores classifiers and annotators as the sentiment
// literature does. Classes are indices into a list of labels; the measures
// that need an order apply when the labels spell negative, neutral and positive.
package metrics

import (
	"encoding/json"
	"math"
	"slices"

	"github.com/sentiglot/sentiglot/internal/label"
)

// A Score is the value of a measure. It is NaN, and null in JSON, where the
// measure is undefined.
type Score float64

var undefined = Score(math.NaN())

// Defined reports whether the score has a value.
func (s Score) Defined() bool { return !math.IsNaN(float64(s)) }

// MarshalJSON implements json.Marshaler.
func (s Score) MarshalJSON() ([]byte, error) {
	if !s.Defined() {
		return []byte("null"), nil
	}
	return json.Marshal(float64(s))
}

// Measures holds one value for each measure of a set of predictions.
type Measures[T any] struct {
	Accuracy    T `json:"accuracy"`
	MacroF1     T `json:"macro_f1"`     // over the classes that are true or predicted at least once
	WeightedF1  T `json:"weighted_f1"`  // by the number of true rows
	MacroRecall T `json:"macro_recall"` // over the same classes as MacroF1
	F1Bar       T `json:"f1_bar"`       // the mean F1 of negative and positive
	// Alpha is Krippendorff's: interval for polarities, otherwise nominal.
	Alpha        T `json:"alpha"`
	AlphaNominal T `json:"alpha_nominal"`
	AlphaOrdinal T `json:"alpha_ordinal"`
}

// List returns the measures in the order of their declaration.
func (m *Measures[T]) List() []*T {
	return []*T{&m.Accuracy, &m.MacroF1, &m.WeightedF1, &m.MacroRecall, &m.F1Bar, &m.Alpha, &m.AlphaNominal, &m.AlphaOrdinal}
}

// A pair counts the rows with one true and one predicted class.
type pair struct{ gold, predicted, count int }

// A scale is a list of classes, with their signs if they are polarities.
type scale struct {
	size  int
	signs []int
}

func newScale(labels []string) scale { return scale{len(labels), label.Signs(labels)} }

// margins holds the totals of a confusion table, per class.
type margins struct {
	gold, predicted, correct []int
	rows                     int
}

func (s scale) margins(pairs []pair) margins {
	m := margins{gold: make([]int, s.size), predicted: make([]int, s.size), correct: make([]int, s.size)}
	for _, p := range pairs {
		m.rows += p.count
		m.gold[p.gold] += p.count
		m.predicted[p.predicted] += p.count
		if p.gold == p.predicted {
			m.correct[p.gold] += p.count
		}
	}
	return m
}

func (m margins) f1(class int) Score {
	return ratio(2*m.correct[class], m.gold[class]+m.predicted[class])
}

// ratio is 0 for an empty whole, as in scikit-learn.
func ratio(part, whole int) Score {
	if whole == 0 {
		return 0
	}
	return Score(part) / Score(whole)
}

func (s scale) measure(pairs []pair) Measures[Score] {
	var out Measures[Score]
	m := s.margins(pairs)
	if m.rows == 0 {
		for _, field := range out.List() {
			*field = undefined
		}
		return out
	}
	var present Score
	for c := range s.size {
		if m.gold[c]+m.predicted[c] == 0 {
			continue
		}
		present++
		out.Accuracy += Score(m.correct[c])
		out.MacroF1 += m.f1(c)
		out.WeightedF1 += m.f1(c) * Score(m.gold[c])
		out.MacroRecall += ratio(m.correct[c], m.gold[c])
		if s.signs != nil && s.signs[c] != 0 {
			out.F1Bar += m.f1(c) / 2
		}
	}
	out.Accuracy /= Score(m.rows)
	out.WeightedF1 /= Score(m.rows)
	out.MacroF1 /= present
	out.MacroRecall /= present

	out.AlphaNominal = alpha(pairs, m, nil)
	if s.signs == nil {
		out.F1Bar, out.Alpha, out.AlphaOrdinal = undefined, out.AlphaNominal, undefined
		return out
	}
	// The ordinal distance between two classes is that between their mid-ranks.
	values, ranks := make([]float64, s.size), make([]float64, s.size)
	for c, sign := range s.signs {
		values[c] = float64(sign)
		for other, otherSign := range s.signs {
			if n := float64(m.gold[other] + m.predicted[other]); otherSign < sign {
				ranks[c] += n
			} else if otherSign == sign {
				ranks[c] += n / 2
			}
		}
	}
	out.Alpha, out.AlphaOrdinal = alpha(pairs, m, values), alpha(pairs, m, ranks)
	return out
}

// alpha is Krippendorff's, with each pair a unit of two values. Classes lie at
// the given positions on a line, or all equally far apart if there are none.
func alpha(pairs []pair, m margins, positions []float64) Score {
	distance := func(a, b int) float64 {
		switch {
		case a == b:
			return 0
		case positions == nil:
			return 1
		}
		return (positions[a] - positions[b]) * (positions[a] - positions[b])
	}
	var observed, expected float64
	for _, p := range pairs {
		observed += 2 * float64(p.count) * distance(p.gold, p.predicted)
	}
	for a := range m.gold {
		for b := range a {
			expected += 2 * float64(m.gold[a]+m.predicted[a]) * float64(m.gold[b]+m.predicted[b]) * distance(a, b)
		}
	}
	if expected == 0 {
		return undefined
	}
	return Score(1 - observed*float64(2*m.rows-1)/expected)
}

// A confusion table counts rows by true class, then predicted class.
type confusion [][]int

func newConfusion(size int) confusion {
	return slices.Collect(slices.Chunk(make([]int, size*size), max(size, 1)))
}

func (c confusion) pairs() []pair {
	var pairs []pair
	for gold, row := range c {
		for predicted, count := range row {
			if count > 0 {
				pairs = append(pairs, pair{gold, predicted, count})
			}
		}
	}
	return pairs
}
