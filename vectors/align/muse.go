package align

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"
)

// The method of Conneau, Lample, Ranzato, Denoyer and Jégou (2018).

// procrustes fits a rotation to the dictionary, and refines it on dictionaries
// of its own making for as many rounds as suit a held-out part of the given one.
func (j *job) procrustes(ctx context.Context, given pairing) (matrix, error) {
	if j.Refinements < 0 {
		return rotation(j.moments(j.x, j.z, given))
	}
	in := j.inducer()
	rest, held := j.holdOut(given)
	plain, err := in.fit(ctx, rest)
	if err != nil {
		return matrix{}, err
	}
	c, best, record := plain, matrix{}, 0.0
	for range cmp.Or(j.Refinements, 5) {
		j.report("refinements")
		if c, err = in.refine(ctx, c); err != nil {
			return matrix{}, err
		}
		gain := c.criterion - plain.criterion
		if held.source != nil {
			gain = clearGain(c.right(held), plain.right(held))
		}
		if gain > record {
			best, record = c.w, gain
		}
	}
	if record > 0 {
		return best, nil
	}
	return rotation(j.moments(j.x, j.z, given))
}

// clearGain is how many more words are right now than before, less two standard
// errors. Refinement adds nothing to a large dictionary, and the best of several
// rounds would then win by luck.
func clearGain(now, before map[int]bool) float64 {
	changed := len(before)
	for word := range now {
		if changed++; before[word] {
			changed -= 2
		}
	}
	return float64(len(now)-len(before)) - 2*math.Sqrt(float64(changed))
}

// holdOut sets aside a fifth of the source words that refinement can see, unless
// that is too few to choose by. Identical spellings are no standard to judge by.
func (j *job) holdOut(given pairing) (rest, held pairing) {
	chosen := map[int]bool{}
	for k, source := range given.source {
		if _, seen := chosen[source]; !seen {
			chosen[source] = len(chosen)%5 == 4 && source < j.Vocabulary
		}
		if chosen[source] {
			held.add(source, given.target[k])
		} else {
			rest.add(source, given.target[k])
		}
	}
	if distinct(held.source) < 100 || j.Method == MUSEIdentical {
		return given, pairing{}
	}
	return rest, held
}

// play runs the adversarial game from several starts, side by side. After each
// epoch the map with the best criterion is refined, and ends the search if sound.
func (j *job) play(ctx context.Context) (matrix, error) {
	in := j.inducer()
	x, z := j.lengthened(in.x), j.lengthened(in.z)
	runs := make([]*adversary, j.Restarts)
	for run := range runs {
		w, err := j.start(run, in.x, in.z)
		if err != nil {
			return w, err
		}
		runs[run] = newAdversary(j.Path, rand.New(rand.NewPCG(j.random.Uint64(), 0)), x, z, w, j.Hidden)
	}
	best, rate := candidate{criterion: math.Inf(-1)}, float32(j.Rate)
	for range j.Epochs {
		j.report("epochs")
		j.Each(len(runs), func(run, _ int) {
			for step := 0; step < j.Steps && ctx.Err() == nil; step++ {
				runs[run].iterate(rate)
			}
		})
		rate *= 0.98
		leader := candidate{criterion: math.Inf(-1)}
		for _, run := range runs {
			c, err := in.judge(ctx, run.w)
			if err != nil {
				return matrix{}, err
			}
			if c.criterion > leader.criterion {
				leader = c
			}
		}
		if leader.w.Data == nil {
			return matrix{}, fmt.Errorf("the map has diverged; use a rate below %g", j.Rate)
		}
		leader, err := j.polish(ctx, in, leader)
		if err != nil {
			return matrix{}, err
		}
		if leader.criterion > best.criterion {
			best = leader
			if err := j.examine(ctx, best.w); err != nil || j.evidence.Sound {
				return best.w, err
			}
		}
	}
	return best.w, nil
}

// polish refines a map until its criterion stops rising.
func (j *job) polish(ctx context.Context, in *inducer, best candidate) (candidate, error) {
	c := best
	for round := range cmp.Or(j.Refinements, 30) {
		next, err := in.refine(ctx, c)
		if err != nil {
			return best, err
		}
		gain := next.criterion - c.criterion
		if c = next; c.criterion > best.criterion {
			best = c
		}
		if round >= 4 && gain < 0.002 {
			break
		}
	}
	return best, nil
}

// lengthened returns m with the typical length of fastText's vectors, which the game's rates suit.
func (e engine) lengthened(m matrix) matrix {
	const length = 4
	var square float64
	for i := range m.Rows {
		square += float64(e.Dot(m.Row(i), m.Row(i))) / float64(m.Rows)
	}
	out := padded(m.Rows, m.Cols)
	for i := range m.Rows {
		e.AddScaled(out.Row(i), m.Row(i), float32(length/math.Sqrt(square+1e-30)))
	}
	return out
}

// start returns the map that a run begins with: that of one space's principal
// axes to the other's, then the identity, and then rotations at random.
func (j *job) start(run int, x, z matrix) (matrix, error) {
	m := mat.NewDense(x.Cols, x.Cols, nil)
	switch run {
	case 0:
		from, errX := j.axes(x)
		to, errZ := j.axes(z)
		if err := cmp.Or(errX, errZ); err != nil {
			return matrix{}, err
		}
		m.Mul(from, to.T())
	case 1:
		for i := range x.Cols {
			m.Set(i, i, 1)
		}
	default:
		m.Apply(func(_, _ int, _ float64) float64 { return j.random.NormFloat64() }, m)
	}
	return rotation(m)
}

// axes returns the principal axes of x as columns, each pointing to the side of its longer tail.
func (e engine) axes(x matrix) (*mat.Dense, error) {
	u, _, _, err := decompose(e.scatter(x, upTo(x.Rows)))
	if err != nil {
		return nil, err
	}
	along, skew := padded(x.Rows, x.Cols), make([]float64, x.Cols)
	e.transform(along, x, narrow(u))
	for i := range along.Rows {
		for axis, v := range along.Row(i) {
			skew[axis] += float64(v * v * v)
		}
	}
	return scaled(u, func(axis int) float64 { return math.Copysign(1, skew[axis]) }), nil
}
