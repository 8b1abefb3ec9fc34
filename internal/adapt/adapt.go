// Package adapt fits a model's answers to a new kind of text, with no labels.
package adapt

import (
	"slices"

	"github.com/sentiglot/sentiglot/internal/nn"
)

// Shift returns what to add to calibrated logits, given those of the target's texts.
// Neutral is that class's place, or -1.
func Shift(logits [][]float32, neutral int) []float32 {
	classes := len(logits[0])
	shares, p := make([]float32, classes), make([]float32, classes)
	for _, row := range logits {
		nn.Softmax(p, row, 1)
		for class, x := range p {
			shares[class] += x / float32(len(logits))
		}
	}
	shift := make([]float32, classes)
	for class, share := range shares {
		if class != neutral {
			shift[class] = 2 * max(0, share-1/float32(classes))
		}
	}
	return shift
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
