package train

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/sentiglot/sentiglot/internal/nn"
	"github.com/sentiglot/sentiglot/metrics"
)

// Settings is how to learn.
type Settings struct {
	Epochs, Batch int
	Rate, Decay   float64
	Seed          uint64
	// Balance is how far rare classes are made up for: 0 not at all, 1 in full.
	Balance      float64
	ClassWeights []float64 // the user's own, on top of that
}

// A Learner is what a recipe makes of a model.
type Learner struct {
	Net     *nn.Network
	Trainer nn.Trainer
	// Fitter, if set, stands in for both.
	Fitter Fitter
	// Continues means that the network already predicts these classes, so that
	// leaving it as it is may be the best choice.
	Continues bool
}

// Progress is how far training has come.
type Progress struct {
	// Note, if set, is something to tell the user, and the rest is empty.
	Note string
	// Part names what is being learned: "stage 1", "fold 2" or "model". Before
	// those, a frozen encoder reports "encoding", whose steps are rows.
	Part        string
	Step, Steps int // over all parts
	Loss        float64
	PerSecond   float64 // examples
	Left        time.Duration
}

// A Job is one training, from checked data to a chosen and calibrated state.
type Job struct {
	*Data
	Settings
	Learner
	Report func(Progress)

	states
	before, steps int // steps in the runs before this one, and in all
	taken         int // since the job was started or resumed
	examples      int
	stepping      time.Duration
	began         time.Time
}

// An Outcome is what came of a job.
type Outcome struct {
	Scores      metrics.Report
	Temperature float32
	// Unchanged means that the starting state was judged the best.
	Unchanged bool
	// PerSecond is the examples learned in a second, not counting the checks.
	PerSecond float64

	file io.Closer
}

// Close releases the chosen state, which the network's parameters read from.
func (o *Outcome) Close() error {
	if o.file == nil {
		return nil
	}
	return o.file.Close()
}

// Run trains, keeping its states in folder, and going on from those that it
// finds there. Then the network's parameters have the chosen values. With
// ErrDiverged comes an outcome too: the last good state, with no scores.
func (j *Job) Run(ctx context.Context, folder string) (*Outcome, error) {
	if j.Fitter != nil {
		return j.fit(ctx)
	}
	j.states = states{folder, j.Trainer, slices.DeleteFunc(nn.Trace(j.Net).Params, func(p *nn.Param) bool { return !p.Learn })}
	stages, folds, final := j.plan()
	state, logits, err := j.learn(ctx, stages, folds, final)
	if err != nil && !errors.Is(err, ErrDiverged) {
		return nil, err
	}
	o := &Outcome{Temperature: 1, Unchanged: state == "start", PerSecond: j.perSecond()}
	if err == nil {
		j.judge(o, logits)
	}
	f, openErr := j.open(state, nil)
	if openErr != nil {
		return nil, openErr
	}
	o.file = f
	for _, p := range j.params {
		if p.Values, openErr = view(f, p); openErr != nil {
			return nil, errors.Join(openErr, f.Close())
		}
	}
	return o, err
}

// plan returns the runs that make up the job.
func (j *Job) plan() (stages, folds []*run, final *run) {
	for i, rows := range j.Stages[:len(j.Stages)-1] {
		stages = append(stages, &run{name: fmt.Sprint("stage ", i+1), rows: rows})
	}
	for i, held := range j.folds {
		folds = append(folds, &run{name: fmt.Sprint("fold ", i+1), rows: without(j.last(), held)})
	}
	final = &run{name: "model", rows: j.last(), dev: j.Dev}
	for _, r := range append(slices.Concat(stages, folds), final) {
		j.steps += j.stepsOf(r)
	}
	return stages, folds, final
}

// stepsOf returns the length of a run. What learns in no batches takes one step.
func (j *Job) stepsOf(r *run) int {
	if j.Batch == 0 {
		return 1
	}
	return j.Epochs * j.stepsPerEpoch(r.rows)
}

// judge calibrates and scores the logits of the judged rows.
func (j *Job) judge(o *Outcome, logits [][]float32) {
	o.Temperature, _ = calibrate(j.Judged(), logits, slices.Repeat([]float32{1}, len(j.Labels)))
	o.Scores = j.Score(logits, o.Temperature)
}

// noGain reports whether the judged rows had logits before, and no worse ones.
func (j *Job) noGain(before, after [][]float32) bool {
	return before != nil && j.loss(j.Judged(), before) <= j.loss(j.Judged(), after)
}

// learn returns the state to keep, and the logits of the judged rows: from that
// state, or in cross-validation from states that were trained as it was.
func (j *Job) learn(ctx context.Context, stages, folds []*run, final *run) (state string, logits [][]float32, err error) {
	state = "start"
	if !j.has(state) {
		if err := j.save(state, values, nil); err != nil {
			return "", nil, err
		}
	}
	for _, r := range stages {
		if state, _, err = j.finish(ctx, r, state, nil); err != nil {
			return state, nil, err
		}
	}
	var before [][]float32
	if j.Continues || len(stages) > 0 {
		if err := j.once("before", &before, func() (err error) { before, err = j.logitsOf(ctx, state, j.Judged()); return err }); err != nil {
			return state, nil, err
		}
	}
	for i, r := range folds {
		_, part, err := j.finish(ctx, r, state, j.folds[i])
		if err != nil {
			return state, nil, err
		}
		os.Remove(j.path(r.name))
		logits = append(logits, part...)
	}
	if len(folds) > 0 && j.noGain(before, logits) {
		return state, before, nil
	}
	kept, held, err := j.finish(ctx, final, state, j.Dev)
	if logits = append(logits, held...); err == nil && j.noGain(before, logits) {
		return state, before, nil
	}
	return kept, logits, err
}

// finish takes a run to its end, and returns its state and the logits of rows.
func (j *Job) finish(ctx context.Context, r *run, from string, rows []*Row) (string, [][]float32, error) {
	var result struct {
		State  string
		Logits [][]float32
	}
	r.from = from
	err := j.once(r.name, &result, func() (err error) {
		if result.State, err = j.loop(ctx, r); err == nil && rows != nil {
			result.Logits, err = j.logitsOf(context.WithoutCancel(ctx), result.State, rows)
		}
		return err
	})
	if err == nil {
		os.Remove(j.path(r.name + ".resume"))
	}
	j.before += j.stepsOf(r)
	return result.State, result.Logits, err
}

func (j *Job) logitsOf(ctx context.Context, state string, rows []*Row) ([][]float32, error) {
	if err := j.load(state, nil); err != nil {
		return nil, err
	}
	return j.logits(ctx, rows)
}

func (j *Job) perSecond() float64 { return float64(j.examples) / max(j.stepping.Seconds(), 1e-9) }

func (j *Job) stepped(r *run, examples int, took time.Duration) {
	if j.taken == 0 { // What came before the first step says nothing of the time that is left.
		j.began = time.Now().Add(-took)
	}
	j.taken, j.examples, j.stepping = j.taken+1, j.examples+examples, j.stepping+took
	step := j.before + r.Step
	j.Report(Progress{
		Part: r.name, Step: step, Steps: j.steps, Loss: r.Loss, PerSecond: j.perSecond(),
		Left: time.Since(j.began) / time.Duration(j.taken) * time.Duration(j.steps-step),
	})
}
