package nn

import (
	"math"
	"slices"
)

// Softmax sets dst, which may be logits, to the probabilities at a temperature.
// It returns the logarithm of the sum that it divided by.
func Softmax(dst, logits []float32, temperature float32) float32 {
	peak, sum := slices.Max(logits), 0.0
	for i, x := range logits {
		e := math.Exp(float64((x - peak) / temperature))
		dst[i], sum = float32(e), sum+e
	}
	for i := range logits {
		dst[i] /= float32(sum)
	}
	return peak/temperature + float32(math.Log(sum))
}
