package adapt

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// drawn returns true classes in the given numbers, and the logits of a calibrated
// model with equal priors, plus a bias.
func drawn(counts []int, bias []float32) (gold []int, logits [][]float32) {
	r := rand.New(rand.NewPCG(1, 2))
	for class, n := range counts {
		for range n {
			row := slices.Clone(bias)
			for j := range row {
				row[j] += 1.5 * float32(r.NormFloat64())
			}
			row[class] += 2.25
			gold, logits = append(gold, class), append(logits, row)
		}
	}
	return gold, logits
}

func right(gold, given []int) (share float64) {
	for i, class := range gold {
		if given[i] == class {
			share += 1 / float64(len(gold))
		}
	}
	return share
}

func TestShiftDrawsBackOnlyNeutral(t *testing.T) {
	none := make([]float32, 3)
	gold, logits := drawn([]int{2000, 2000, 2000}, []float32{0, 2, 0})
	if before, after := right(gold, Choices(logits, none)), right(gold, Choices(logits, Shift(logits, 1))); after <= before {
		t.Errorf("the accuracy goes from %v to %v", before, after)
	}
	if _, logits = drawn([]int{4000, 500, 500}, none); !slices.Equal(Shift(logits, 1), none) || !slices.Equal(Shift(logits, -1), none) {
		t.Error("a corpus that is mostly negative moves the thresholds")
	}
}

func TestMatchGivesTheSamplesShares(t *testing.T) {
	counts := []int{300, 2400, 300}
	gold, logits := drawn(counts, []float32{2, -1, 0})
	given := Choices(logits, Match(logits, gold))
	for class, n := range counts {
		if share := right(slices.Repeat([]int{class}, len(gold)), given); math.Abs(share-float64(n)/3000) > 0.01 {
			t.Errorf("class %d gets %v", class, share)
		}
	}
}
