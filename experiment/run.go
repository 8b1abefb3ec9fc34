package experiment

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/internal/atomicfile"
)

// The folders in the output. A model is kept only while some run still needs it.
const cellsFolder, modelsFolder = "cells", "models"

// storeVersion is part of every run's key. Raise it when the same plan and data
// should no longer give an earlier release's answers.
const storeVersion = 1

// answers is what is kept of a run. It holds no text.
type answers struct {
	Classes []int `json:"classes"` // given to each test row, by their place among all the data's labels
	// Sure is whether that class's probability was above a half.
	Sure    []bool  `json:"sure"`
	Seconds float64 `json:"seconds"`
	// OneClass means that training gave a model with one answer for every text.
	OneClass bool `json:"one_class,omitempty"`
}

func (e *Experiment) stored(r *run) string {
	return filepath.Join(e.options.Output, cellsFolder, r.key+".json")
}

// recall divides a cell's data, and takes what earlier runs left of it.
func (e *Experiment) recall(c *cell) {
	c.status = notRun
	if most := c.system.MaxRows; most > 0 && c.size > most {
		c.note, c.selected = fmt.Sprintf("the size is above the cap of %d rows.", most), false
	} else if err := e.data.divide(c, e.plan.Seeds); err != nil {
		c.note, c.selected = strings.TrimSpace(err.Error()+". "+e.plan.Get), false
	} else if err := c.system.missing; err != nil {
		c.note, c.runs, c.selected = c.system.lack(c.selected), nil, false
	} else if vectors := e.plan.Vectors[c.system.Vectors]; vectors != nil {
		if err := e.verdict(vectors); err != nil {
			c.fail(err)
		}
	}
	for _, r := range c.runs {
		e.load(r)
	}
	e.score(c)
}

func (c *cell) fail(err error) {
	c.status, c.note = failed, strings.ReplaceAll(err.Error(), "\n", "; ")
}

// lack says why a system cannot run. One that was not asked for was not looked for on the hub.
func (s *system) lack(selected bool) string {
	cause, _, _ := strings.Cut(s.missing.Error(), "\n")
	if !selected && s.Get != "" {
		return s.Get
	}
	return strings.TrimSpace(cause + ". " + s.Get)
}

func (e *Experiment) load(r *run) {
	text, _ := os.ReadFile(e.stored(r))
	a := new(answers)
	if json.Unmarshal(text, a) == nil && len(a.Classes) == len(r.test) && len(a.Sure) == len(r.test) &&
		slices.Min(a.Classes) >= 0 && slices.Max(a.Classes) < len(e.data.labels) {
		r.answers = a
	}
}

// pending returns the runs that are asked for and not done.
func (e *Experiment) pending() (runs []*run) {
	for _, c := range e.cells {
		for _, r := range c.runs {
			if c.selected && c.status != failed && r.answers == nil {
				runs = append(runs, r)
			}
		}
	}
	return runs
}

func (e *Experiment) modelPath(key string) string {
	return filepath.Join(e.options.Output, modelsFolder, key+".model")
}

func (e *Experiment) runCells(ctx context.Context) {
	defer e.dropSpentModels()
	runs, uses := e.pending(), map[string]int{}
	for _, r := range runs {
		for _, key := range r.models {
			uses[key]++
		}
	}
	broken := map[string]error{} // models, which need not fail twice
	for i, r := range runs {
		c, title := r.cell, fmt.Sprintf("%d/%d  %s", i+1, len(runs), r.cell)
		if e.load(r); r.answers == nil && c.status != failed { // Another table may have had the same run.
			e.options.Status(title)
			if err := e.run(ctx, r, title, broken); ctx.Err() != nil {
				return
			} else if err != nil {
				c.fail(err)
				e.options.Notify(title + ": failed: " + c.note)
			}
		}
		if e.score(c); c.status == done {
			e.options.Notify(fmt.Sprintf("%s: %s %s", title, e.plan.Measures[0], percent(c.scores[e.plan.Measures[0]].mean)))
		}
		for _, key := range r.models {
			if uses[key]--; uses[key] == 0 {
				os.Remove(e.modelPath(key))
			}
		}
	}
}

// dropSpentModels removes what a kill left of models whose runs are all done.
func (e *Experiment) dropSpentModels() {
	needed := map[string]bool{}
	for _, c := range e.cells {
		for _, r := range c.runs {
			for _, key := range r.models {
				needed[key] = needed[key] || r.answers == nil
			}
		}
	}
	for key := range needed {
		if !needed[key] {
			os.Remove(e.modelPath(key))
			os.RemoveAll(e.modelPath(key) + ".resume")
		}
	}
}

func (c *cell) String() string {
	return fmt.Sprintf("table %s, %s, %s", c.table.Name, c.system.Name, c.label())
}

// run trains each stage's model from the one before, tests the last, and keeps its answers.
func (e *Experiment) run(ctx context.Context, r *run, title string, broken map[string]error) error {
	t, options := r.system.training(), []sentiglot.Option{sentiglot.WithThreads(e.options.Threads)}
	if vectors := e.plan.Vectors[r.system.Vectors]; vectors != nil {
		path, err := e.build(ctx, vectors)
		if err != nil {
			return err
		}
		options = append(options, sentiglot.WithVectors(path))
	}
	began := time.Now()
	t.Seed, t.Progress = r.seed, func(p sentiglot.Progress) {
		if p.Note == "" {
			e.options.Status(fmt.Sprintf("%s: %s, %d of %d", title, p.Part, p.Step, p.Steps))
		}
	}
	for i, key := range r.models {
		if broken[key] == nil && !exists(e.modelPath(key)) {
			t.Examples = make([]sentiglot.Example, len(r.stages[i]))
			for j, it := range r.stages[i] {
				t.Examples[j] = sentiglot.Example{Text: it.text, Label: it.label}
			}
			_, broken[key] = sentiglot.Train(ctx, e.modelPath(key), t, options...)
		}
		// Such a model is not written, so no later stage can go on from it.
		if one, ok := errors.AsType[*sentiglot.OneClassError](broken[key]); ok && i == len(r.models)-1 {
			return e.keep(r, &answers{
				Classes: slices.Repeat([]int{slices.Index(e.data.labels, one.Class)}, len(r.test)),
				Sure:    slices.Repeat([]bool{true}, len(r.test)), Seconds: time.Since(began).Seconds(), OneClass: true,
			})
		}
		if t.From = e.modelPath(key); broken[key] != nil {
			return broken[key]
		}
		t.Hidden, t.Rank = 0, 0 // A model keeps its shape.
	}

	labels, rows, err := e.probabilities(ctx, r.system, t.From, r.test)
	if err != nil {
		return err
	}
	a := &answers{Seconds: time.Since(began).Seconds()}
	for _, p := range rows {
		if p == nil { // Preparation left nothing of the text.
			p = make([]float32, len(labels))
			p[max(0, slices.Index(labels, "neutral"))] = 1 / float32(len(labels))
		}
		top := slices.Max(p)
		a.Classes, a.Sure = append(a.Classes, slices.Index(e.data.labels, labels[slices.Index(p, top)])), append(a.Sure, top > 0.5)
	}
	return e.keep(r, a)
}

func (e *Experiment) keep(r *run, a *answers) error {
	if err := atomicfile.Write(e.stored(r), func(w io.Writer) error { return json.NewEncoder(w).Encode(a) }); err != nil {
		return err
	}
	r.answers = a
	return nil
}

// label names a cell within its table.
func (c *cell) label() string {
	name := c.target
	if source := c.source(); source != c.target {
		name = source + " → " + name
	}
	if c.protocol == learningCurve {
		name += fmt.Sprint(", with ", c.size)
	}
	return name
}

func (c *cell) source() string {
	if c.protocol == allOthers {
		return "all others"
	}
	return cmp.Or(strings.Join(c.sources, "+"), c.target)
}
