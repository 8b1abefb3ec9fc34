package shares

import (
	"math"

	"github.com/sentiglot/sentiglot/internal/dates"
)

// A set with few labels is estimated by a small-area model (Fay and Herriot
// 1979) of it and its siblings, the like parts of a wider set:
//
//	share = the parent's share + a + b × (its model's share − the parent's) + u
//
// A model understates real differences, so b is mostly above 1. u is each
// sibling's own error, with a deviation τ that few labels say little about, so
// the estimate averages over every τ. The priors:
const (
	slopeMean, slopeDeviation = 1.5, 1.5 // of b
	errorScale                = 0.12     // of τ, which is half-normal
	errorSteps, errorStep     = 40, 0.01
)

// estimateAll corrects every set: by its own labels if it has enough.
func (s *study) estimateAll() {
	for _, set := range s.sets {
		if len(set.labelled) >= OwnLabels || set.place == everywhere {
			set.useOwnLabels()
		}
	}
	type family struct {
		parent         *set
		grouped, timed bool
	}
	families := map[family][]*set{}
	for _, set := range s.sets[1:] {
		f := family{s.at[everywhere], set.groupID != allGroups, set.start != dates.None}
		if group := s.at[place{set.groupID, dates.None}]; f.timed && len(group.labelled) >= OwnLabels {
			f.parent = group
		}
		families[f] = append(families[f], set)
	}
	for f, siblings := range families {
		borrow(f.parent, siblings)
	}
}

// An area is what one sibling shows of one class.
type area struct {
	x     float64 // its model's share, less the parent's
	y     float64 // its own labels' estimate, less the prior mean
	noise float64 // the variance of y; infinite with no labels
}

func borrow(parent *set, siblings []*set) {
	fits, estimates := make([]fit, len(siblings)), make([][]float64, len(siblings))
	variances := make([][]float64, len(siblings))
	for i, set := range siblings {
		if set.labelled != nil {
			fits[i] = set.powered(parent.fit.trust)
		}
	}
	for k := range parent.mean {
		// The scatter within siblings, with the parent's as ten labels more.
		scatter, freedom := 10*max(parent.fit.scatter[k], 2/parent.fit.effective), 10.0
		for _, f := range fits {
			if f.scatter != nil {
				scatter, freedom = scatter+f.scatter[k]*f.effective, freedom+f.effective-1
			}
		}
		areas := make([]area, len(siblings))
		prior := func(a area) float64 { return parent.fit.estimate[k] + slopeMean*a.x }
		for i, set := range siblings {
			if areas[i] = (area{x: set.mean[k] - parent.mean[k], noise: math.Inf(1)}); set.labelled != nil {
				areas[i].y, areas[i].noise = fits[i].estimate[k]-prior(areas[i]), scatter/freedom/fits[i].effective
			}
		}
		// a has a loose prior, because the parent's estimate comes from the same labels.
		means, spreads := posterior(areas, 9*parent.fit.variance[k])
		for i, set := range siblings {
			estimates[i] = append(estimates[i], prior(areas[i])+means[i])
			variances[i] = append(variances[i], spreads[i]+slopeMean*slopeMean*set.variance[k])
		}
	}
	for i, set := range siblings {
		if set.shares != nil {
			continue
		}
		set.borrowed = true
		for k, estimate := range asShares(estimates[i]) {
			half := z95 * math.Sqrt(variances[i][k])
			set.shares = append(set.shares, Share{estimate, max(estimate-half, 0), min(estimate+half, 1), set.mean[k]})
		}
	}
}

// posterior returns the mean and variance of each area's a + b x + u, where b
// now has a prior mean of 0.
func posterior(areas []area, interceptVariance float64) (means, variances []float64) {
	means, variances = make([]float64, len(areas)), make([]float64, len(areas))
	var lines [errorSteps]line
	var total float64
	best := math.Inf(-1)
	for step := range lines {
		lines[step] = fitLine(areas, interceptVariance, (float64(step)+0.5)*errorStep)
		best = max(best, lines[step].logChance)
	}
	for _, l := range lines {
		total += math.Exp(l.logChance - best)
	}
	for _, l := range lines {
		chance := math.Exp(l.logChance-best) / total
		for i, a := range areas {
			own := l.tau2 / (l.tau2 + a.noise)
			mean := own*a.y + (1-own)*(l.a+l.b*a.x)
			variance := (1-own)*l.tau2 + (1-own)*(1-own)*(l.aa+2*l.ab*a.x+l.bb*a.x*a.x)
			means[i], variances[i] = means[i]+chance*mean, variances[i]+chance*(variance+mean*mean)
		}
	}
	for i, mean := range means {
		variances[i] -= mean * mean
	}
	return means, variances
}

// A line is the posterior of a and b for one τ.
type line struct {
	tau2       float64
	a, b       float64
	aa, ab, bb float64 // their covariance
	logChance  float64 // of τ, but for a constant
}

func fitLine(areas []area, interceptVariance, tau float64) line {
	l := line{tau2: tau * tau}
	aa, bb := 1/interceptVariance, 1/(slopeDeviation*slopeDeviation)
	var ab, ay, by float64
	deviance := l.tau2 / (errorScale * errorScale)
	for _, a := range areas {
		if w := 1 / (l.tau2 + a.noise); w > 0 {
			aa, ab, bb, ay, by = aa+w, ab+w*a.x, bb+w*a.x*a.x, ay+w*a.y, by+w*a.x*a.y
			deviance += w*a.y*a.y - math.Log(w)
		}
	}
	determinant := aa*bb - ab*ab
	l.aa, l.ab, l.bb = bb/determinant, -ab/determinant, aa/determinant
	l.a, l.b = l.aa*ay+l.ab*by, l.ab*ay+l.bb*by
	l.logChance = -(deviance - l.a*ay - l.b*by + math.Log(determinant)) / 2
	return l
}
