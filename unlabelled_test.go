package sentiglot

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sentiglot/sentiglot/internal/testenv"
)

// skewed returns examples of which eight in ten are negative, each with letters of
// the next example mixed in, so that some are in doubt.
func skewed(n int, seed uint64) (examples []Example) {
	all := letters(3*n+1, seed)
	for i, e := range all[:3*n] {
		if e.Label == "negative" || i/3%8 == 0 {
			e.Text = e.Text[:8] + all[(i*7+i/3)%len(all)].Text[:6]
			examples = append(examples, e)
		}
	}
	return examples
}

func adapted(t *testing.T, a Adaptation) (string, *AdaptReport) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "adapted.model")
	report, err := Adapt(t.Context(), path, a)
	if err != nil {
		t.Fatal(err)
	}
	return path, report
}

func TestAdaptSuitsUnequalClasses(t *testing.T) {
	target, test := textsOf(skewed(700, 3)), skewed(400, 4)
	for _, training := range []Training{{Recipe: "ngram"}, {Recipe: "head", From: testenv.TinyCheckpoint(t)}, {Recipe: "lora", From: testenv.TinyCheckpoint(t)}} {
		t.Run(training.Recipe, func(t *testing.T) {
			training.Examples, training.Dev = letters(600, 1), skewed(100, 2)
			start, _ := learn(t, training)
			path, report := adapted(t, Adaptation{From: start, Texts: target, Dev: skewed(200, 5)})
			before, after := open(t, start), open(t, path)
			if a, b := accuracy(t, before, test), accuracy(t, after, test); b <= a || report.After.Shares[0] <= report.Before.Shares[0] || before.Fingerprint() == after.Fingerprint() {
				t.Errorf("the accuracy goes from %v to %v, with %+v", a, b, report)
			}
			again, _ := adapted(t, Adaptation{From: path, Texts: target, Dev: skewed(200, 5)})
			near(t, probabilities(t, open(t, again), target[:50]), probabilities(t, after, target[:50]), 1e-3)
			if training.Recipe == "lora" {
				near(t, probabilities(t, open(t, export(t, path, "hf"), WithPrecision(F32)), target[:50]), probabilities(t, open(t, path, WithPrecision(F32)), target[:50]), 1e-4)
			}

			// Rows whose labels are the starting model's own answers favour it.
			var dev []Example
			for i, r := range must(before.Predict(t.Context(), target)) {
				dev = append(dev, Example{Text: target[i], Label: strings.ToUpper(r.Label)})
			}
			if path, report = adapted(t, Adaptation{From: start, Texts: target, Dev: dev}); !report.Unchanged || report.Before.Dev.MacroF1 != 1 {
				t.Errorf("got %+v", report)
			}
			near(t, probabilities(t, open(t, path), target[:50]), probabilities(t, before, target[:50]), 0)
		})
	}
}

func TestAdaptTakesSomeoneElsesCheckpoint(t *testing.T) {
	start, _ := learn(t, Training{From: testenv.TinyCheckpoint(t), Examples: letters(300, 1), Dev: letters(60, 2)})
	texts, dev := textsOf(skewed(700, 3)), skewed(200, 5)
	ours, report := adapted(t, Adaptation{From: start, Texts: texts, Dev: dev})
	theirs, _ := adapted(t, Adaptation{From: export(t, start, "hf"), Texts: texts, Dev: dev})
	if slices.Equal(report.Before.Shares, report.After.Shares) {
		t.Error("nothing was adapted")
	}
	near(t, probabilities(t, open(t, theirs), texts[:50]), probabilities(t, open(t, ours), texts[:50]), 1e-3)
}

func TestUnlabelledRefusals(t *testing.T) {
	start, _ := learn(t, Training{Recipe: "ngram", Examples: letters(600, 1)})
	path, texts := filepath.Join(t.TempDir(), "a.model"), textsOf(letters(1800, 2))
	var negative []string
	for three := range slices.Chunk(texts, 3) {
		negative = append(negative, "b a d "+three[0])
	}
	for want, a := range map[string]Adaptation{
		"at least 500":         {Texts: slices.Repeat(texts[:499], 2)},
		"no model was written": {Texts: negative},
		`"bored"`:              {Texts: texts, Dev: []Example{{Text: "a", Label: "bored"}}},
	} {
		a.From = start
		_, err := Adapt(t.Context(), path, a)
		fails(t, err, want)
	}
	for want, d := range map[string]Distillation{
		"at least 500":   {Texts: texts[:10]},
		"more varied":    {Texts: negative},
		"no transformer": {Texts: texts, Student: "encoder"},
		"has layers":     {Texts: texts, Layers: 2},
	} {
		d.Teacher = start
		_, err := Distill(t.Context(), path, d)
		fails(t, err, want)
	}
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		t.Error("a refused model was written")
	}
	_, err := Distill(t.Context(), start, Distillation{Teacher: start, Texts: texts})
	fails(t, err, "another name")
	_, err = Adapt(t.Context(), start, Adaptation{From: start, Texts: texts})
	fails(t, err, "another name")
}

func TestStudentsAnswerAsTheirTeacher(t *testing.T) {
	start, _ := learn(t, Training{Recipe: "lora", From: testenv.TinyCheckpoint(t), Examples: letters(600, 1), Dev: letters(60, 2)})
	test := letters(300, 4)
	for i, r := range must(open(t, start).Predict(t.Context(), textsOf(test))) {
		test[i].Label = r.Label
	}
	for _, student := range []string{"ngram", "encoder"} {
		path := filepath.Join(t.TempDir(), "student.model")
		report, err := Distill(t.Context(), path, Distillation{Teacher: start, Student: student, Texts: append(textsOf(letters(6000, 3)), "", " ")})
		if err != nil {
			t.Fatal(err)
		}
		m := open(t, path)
		if got := accuracy(t, m, test); got < 0.9 || math.Abs(got-report.Agreement) > 0.05 || report.Bytes != must(os.Stat(path)).Size() {
			t.Errorf("%s agrees on %v, with %+v", student, got, report)
		}
		if b := m.model.BERT(); (b != nil) != (student == "encoder") || b != nil && b.Config.Layers != 1 {
			t.Errorf("%s has the encoder %v", student, b)
		}
	}
}

func TestRepeatsDoNotShortenAStudentsTraining(t *testing.T) {
	start, _ := learn(t, Training{Recipe: "head", From: testenv.TinyCheckpoint(t), Examples: letters(300, 1), Dev: letters(60, 2)})
	path := filepath.Join(t.TempDir(), "student.model")
	// Whether it learns in so few steps is not the question, so it is stopped at its first.
	var steps []int
	for _, copies := range []int{1, 100} {
		ctx, stop := context.WithCancel(t.Context())
		_, _ = Distill(ctx, path, Distillation{Teacher: start, Student: "encoder", Texts: slices.Repeat(textsOf(letters(1200, 3)), copies), Progress: func(p Progress) {
			if p.Part == "model" && ctx.Err() == nil {
				steps = append(steps, p.Steps)
				stop()
			}
		}})
		stop()
	}
	if len(steps) != 2 || steps[0] != steps[1] {
		t.Errorf("the trainings have %v steps", steps)
	}
}

func TestAThinClassIsNoticedAfterATextWithNoAnswer(t *testing.T) {
	m := open(t, testenv.TinyCheckpoint(t))
	texts := []string{"\u200b", "a"}
	_, err := taught(m.labels, texts, must(m.Predict(t.Context(), texts)))
	fails(t, err, "more varied")
}
