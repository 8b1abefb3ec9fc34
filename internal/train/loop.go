package train

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/sentiglot/sentiglot/internal/nn"
)

const (
	warmUp = 0.1 // of the steps, over which the rate rises; then it falls to 0
	// A run is judged twice an epoch, within these bounds, and stops after
	// patience checks without gain.
	fewestChecks, mostChecks, patience = 3, 20, 4
	// averaged is how many of the last checks' states are tried as one mean.
	averaged = 3
	// saveEvery bounds what a kill loses.
	saveEvery = 2 * time.Minute
)

// ErrDiverged means that the loss ran away.
var ErrDiverged = errors.New("training diverged")

// A run is one pass of the loop, from one state to another.
type run struct {
	name string
	from string // the state to start with
	rows []*Row
	dev  []*Row // to choose the state by; nil keeps the last

	place
}

// A place is how far a run has come: with the trainer's slots, all that is
// needed to go on exactly as if it had not stopped.
type place struct {
	Step    int
	Loss    float64 // a moving mean
	Ceiling float64 // a loss above this has diverged
	Checked []check
}

type check struct {
	State string
	Loss  float64 // on the development rows
}

func (p *place) best() int {
	best := 0
	for i, c := range p.Checked {
		if c.Loss < p.Checked[best].Loss {
			best = i
		}
	}
	return best
}

// A lesson is one window of a row, with its weighted target.
type lesson struct {
	tokens []int32
	target []float32
}

// lessons weighs the rows so that the mean weight is 1.
func (j *Job) lessons(rows []*Row) (all []lesson) {
	var total float64
	byClass := classWeights(rows, j.Balance, j.ClassWeights)
	for _, row := range rows {
		for _, window := range row.Windows {
			target := slices.Clone(row.shares)
			for class := range target {
				target[class] *= byClass[class] * row.weight / float32(len(row.Windows))
				total += float64(target[class])
			}
			all = append(all, lesson{window, target})
		}
	}
	for _, l := range all {
		for class := range l.target {
			l.target[class] *= float32(float64(len(all)) / total)
		}
	}
	return all
}

func (j *Job) stepsPerEpoch(rows []*Row) int {
	windows := 0
	for _, row := range rows {
		windows += len(row.Windows)
	}
	return (windows + j.Batch - 1) / j.Batch
}

// loop takes a run's steps, and returns the name of the state to keep. If the
// run diverged, that is its last good one.
func (j *Job) loop(ctx context.Context, r *run) (keep string, err error) {
	resume := r.name + ".resume"
	if j.has(resume) {
		err = j.load(resume, &r.place)
	} else {
		err = j.load(r.from, nil)
	}
	if err != nil {
		return "", err
	}
	lessons, perEpoch := j.lessons(r.rows), j.stepsPerEpoch(r.rows)
	steps, saved := j.Epochs*perEpoch, time.Now()
	var order []int
	var b nn.Batch
	var targets []float32
	for r.Step < steps && len(r.Checked) <= r.best()+patience {
		if ctx.Err() != nil || time.Since(saved) > saveEvery {
			if err := errors.Join(j.save(resume, whole, r.place), ctx.Err()); err != nil {
				return "", err
			}
			j.tidy(r)
			saved = time.Now()
		}
		began, at := time.Now(), r.Step%perEpoch
		if order == nil || at == 0 {
			order = rand.New(rand.NewPCG(j.Seed, uint64(2+r.Step/perEpoch))).Perm(len(lessons))
		}
		// Batches are of even size, so that an epoch's last is not a few noisy rows.
		chosen := order[at*len(order)/perEpoch : (at+1)*len(order)/perEpoch]
		b.Reset()
		targets = targets[:0]
		var weight float64 // of the batch; 1 on average
		for _, i := range chosen {
			b.Add(lessons[i].tokens)
			for _, t := range lessons[i].target {
				targets, weight = append(targets, t/float32(len(chosen))), weight+float64(t)/float64(len(chosen))
			}
		}
		loss, length, err := j.trainer.Learn(&b, targets, j.step(r.Step, steps))
		if err != nil {
			return "", err
		}
		if r.follow(float64(loss)/max(weight, 1e-30), len(j.Labels)); !(r.Loss < r.Ceiling && nn.Finite(length)) {
			return r.lastGood(), fmt.Errorf("%w at step %d of %d", ErrDiverged, r.Step, steps)
		}
		j.stepped(r, len(chosen), time.Since(began))
		if n := min(max(fewestChecks, 2*j.Epochs), mostChecks, steps); r.dev != nil && r.Step*n/steps > (r.Step-1)*n/steps {
			if err := j.check(ctx, r, fmt.Sprint(r.name, ".", r.Step)); err != nil {
				return r.lastGood(), err
			}
		}
	}
	return j.choose(ctx, r)
}

func (j *Job) step(done, steps int) nn.Step {
	rising := math.Floor(warmUp*float64(steps)) + 1
	share := min(float64(done+1)/rising, float64(steps-done)/(float64(steps)-rising+1))
	return nn.Step{
		Number: done + 1, Rate: float32(j.Rate * share), Beta1: 0.9, Beta2: 0.999, Epsilon: 1e-8,
		Decay: float32(j.Decay), Clip: 1, Seed: j.Seed<<32 + uint64(done),
	}
}

// follow notes a step's loss.
func (p *place) follow(loss float64, classes int) {
	if p.Step++; p.Step == 1 {
		p.Ceiling = 5 * max(loss, math.Log(float64(classes)))
	}
	p.Loss += (loss - p.Loss) / float64(min(p.Step, 20))
}

func (r *run) lastGood() string {
	if len(r.Checked) == 0 {
		return r.from
	}
	return r.Checked[r.best()].State
}

// check judges the trainer's state and saves it.
func (j *Job) check(ctx context.Context, r *run, state string) error {
	// A stop waits for this, so that it falls between steps.
	logits, err := j.logits(context.WithoutCancel(ctx), r.dev)
	if err != nil {
		return err
	}
	r.Checked = append(r.Checked, check{state, j.loss(r.dev, logits)})
	return j.save(state, values, nil)
}

// tidy removes the states that can no longer be chosen.
func (j *Job) tidy(r *run) {
	for i, c := range r.Checked[:max(0, len(r.Checked)-averaged)] {
		if i != r.best() {
			os.Remove(j.path(c.State))
		}
	}
}

// choose returns the best state that was checked, or the mean of the last ones.
func (j *Job) choose(ctx context.Context, r *run) (string, error) {
	if r.dev == nil {
		return r.name, j.save(r.name, values, nil)
	}
	var earlier []string
	for _, c := range r.Checked[max(0, len(r.Checked)-averaged) : len(r.Checked)-1] {
		earlier = append(earlier, c.State)
	}
	if err := j.average(earlier); err != nil {
		return "", err
	}
	err := j.check(ctx, r, r.name+".mean")
	return r.lastGood(), err
}
