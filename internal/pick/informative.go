package pick

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/scoring"
	"github.com/sentiglot/sentiglot/table"
)

// Pool is how many random candidates Informative wants for each row that it
// keeps. From millions it would choose the strangest, not the most useful.
const Pool = 10

// round bounds the rows chosen from one part of the pool, which keeps the time linear.
const round = 500

// A Model says how sure it is of a text, and where the text lies.
type Model interface {
	scoring.Classifier
	scoring.Embedder
}

// Informative returns the n candidates whose labels would teach most, in random order.
func Informative(ctx context.Context, model Model, candidates []table.Picked, n int, progress func(int, float64)) (chosen []table.Picked, err error) {
	if len(candidates) <= n {
		return candidates, nil
	}
	rounds := (n + round - 1) / round
	for r := range rounds {
		from, to := r*len(candidates)/rounds, (r+1)*len(candidates)/rounds
		var doubts []float32
		var vectors [][]float32
		for done := from; done < to; done += round {
			var texts []string
			for _, row := range candidates[done:min(done+round, to)] {
				texts = append(texts, row.Text.Get(row.Row))
			}
			results, err := model.Predict(ctx, texts)
			if err != nil {
				return nil, err
			}
			embedded, err := model.Embed(ctx, texts)
			if err != nil {
				return nil, err
			}
			for _, result := range results {
				doubts = append(doubts, doubt(result.Probabilities))
			}
			vectors = append(vectors, embedded...)
			progress(done+len(texts), float64(done+len(texts))/float64(len(candidates)))
		}
		for _, i := range design(vectors, doubts, (r+1)*n/rounds-len(chosen)) {
			chosen = append(chosen, candidates[from+i])
		}
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(chosen), func(i, j int) { chosen[i], chosen[j] = chosen[j], chosen[i] })
	return chosen, nil
}

// doubt is the variance of a label drawn with these probabilities, and so what
// the true label can tell a logistic model.
func doubt(probabilities []float32) float32 {
	sum := float32(1)
	for _, p := range probabilities {
		sum -= p * p
	}
	return max(sum, 1e-4)
}

// design chooses n rows by greedy Bayesian experimental design. It supposes a
// linear model on the vectors, and takes at each step the row whose label would
// most reduce the variance of that model's answers over all rows, each weighted
// by its doubt. Such a row is uncertain, like many others, and unlike those
// already taken. It changes its arguments.
func design(z [][]float32, doubts []float32, n int) (chosen []int) {
	path, width := kernel.Paths()[0], len(z[0])
	standardise(path, z, doubts)
	// With Σ the covariance of the model's weights, at first the identity, and C
	// that of the rows: s[i] = Σ z[i], and t[i] = C s[i].
	c, s, t := matrix(width, width), matrix(len(z), width), matrix(len(z), width)
	for i, row := range z {
		for j, x := range row {
			path.AddScaled(c[j], row, x*doubts[i]/float32(len(z)))
		}
	}
	for i, row := range z {
		copy(s[i], row)
		for j := range c {
			t[i][j] = path.Dot(c[j], row)
		}
	}
	taken := make([]bool, len(z))
	for len(chosen) < min(n, len(z)) {
		best, most, variance := -1, float32(0), float32(0)
		for i := range z {
			if v := path.Dot(s[i], z[i]) + 1/doubts[i]; !taken[i] {
				if gain := path.Dot(s[i], t[i]) / v; best < 0 || gain > most {
					best, most, variance = i, gain, v
				}
			}
		}
		taken[best], chosen = true, append(chosen, best)
		for i := range z {
			if !taken[i] {
				step := -path.Dot(z[i], s[best]) / variance
				path.AddScaled(s[i], s[best], step)
				path.AddScaled(t[i], t[best], step)
			}
		}
	}
	return chosen
}

// standardise centres the vectors, and scales them to a mean square length of 1
// and the doubts to a mean of 1.
func standardise(path *kernel.Path, z [][]float32, doubts []float32) {
	rows, mean := float32(len(z)), make([]float32, len(z[0]))
	var meanDoubt, squares float32
	for i, row := range z {
		path.AddScaled(mean, row, 1/rows)
		meanDoubt += doubts[i] / rows
	}
	for _, row := range z {
		path.AddScaled(row, mean, -1)
		squares += path.Dot(row, row) / rows
	}
	scale := float32(1 / math.Sqrt(float64(squares)+1e-12))
	for i, row := range z {
		for j := range row {
			row[j] *= scale
		}
		doubts[i] /= meanDoubt
	}
}

func matrix(rows, cols int) [][]float32 {
	m := make([][]float32, rows)
	for i := range m {
		m[i] = make([]float32, cols)
	}
	return m
}
