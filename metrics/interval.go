package metrics

import (
	"math"
	"math/rand/v2"
	"slices"
)

// An Interval is a 95% confidence interval.
type Interval struct {
	Low  Score `json:"low"`
	High Score `json:"high"`
}

// z95 is the normal quantile of a 95% interval.
const z95 = 1.959963984540054

// Proportion returns Wilson's score interval for a share p of n rows, where n
// may be an effective number, and z is the quantile of the level wanted. Unlike
// the bootstrap it stays wide when a few rows are all right or all wrong.
func Proportion(p, n, z float64) Interval {
	centre := (p*n + z*z/2) / (n + z*z)
	half := z / (n + z*z) * math.Sqrt(n*p*(1-p)+z*z/4)
	return Interval{Score(max(centre-half, 0)), Score(min(centre+half, 1))}
}

func wilson(part, whole int) Interval {
	if whole == 0 {
		return Interval{undefined, undefined}
	}
	return Proportion(float64(part)/float64(whole), float64(whole), z95)
}

// f1Interval uses F1 = 2J/(1+J), given the interval of J: the proportion of
// correct rows among those that are true or predicted.
func f1Interval(j Interval) Interval {
	return Interval{2 * j.Low / (1 + j.Low), 2 * j.High / (1 + j.High)}
}

// bootstrap returns percentile intervals from 1,000 calls of resample. The
// seed is fixed, so the same data always gives the same intervals.
func bootstrap(resample func(*rand.Rand) Measures[Score]) Measures[Interval] {
	var out Measures[Interval]
	intervals := out.List()
	draws := make([][]Score, len(intervals))
	rng := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		m := resample(rng)
		for i, score := range m.List() {
			if score.Defined() {
				draws[i] = append(draws[i], *score)
			}
		}
	}
	for i, scores := range draws {
		*intervals[i] = Interval{undefined, undefined}
		if n := len(scores); n > 0 {
			slices.Sort(scores)
			*intervals[i] = Interval{scores[n/40], scores[n-1-n/40]}
		}
	}
	return out
}

// poisson draws a cell's count for a resample. Weighting every row by a
// Poisson draw stands in for drawing rows, and costs the same for any number.
func poisson(rng *rand.Rand, mean int) int {
	if m := float64(mean); mean > 50 {
		return max(0, int(math.Round(m+math.Sqrt(m)*rng.NormFloat64())))
	}
	n := 0
	for t := rng.ExpFloat64(); t < float64(mean); t += rng.ExpFloat64() {
		n++
	}
	return n
}

func (s scale) intervals(pairs []pair) Measures[Interval] {
	drawn := slices.Clone(pairs)
	out := bootstrap(func(rng *rand.Rand) Measures[Score] {
		for i, p := range pairs {
			drawn[i].count = poisson(rng, p.count)
		}
		return s.measure(drawn)
	})
	m, correct := s.margins(pairs), 0
	for _, n := range m.correct {
		correct += n
	}
	out.Accuracy = wilson(correct, m.rows)
	return out
}
