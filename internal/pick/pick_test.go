package pick

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/sentiglot/sentiglot/internal/corpus"
	"github.com/sentiglot/sentiglot/internal/kernel"
)

func TestValidationWeightsAreOneOverTheChance(t *testing.T) {
	c := &corpus.Corpus{Number: make([]int32, 60), Group: slices.Concat(slices.Repeat([]int32{0}, 40), slices.Repeat([]int32{1}, 18), []int32{2, 2})}
	const seeds = 4000
	weights := make([]float64, c.Len())
	for seed := range uint64(seeds) {
		choices, strata, err := ForValidation(c, 21, seed)
		more, _, _ := ForValidation(c, 30, seed)
		var taken [3]int
		for _, choice := range choices {
			weights[choice.Index] += choice.Weight / seeds
			if taken[c.Group[choice.Index]]++; !slices.ContainsFunc(more, func(m Choice) bool { return m.Index == choice.Index }) {
				t.Fatal("a larger sample lacks a row of the smaller")
			}
		}
		if err != nil || strata != 3 || taken != [3]int{10, 9, 2} {
			t.Fatal(taken, strata, err)
		}
	}
	if slices.Min(weights) < 0.9 || slices.Max(weights) > 1.1 {
		t.Errorf("each row should count once on average: %.2f", weights)
	}
}

// The reference inverts the whole precision matrix for every candidate.
func TestDesignMinimisesTheVariance(t *testing.T) {
	const rows, width = 40, 11
	rng := rand.New(rand.NewPCG(1, 1))
	z, doubts := matrix(rows, width), make([]float32, rows)
	for i := range z {
		for j := range z[i] {
			z[i][j] = float32(rng.NormFloat64()) * float32(j+1)
		}
		doubts[i] = 0.05 + rng.Float32()
	}
	standardise(kernel.Paths()[0], z, doubts)
	vectors := make([]*mat.VecDense, rows)
	for i := range z {
		vectors[i] = mat.NewVecDense(width, nil)
		for j, x := range z[i] {
			vectors[i].SetVec(j, float64(x))
		}
	}
	variance := func(taken []int) (sum float64) {
		precision := mat.NewDense(width, width, nil)
		for j := range width {
			precision.Set(j, j, 1)
		}
		for _, i := range taken {
			precision.RankOne(precision, float64(doubts[i]), vectors[i], vectors[i])
		}
		if err := precision.Inverse(precision); err != nil {
			t.Fatal(err)
		}
		for i, v := range vectors {
			sum += float64(doubts[i]) * mat.Inner(v, precision, v)
		}
		return sum
	}
	var want []int
	for range 15 {
		best, least := 0, math.Inf(1)
		for i := range rows {
			if v := variance(append(want, i)); v < least && !slices.Contains(want, i) {
				best, least = i, v
			}
		}
		want = append(want, best)
	}
	if got := design(z, doubts, 15); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// A validation sample that favoured or shunned the rows that a model has learned would bias the shares.
func TestValidationMeetsTrainingOnlyByChance(t *testing.T) {
	const rows, n, seeds = 200, 20, 1000
	c := &corpus.Corpus{Number: make([]int32, rows), Group: make([]int32, rows)}
	for i := range uint64(rows) {
		c.Text = append(c.Text, i)
	}
	var shared float64
	for seed := range uint64(seeds) {
		training := AtRandom(c, n, seed, nil)
		validation, _, _ := ForValidation(c, n, seed)
		for _, choice := range validation {
			if slices.Contains(training, Choice{Index: choice.Index}) {
				shared += 1.0 / seeds
			}
		}
	}
	if math.Abs(shared-n*n/rows) > 0.2 {
		t.Errorf("they share %.2f rows on average, want %d", shared, n*n/rows)
	}
}
