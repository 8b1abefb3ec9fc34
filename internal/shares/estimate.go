package shares

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/sentiglot/sentiglot/metrics"
)

// z95 is the normal quantile of a 95% interval.
const z95 = 1.96

// trustModel takes the model's probabilities for the truth.
func (s *set) trustModel() {
	for k, mean := range s.mean {
		s.shares = append(s.shares, s.share(k, mean, s.variance[k], student(s.freedom())))
	}
}

// freedom is the degrees of freedom of s.variance.
func (s *set) freedom() float64 {
	if s.clusters == 1 { // with one author, rows are the units
		return float64(s.rows - 1)
	}
	return float64(s.clusters - 1)
}

// student returns the quantile of a 95% interval: infinite with no degree of freedom.
func student(freedom float64) float64 {
	if freedom < 1 {
		return math.Inf(1)
	} else if freedom >= 15 { // Fisher's series is good to three places, and a thousand times as fast
		return z95 + 2.372/freedom + 2.823/(freedom*freedom)
	}
	return distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(0.975)
}

// share gives an estimate Wilson's interval, for the number of plain labels
// that would be as precise (Korn and Graubard 1998). With hundreds of labels
// that is the normal interval; with tens, or near 0 and 1, it covers better.
func (s *set) share(class int, estimate, variance, quantile float64) Share {
	share := Share{Estimate: min(max(estimate, 0), 1), High: 1, Uncorrected: s.mean[class]}
	if math.IsInf(quantile, 1) {
		return share
	}
	n := float64(s.rows)
	if deviation := min(math.Sqrt(variance), 0.5); deviation > 1e-6 {
		p := min(max(share.Estimate, deviation), 1-deviation)
		n = p * (1 - p) / variance
	}
	interval := metrics.Proportion(share.Estimate, n, quantile)
	share.Low, share.High = min(float64(interval.Low), share.Estimate), max(float64(interval.High), share.Estimate)
	return share
}

// A fit is a prediction-powered estimate from one set's own labels.
type fit struct {
	trust     float64   // λ: 0 uses the labels alone, and 1 the model's every difference
	effective float64   // Kish's number of labels
	estimate  []float64 // may lie outside 0 to 1
	variance  []float64
	scatter   []float64 // the variance of one label's error
	freedom   float64
}

// sampleMeans returns the weighted means of the labels and the probabilities,
// the sum of the weights, and the effective number of labels.
func (s *set) sampleMeans() (truth, model []float64, total, effective float64) {
	truth, model = make([]float64, len(s.mean)), make([]float64, len(s.mean))
	var squares float64
	for _, l := range s.labelled {
		total, squares = total+l.weight, squares+l.weight*l.weight
	}
	for _, l := range s.labelled {
		truth[l.class] += l.weight / total
		for k, p := range l.probabilities {
			model[k] += l.weight / total * float64(p)
		}
	}
	return truth, model, total, total * total / squares
}

// bestTrust returns the λ with the least variance summed over the classes, as
// in PPI++ (Angelopoulos, Duchi and Zrnic 2023). One λ for all of them keeps the
// shares' sum at 1.
func (s *set) bestTrust() float64 {
	_, model, total, _ := s.sampleMeans()
	var covariance, spread, outside float64
	for _, l := range s.labelled {
		covariance += l.weight / total * (l.probability(l.class) - model[l.class])
		if l.row < 0 {
			outside++
		}
	}
	for _, variance := range s.spread {
		spread += variance
	}
	// PPI++ holds λ to 1 on the rows with no label, which is a little more on all rows.
	rows, inside := float64(s.rows), float64(len(s.labelled))-outside
	return min(max(covariance/(spread+1e-12)/(1+outside/rows), 0), rows/max(rows-inside, rows/2))
}

// powered returns the labels' mean, plus trust times what the model says that
// the whole set has more of than its labelled rows.
func (s *set) powered(trust float64) fit {
	truth, model, total, effective := s.sampleMeans()
	f := fit{trust: trust, effective: effective}
	for k := range truth {
		var squares, scatter, clusters float64
		byAuthor := map[int32]float64{}
		var authors []int32 // a map's order would change the last digit from run to run
		for _, l := range s.labelled {
			e := -truth[k] - trust*(l.probability(k)-model[k])
			if l.class == k {
				e++
			}
			part := l.weight / total * e
			if scatter += part * e; l.author == 0 || s.clusters == 1 {
				squares, clusters = squares+part*part, clusters+1
				continue
			}
			if _, ok := byAuthor[l.author]; !ok {
				authors, clusters = append(authors, l.author), clusters+1
			}
			byAuthor[l.author] += part
		}
		for _, author := range authors {
			squares += byAuthor[author] * byAuthor[author]
		}
		// The mean and λ each cost a degree of freedom. And a sample that shows no
		// error is taken to be as unsure as one that shows one.
		n := min(clusters, effective)
		f.freedom = n - 2
		squares = max(squares*n/max(f.freedom, 1), 1/(effective*effective))
		f.estimate = append(f.estimate, truth[k]+trust*(s.mean[k]-model[k]))
		f.variance, f.scatter = append(f.variance, squares+trust*trust*s.variance[k]), append(f.scatter, scatter)
	}
	return f
}

// useOwnLabels corrects the set by its labels alone.
func (s *set) useOwnLabels() {
	s.fit = s.powered(s.bestTrust())
	// Wilson's interval suits so many plain labels as it is, and widens only for the freedom lost.
	quantile := z95 * student(s.fit.freedom) / student(float64(len(s.labelled)-1))
	for k, estimate := range asShares(s.fit.estimate) {
		s.shares = append(s.shares, s.share(k, estimate, s.fit.variance[k], quantile))
	}
}

// asShares raises negative estimates to 0, and scales all to a sum of 1.
func asShares(estimates []float64) []float64 {
	shares, sum := make([]float64, len(estimates)), 0.0
	for _, x := range estimates {
		sum += max(x, 0)
	}
	for k, x := range estimates {
		shares[k] = max(x, 0) / sum
	}
	return shares
}
