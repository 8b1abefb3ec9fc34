package align

import (
	"context"
	"math"
	"slices"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/search"
)

// The method of Artetxe, Labaka and Agirre (2018), in the order of their paper.

func (j *job) vecmap(ctx context.Context, pairs pairing) (err error) {
	if j.Method == VecmapUnsupervised {
		if pairs, err = j.guess(ctx); err != nil {
			return err
		}
	}
	if j.Method != Vecmap {
		if pairs, err = j.selfLearn(ctx, pairs); err != nil {
			return err
		}
	}
	return j.reweight(pairs)
}

// profileWords is the number of words of each side that the first dictionary comes from.
const profileWords = 4000

// guess pairs words whose similarities to the other words of their own language are spread alike.
func (j *job) guess(ctx context.Context) (pairing, error) {
	n := min(profileWords, j.x.Rows, j.z.Rows)
	x, err := j.profiles(first(j.x, n))
	if err != nil {
		return pairing{}, err
	}
	z, err := j.profiles(first(j.z, n))
	if err != nil {
		return pairing{}, err
	}
	best, _, err := j.CSLS(ctx, j.Left(search.Rows(x), kernel.F32), j.Right(search.Rows(z), kernel.F32), 1)
	return union(best), err
}

// profiles returns the square root of x·xᵀ, with each row sorted. A sorted row
// is smooth except at its ends, so stretches of it are summed, with a weight
// that keeps dot products as they were: 4,000 values become about 250.
func (e engine) profiles(x matrix) (matrix, error) {
	power, err := powers(e.scatter(x, upTo(x.Rows)))
	if err != nil {
		return matrix{}, err
	}
	cuts := []int{0}
	for at := 0; at < x.Rows; cuts = append(cuts, at) {
		at += max(1, min(at, x.Rows-at)/20)
	}
	factor, profiles := padded(x.Rows, x.Cols), padded(x.Rows, len(cuts)-1)
	e.transform(factor, x, narrow(power(-0.25)))
	e.Blocks(x.Rows, 256, func(lo, hi, _ int) {
		m, root := multiplier{Path: e.Path}, padded(hi-lo, x.Rows)
		m.timesTransposed(root, matrix{}, factor.RowRange(lo, hi), factor)
		for i := range root.Rows {
			row, profile := root.Row(i), profiles.Row(lo+i)
			slices.Sort(row)
			for k := range profile {
				for _, v := range row[cuts[k]:cuts[k+1]] {
					profile[k] += v
				}
				profile[k] /= float32(math.Sqrt(float64(cuts[k+1] - cuts[k])))
			}
		}
	})
	e.normalise(profiles)
	return profiles, nil
}

// union pairs each word of either side with its best match.
func union(best search.Both) (pairs pairing) {
	for i := range best.Forward.Len() {
		if m, ok := best.Forward.At(i, 0); ok {
			pairs.add(i, m.Index)
		}
	}
	for i := range best.Backward.Len() {
		if m, ok := best.Backward.At(i, 0); ok {
			pairs.add(m.Index, i)
		}
	}
	return pairs
}

// selfLearn takes turns at fitting a rotation to the dictionary and inducing a
// dictionary from the rotation. At first most candidates are overlooked at
// random, which shakes the search out of poor optima; fewer are whenever it stalls.
func (j *job) selfLearn(ctx context.Context, pairs pairing) (pairing, error) {
	// Rounding to bytes is far less noise than the overlooking, unless few dimensions share it.
	kind := kernel.Int8
	if j.x.Cols < 32 {
		kind = kernel.F32
	}
	x := first(j.x, j.Vocabulary)
	mapped, right := padded(x.Rows, x.Cols), j.Right(search.Rows(first(j.z, j.Vocabulary)), kind)
	nearest := search.Both{Forward: &search.Ranking{K: search.Neighbourhood}, Backward: &search.Ranking{K: search.Neighbourhood}}
	var plateau plateau
	for keep := 0.1; ; {
		j.report("rounds")
		w, err := j.roughRotation(j.moments(j.x, j.z, pairs))
		if err != nil {
			return pairs, err
		}
		j.transform(mapped, x, w)
		left := j.Left(search.Rows(mapped), kind)
		// Hubs change slowly, so those of the last round serve, and one sweep does the work of four.
		if nearest.Forward.Len() == 0 {
			if err := j.Sweep(ctx, left, right, nearest); err != nil {
				return pairs, err
			}
		}
		best := search.Both{
			Forward:  &search.Ranking{K: 1, Penalty: nearest.Backward.Hubness(), Drop: 1 - keep, Seed: j.random.Uint64()},
			Backward: &search.Ranking{K: 1, Penalty: nearest.Forward.Hubness(), Drop: 1 - keep, Seed: j.random.Uint64()},
		}
		if err := j.Sweep(ctx, left, right, nearest, best); err != nil {
			return pairs, err
		}
		pairs = union(best)
		plateau.add((meanBest(nearest.Forward) + meanBest(nearest.Backward)) / 2)
		stalled := plateau.long()
		if stalled || plateau.short() {
			if err := j.examine(ctx, w); err != nil {
				return pairs, err
			}
			stalled = stalled || j.evidence.Sound
		}
		if stalled && keep == 1 {
			return pairs, nil
		} else if stalled {
			keep = min(1, 2*keep)
			plateau.restart()
		}
	}
}

// A plateau watches the objective. The original's wait for progress is a wait for
// luck, and an alignment that is already sound needs only to settle.
type plateau struct {
	record, mark float64 // the best so far, to a fine and to a coarse step
	since, flat  int     // rounds since each
}

func (p *plateau) add(objective float64) {
	if p.since++; objective >= p.record+1e-6 {
		p.record, p.since = objective, 0
	}
	if p.flat++; objective >= p.mark+1e-4 {
		p.mark, p.flat = objective, 0
	}
}

func (p *plateau) long() bool  { return p.since >= 50 }
func (p *plateau) short() bool { return p.flat%25 == 4 }
func (p *plateau) restart()    { p.since, p.flat = 0, 0 }

func meanBest(r *search.Ranking) (mean float64) {
	for i := range r.Len() {
		m, _ := r.At(i, 0)
		mean += float64(m.Score)
	}
	return mean / float64(r.Len())
}

// reweight is the final mapping, which moves both spaces: it whitens each, turns
// them to their common axes, weights those by how well the sides agree on them,
// and undoes the whitening.
func (j *job) reweight(pairs pairing) error {
	powerX, err := powers(j.scatter(j.x, pairs.source))
	if err != nil {
		return err
	}
	powerZ, err := powers(j.scatter(j.z, pairs.target))
	if err != nil {
		return err
	}
	whitenX, whitenZ := powerX(-0.5), powerZ(-0.5)
	u, s, v, err := decompose(chain(whitenX, j.moments(j.x, j.z, pairs), whitenZ))
	if err != nil {
		return err
	}
	weight := func(axis int) float64 { return math.Sqrt(s[axis]) }
	j.transform(j.x, j.x, narrow(chain(whitenX, scaled(u, weight), u.T(), powerX(0.5), u)))
	j.transform(j.z, j.z, narrow(chain(whitenZ, scaled(v, weight), v.T(), powerZ(0.5), v)))
	return nil
}
