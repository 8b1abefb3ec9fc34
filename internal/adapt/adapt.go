// Package adapt fits a model's answers to a new kind of text, with no labels.
package adapt

import (
	"math"
	"slices"

	"github.com/sentiglot/sentiglot/internal/nn"
)

// Shift returns what to add to calibrated logits, given those of the target's texts.
// Neutral is that class's place, or -1.
//
// A model drifts to neutral where it knows the language poorly, so a share of it that
// is well above an even one is drawn back. Any stronger rule loses as much on corpora
// whose classes are truly unequal as it gains on the others.
func Shift(logits [][]float32, neutral int) []float32 {
	const usual = 1.25 // times an even share
	shift := make([]float32, len(logits[0]))
	if neutral >= 0 {
		shift[neutral] = min(0, usual/float32(len(shift))-shares(logits, shift, 1)[neutral])
	}
	return shift
}

// Match returns the shift under which the texts get each class about as often as a
// sample of true classes does.
func Match(logits [][]float32, sample []int) []float32 {
	const rounds, step, nearlyHard = 40, 0.3, 0.2
	shift := make([]float32, len(logits[0]))
	counts := slices.Repeat([]float64{1}, len(shift))
	for _, class := range sample {
		counts[class]++
	}
	for range rounds {
		for class, share := range shares(logits, shift, nearlyHard) {
			shift[class] += step * float32(math.Log(counts[class]/float64(len(sample)+len(shift))/float64(max(share, 1e-3))))
		}
	}
	return shift
}

// shares returns the mean probability of each class, after a shift and at a temperature.
func shares(logits [][]float32, shift []float32, temperature float32) []float32 {
	mean, p := make([]float32, len(shift)), make([]float32, len(shift))
	for _, row := range logits {
		for class, x := range row {
			p[class] = x + shift[class]
		}
		nn.Softmax(p, p, temperature)
		for class, x := range p {
			mean[class] += x / float32(len(logits))
		}
	}
	return mean
}

// Choices returns the likeliest class of each row of logits, after a shift.
func Choices(logits [][]float32, shift []float32) []int {
	choices, sums := make([]int, len(logits)), make([]float32, len(shift))
	for i, row := range logits {
		for class, x := range row {
			sums[class] = x + shift[class]
		}
		choices[i] = slices.Index(sums, slices.Max(sums))
	}
	return choices
}
