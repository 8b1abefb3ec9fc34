package metrics

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestAWeightCountsAsThatManyRows(t *testing.T) {
	labels, rng := []string{"negative", "neutral", "positive"}, rand.New(rand.NewPCG(1, 1))
	var once, many [3][]int // the true classes, and two sets of answers
	var weights, confidence, manyConfidence []float64
	for range 200 {
		weight, p := 1+rng.IntN(9), rng.Float64()
		weights, confidence = append(weights, float64(weight)), append(confidence, p)
		row := [3]int{weight % 3, min(weight%3, rng.IntN(5)), rng.IntN(3)}
		for i, class := range row {
			once[i] = append(once[i], class)
			for range weight {
				many[i] = append(many[i], class)
			}
		}
		for range weight {
			manyConfidence = append(manyConfidence, p)
		}
	}
	got, want := EvaluateWeighted(labels, once[0], once[1], confidence, weights), Evaluate(labels, many[0], many[1], manyConfidence)
	gotGap, wantGap := Compare(labels, once[0], once[1], once[2], weights), Compare(labels, many[0], many[1], many[2], nil)
	pairs := [][2]Score{{got.CalibrationError, want.CalibrationError}, {got.Classes[1].F1, want.Classes[1].F1}, {got.Majority.Accuracy, want.Majority.Accuracy}}
	for i := range got.List() {
		pairs = append(pairs, [2]Score{*got.List()[i], *want.List()[i]}, [2]Score{*gotGap.Difference.List()[i], *wantGap.Difference.List()[i]})
	}
	for i, pair := range pairs {
		if !(math.Abs(float64(pair[0]-pair[1])) < 1e-3) {
			t.Errorf("score %d: got %f, want %f", i, pair[0], pair[1])
		}
	}
	// But it is no surer than one row.
	for i, interval := range got.Intervals.List() {
		if wide := want.Intervals.List()[i]; interval.High-interval.Low < 2*(wide.High-wide.Low) || got.Rows != 200 {
			t.Errorf("interval %d: got %v, against %v", i, *interval, *wide)
		}
	}
}
