package train

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

// A Fitter is a model that is no network, and learns in its own way. That is
// quick, so its states stay in memory and a stopped run starts again.
type Fitter interface {
	// Learn returns the model after it has learned more, and leaves this one as it is.
	Learn(ctx context.Context, l Lessons) (Fitter, error)
	Logits(ctx context.Context, texts []string) ([][]float32, error)
	// Keep makes it the model that is saved.
	Keep()
}

// Lessons is what a Fitter learns from in one go.
type Lessons struct {
	Settings
	Texts []string
	// Targets has each text's shares in the classes, times its weight. The mean weight is 1.
	Targets []float32
	// Stepped is to be called after each batch, with its size and mean loss.
	Stepped func(texts int, loss float64)
}

// Texts returns the texts of rows.
func Texts(rows []*Row) []string {
	texts := make([]string, len(rows))
	for i, row := range rows {
		texts[i] = row.Text
	}
	return texts
}

// fit is Run for a Fitter.
func (j *Job) fit(ctx context.Context) (_ *Outcome, err error) {
	stages, folds, final := j.plan()
	start := j.Fitter
	for _, r := range stages {
		if start, err = j.teach(ctx, start, r); err != nil {
			return nil, err
		}
	}
	var before, logits [][]float32
	if j.Continues || len(stages) > 0 {
		if before, err = start.Logits(ctx, Texts(j.Judged())); err != nil {
			return nil, err
		}
	}
	var kept Fitter
	held := append(slices.Clip(j.folds), j.Dev)
	for i, r := range append(folds, final) {
		if kept, err = j.teach(ctx, start, r); err != nil {
			return nil, err
		}
		part, err := kept.Logits(ctx, Texts(held[i]))
		if err != nil {
			return nil, err
		}
		logits = append(logits, part...)
	}
	o := &Outcome{PerSecond: j.perSecond()}
	if j.noGain(before, logits) {
		kept, logits, o.Unchanged = start, before, len(stages) == 0
	}
	kept.Keep()
	j.judge(o, logits)
	return o, nil
}

func (j *Job) teach(ctx context.Context, from Fitter, r *run) (Fitter, error) {
	l, last := Lessons{Settings: j.Settings, Texts: Texts(r.rows)}, time.Now()
	for _, lesson := range j.lessons(r.rows) {
		l.Targets = append(l.Targets, lesson.target...)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	l.Stepped = func(texts int, loss float64) {
		if r.follow(loss, len(j.Labels)); !(r.Loss < 20*math.Log(float64(len(j.Labels)))) {
			stop(fmt.Errorf("%w; train again with a lower --lr than %g", ErrDiverged, j.Rate))
		}
		j.stepped(r, texts, time.Since(last))
		last = time.Now()
	}
	next, err := from.Learn(ctx, l)
	if j.before += r.Step; errors.Is(context.Cause(ctx), ErrDiverged) {
		err = context.Cause(ctx)
	}
	return next, err
}
