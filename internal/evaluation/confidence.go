package evaluation

import (
	"math"
	"strings"

	"github.com/sentiglot/sentiglot/internal/scoring"
	"github.com/sentiglot/sentiglot/metrics"
)

// decide returns the highest of each row's probabilities, which are by class,
// or NaN if it has none. It fills in the predictions of undecided rows, and
// counts those.
func decide(predictions, classes []string, probabilities [][]string) (confidence []float64, undecided int) {
	for row, predicted := range predictions {
		best, likeliest := math.NaN(), ""
		for i, class := range classes {
			if p, err := scoring.ParseConfidence(probabilities[i][row]); err == nil && (likeliest == "" || p > best) {
				best, likeliest = p, class
			}
		}
		if confidence = append(confidence, best); likeliest != "" && strings.TrimSpace(predicted) == "" {
			predictions[row] = likeliest
			undecided++
		}
	}
	return confidence, undecided
}

// thresholds returns what predict's --min-confidence would give, or nil if any
// answer has no probability.
func thresholds(examples []example, weights []float64) []metrics.Threshold {
	var right []bool
	var confidence []float64
	for _, x := range examples {
		if math.IsNaN(x.plain.confidence) {
			return nil
		}
		right, confidence = append(right, x.plain.class == x.gold), append(confidence, x.plain.confidence)
	}
	return metrics.Thresholds(right, confidence, weights, 0, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
}
