package sentiglot

import (
	"bytes"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sentiglot/sentiglot/internal/testenv"
)

var recipes = []string{"finetune", "lora", "head"}

// letters makes texts whose class shows in which letters they favour.
func letters(n int, seed uint64) (examples []Example) {
	r := rand.New(rand.NewPCG(seed, 0))
	for i := range n {
		var text strings.Builder
		for range 6 + r.IntN(12) {
			text.WriteString(string([]string{"badxz", "mehkz", "yumgz"}[i%3][r.IntN(5)]) + " ")
		}
		examples = append(examples, Example{Text: text.String(), Label: []string{"negative", "neutral", "positive"}[i%3]})
	}
	return examples
}

// brisk sets rates at which a tiny random network learns in a few steps.
func brisk(training Training) Training {
	if training.Rate == 0 && filepath.IsAbs(training.From) {
		training.Rate = map[string]float64{"": 3e-3, "finetune": 3e-3, "lora": 5e-3, "head": 2e-2}[training.Recipe]
	}
	return training
}

func learn(t *testing.T, training Training) (string, *Report) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a.model")
	report, err := Train(t.Context(), path, brisk(training), WithThreads(2))
	if err != nil {
		t.Fatal(err)
	}
	if left := must(os.ReadDir(filepath.Dir(path))); len(left) != 1 {
		t.Errorf("training left %v", left)
	}
	return path, report
}

func accuracy(t *testing.T, m *Model, examples []Example) (share float64) {
	for i, r := range must(m.Predict(t.Context(), textsOf(examples))) {
		if r.Label == examples[i].Label {
			share += 1 / float64(len(examples))
		}
	}
	return share
}

func TestAModelKeepsItsWindow(t *testing.T) {
	path, _ := learn(t, Training{Recipe: "lora", From: testenv.TinyCheckpoint(t), Examples: letters(300, 1), Dev: letters(30, 2), Window: 12})
	text := strings.Repeat("b a d x z ", 2)
	results := must(open(t, path).Predict(t.Context(), []string{text, text + text + text}))
	if results[0].Note != "" || results[1].Note != "long text: scored in 3 windows" {
		t.Errorf("got %v", results)
	}
	near(t, [][]float32{results[1].Probabilities}, [][]float32{results[0].Probabilities}, 1e-6)
}

func TestRecipesOnAnEncoder(t *testing.T) {
	fresh := letters(90, 2)
	for _, recipe := range recipes {
		t.Run(recipe, func(t *testing.T) {
			encoder := testenv.Checkpoint(t, map[string]any{"architectures": []string{"BertModel"}})
			training := Training{Recipe: recipe, From: encoder, Examples: letters(1200, 1)}
			path, report := learn(t, training)
			m := open(t, path)
			if got := accuracy(t, m, fresh); got < 0.9 || report.Scores.Accuracy < 0.9 || report.Start != nil || report.Rows+report.Scores.Rows != 1200 {
				t.Errorf("accuracy %v, with the report %+v", got, report)
			}
			want := probabilities(t, m, textsOf(fresh))
			if alone := probabilities(t, open(t, path, WithThreads(3)), []string{fresh[7].Text}); !slices.Equal(alone[0], want[7]) {
				t.Errorf("alone %v, in a batch %v", alone[0], want[7])
			}
			if again, _ := learn(t, training); !bytes.Equal(must(os.ReadFile(again)), must(os.ReadFile(path))) {
				t.Error("the same seed gave another model")
			}

			// Every recipe goes on from every other, with all the labels or fewer.
			for _, next := range recipes {
				two := slices.DeleteFunc(letters(150, 3), func(e Example) bool { return e.Label == "neutral" })
				further, report := learn(t, Training{Recipe: next, From: path, Examples: two})
				if got := accuracy(t, open(t, further), two); got < 0.85 || report.Start.Accuracy < 0.9 || !report.CrossValidated {
					t.Errorf("then %s: accuracy %v, with the report %+v", next, got, report)
				}
			}

			standalone, moved := export(t, path, "standalone"), filepath.Join(t.TempDir(), "moved")
			must(0, os.Rename(encoder, moved))
			near(t, probabilities(t, open(t, standalone), textsOf(fresh)), want, 0)
			near(t, probabilities(t, open(t, path, WithEncoder(moved)), textsOf(fresh)), want, 0)
			if recipe != "finetune" {
				_, err := Open(t.Context(), path)
				fails(t, err, "--encoder")
				_, err = Open(t.Context(), path, WithEncoder(standalone))
				fails(t, err, "not the one that it was trained on, which was "+os.TempDir())
			}
			edit(t, path, func(b []byte) []byte { b[len(b)-40] ^= 1; return b })
			_, err := Open(t.Context(), path, WithEncoder(moved))
			fails(t, err, "checksum")
		})
	}
}

func TestResumeEndsWithTheSameModel(t *testing.T) {
	for name, training := range map[string]Training{
		"held out":       {Examples: letters(1100, 1)},
		"stage and fold": {Examples: letters(200, 1), Then: [][]Example{letters(90, 2)}, Recipe: "lora"},
	} {
		training.From = testenv.TinyCheckpoint(t)
		whole, want := learn(t, training)
		path, stops := filepath.Join(t.TempDir(), "a.model"), 0
		for training = brisk(training); ; stops++ {
			ctx, cancel := context.WithCancel(t.Context())
			steps := 0
			training.Resume, training.Progress = true, func(p Progress) {
				if steps += min(p.Step, 1); steps == 13 {
					cancel()
				}
			}
			got, err := Train(ctx, path, training, WithThreads(2))
			if cancel(); err == nil {
				if stops < 3 || !reflect.DeepEqual(got.Scores, want.Scores) || !bytes.Equal(must(os.ReadFile(path)), must(os.ReadFile(whole))) {
					t.Errorf("%s: after %d stops, the model or its scores differ", name, stops)
				}
				break
			} else if !errors.Is(err, context.Canceled) || stops > 50 {
				t.Fatal(err)
			}
			changed := training
			changed.Seed++
			_, err = Train(t.Context(), path, changed)
			fails(t, err, "cannot resume")
		}
	}
}

func TestWeightsAndSoftTargets(t *testing.T) {
	// Every text comes as both classes, so only the weights can tell them apart.
	for name, change := range map[string]func(a, b *Example, training *Training){
		"rows":    func(a, _ *Example, _ *Training) { a.Weight = 4 },
		"classes": func(_, _ *Example, training *Training) { training.ClassWeights["A"] = 4 },
		"soft":    func(_, b *Example, _ *Training) { b.Soft = map[string]float64{"a": 3, "b": 2} },
	} {
		training := Training{From: testenv.TinyCheckpoint(t), ClassWeights: map[string]float64{}, Dev: []Example{{Text: "1", Label: "a"}}, Epochs: 8}
		for i, e := range letters(200, 1) {
			a, b := Example{Text: e.Text, Label: "a"}, Example{Text: e.Text, Label: "b"}
			if i >= 5 {
				change(&a, &b, &training)
			}
			training.Examples = append(training.Examples, a, b)
		}
		path, _ := learn(t, training)
		if got := must(open(t, path).Predict(t.Context(), []string{"m e h k"}))[0]; got.Probability("a") < 0.9 {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestTrainingThatIsRefused(t *testing.T) {
	good, folder := letters(60, 1), t.TempDir()
	for want, training := range map[string]Training{
		"no row":          {},
		"two classes":     {Examples: slices.DeleteFunc(letters(60, 1), func(e Example) bool { return e.Label != "neutral" })},
		`"rare" has only`: {Examples: append(letters(60, 1), Example{Text: "a", Label: "rare"})},
		`"new" is not`:    {Examples: good, Dev: []Example{{Text: "a", Label: "new"}}},
		"other texts":     {Examples: good, Dev: good},
		"negative or not": {Examples: append(letters(60, 1), Example{Text: "a", Label: "neutral", Weight: -1})},
		"no recipe":       {Examples: good, Recipe: "magic"},
		"cannot weigh":    {Examples: good, ClassWeights: map[string]float64{"angry": 2}},
	} {
		training.From, training.Progress = testenv.TinyCheckpoint(t), func(p Progress) {
			if p.Step > 0 {
				t.Errorf("%s: training started", want)
			}
		}
		_, err := Train(t.Context(), filepath.Join(folder, "a.model"), training)
		fails(t, err, want)
	}
	if left := must(os.ReadDir(folder)); len(left) > 0 {
		t.Errorf("they left %v", left)
	}
	_, err := Train(t.Context(), filepath.Join(folder, "no", "a.model"), Training{Examples: good, From: "no/such"})
	fails(t, err, filepath.Join("no", "a.model"))
	path, _ := learn(t, Training{Examples: good, From: testenv.TinyCheckpoint(t)})
	_, err = Train(t.Context(), path, Training{Examples: good, From: path})
	fails(t, err, "another name")
}

func TestTrainingThatFails(t *testing.T) {
	path, training := filepath.Join(t.TempDir(), "a.model"), Training{From: testenv.TinyCheckpoint(t), Examples: letters(1100, 1), Rate: 100}
	_, err := Train(t.Context(), path, training)
	if fails(t, err, "--lr"); !errors.Is(err, ErrDiverged) {
		t.Errorf("got %v", err)
	}
	texts := textsOf(letters(5, 2))
	kept := strings.Replace(path, "a.model", "a.last-good.model", 1)
	near(t, probabilities(t, open(t, kept), texts), probabilities(t, open(t, training.From), texts), 0)

	// A run that goes on from that state, and fails too, leaves it as it was.
	was := must(os.ReadFile(kept))
	_, err = Train(t.Context(), path, Training{From: kept, Recipe: "lora", Examples: training.Examples, Rate: 100})
	if fails(t, err, "a.last-good.last-good.model"); !bytes.Equal(must(os.ReadFile(kept)), was) {
		t.Error("a failed training replaced the model that it started from")
	}

	training.Rate, training.ClassWeights = 1e-2, map[string]float64{"neutral": 1e9}
	_, err = Train(t.Context(), path, training)
	fails(t, err, `calls every text "neutral"`)
	if _, err := os.Stat(path); err == nil {
		t.Error("a failed training wrote its output")
	}
}

func TestTheLargestBatchIsAllTheRows(t *testing.T) {
	training := Training{Recipe: "head", From: testenv.TinyCheckpoint(t), Examples: letters(90, 1), Dev: letters(30, 2), Epochs: 20, Batch: 90}
	all, _ := learn(t, training)
	training.Batch = math.MaxInt
	largest, _ := learn(t, training)
	texts := textsOf(letters(5, 3))
	near(t, probabilities(t, open(t, largest), texts), probabilities(t, open(t, all), texts), 0)
}

func TestCheckKnowsTheRecipeOfTheStart(t *testing.T) {
	if err := (Training{From: "testdata/format1/bilstm.model", Hidden: 8}).Check(); err != nil {
		t.Error(err)
	}
	fails(t, Training{From: "testdata/format1/bilstm.model", Layers: 1}.Check(), "bilstm has no setting --layers")
}

func TestTooManyLayersAreRefusedBeforeTheWeights(t *testing.T) {
	from, cache := testenv.TinyCheckpoint(t), t.TempDir()
	var examples []Example
	for _, e := range letters(60, 1) { // with labels that the start is not scored on
		examples = append(examples, Example{Text: e.Text, Label: e.Label + " too"})
	}
	_, err := Train(t.Context(), filepath.Join(t.TempDir(), "a.model"), Training{From: from, Examples: examples, Layers: 3}, WithCache(cache))
	if fails(t, err, "only 2 layers"); len(must(os.ReadDir(cache))) > 0 {
		t.Error("the model was loaded")
	}
}
