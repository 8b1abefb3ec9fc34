package sentiglot

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sentiglot/sentiglot/internal/model"
	"github.com/sentiglot/sentiglot/internal/testenv"
)

// spelled is letters with words long enough for an svm.
func spelled(n int, seed uint64) []Example {
	examples := letters(n, seed)
	for i, e := range examples {
		examples[i].Text = strings.ReplaceAll(e.Text, " ", "on ")
	}
	return examples
}

func relabelled(examples []Example, names map[string]string) (kept []Example) {
	for _, e := range examples {
		if e.Label = names[e.Label]; e.Label != "" {
			kept = append(kept, e)
		}
	}
	return kept
}

var baselines = []Training{{Recipe: "svm"}, {Recipe: "svm", Stemmer: "EN"}, {Recipe: "ngram"}, {Recipe: "ngram", Hidden: 6}}

func TestBaselinesTransferToCodeMixedTweets(t *testing.T) {
	for _, recipe := range []string{"svm", "ngram"} {
		path, _ := learn(t, Training{Recipe: recipe, Examples: corpus(t, testenv.Monolingual...)})
		if got := accuracy(t, open(t, path), corpus(t, "en-es-cs/en-es.train")); got < 0.53 {
			t.Errorf("%s: the accuracy is %v", recipe, got)
		}
	}
}

func TestBaselines(t *testing.T) {
	// The first names do not sort from negative to positive.
	for _, names := range []map[string]string{{"negative": "negativo", "neutral": "Neutro", "positive": "+"}, {"negative": "neg", "positive": "pos"}} {
		for _, training := range baselines {
			training.Examples, training.Then = relabelled(spelled(300, 1), names), [][]Example{relabelled(spelled(90, 2), names)}
			path, report := learn(t, training)
			m := open(t, path)
			if got := accuracy(t, m, relabelled(spelled(90, 3), names)); got < 0.95 || report.Scores.Accuracy < 0.95 || !report.CrossValidated {
				t.Errorf("%s: accuracy %v, with the report %+v", training.Recipe, got, report)
			}
			if again, _ := learn(t, training); !bytes.Equal(must(os.ReadFile(again)), must(os.ReadFile(path))) {
				t.Errorf("%s: the same seed gave another model", training.Recipe)
			}
			for i, r := range must(m.Predict(t.Context(), []string{"what bon", "unheard 你好!", "..."})) {
				if r.Label == "" || (r.Note == "no known word") != (i > 0) {
					t.Errorf("%s: text %d gives %+v", training.Recipe, i, r)
				}
			}
			_, err := m.Embed(t.Context(), []string{"a"})
			fails(t, err, "gives no vectors")
			edit(t, path, func(b []byte) []byte { b[len(b)-40] ^= 1; return b })
			_, err = Open(t.Context(), path)
			fails(t, err, "checksum")
		}
	}
}

func TestNGramGoesOn(t *testing.T) {
	for _, hidden := range []int{0, 8} {
		path, _ := learn(t, Training{Recipe: "ngram", Hidden: hidden, Examples: spelled(300, 1)})
		// A few rows of other words must add to what it knows.
		two := map[string]string{"neutral": "neutral", "positive": "positive"}
		further, report := learn(t, Training{From: path, Rate: 0.8, Examples: relabelled(letters(150, 2), two)})
		if got := accuracy(t, open(t, further), relabelled(slices.Concat(spelled(90, 3), letters(90, 3)), two)); got < 0.95 || report.Recipe != "ngram" || report.Unchanged {
			t.Errorf("accuracy %v, with the report %+v", got, report)
		}
	}
}

func TestNGramLearnsSharesAndWeights(t *testing.T) {
	for _, hidden := range []int{0, 32} {
		training := Training{Recipe: "ngram", Hidden: hidden, ClassWeights: map[string]float64{}, Epochs: 10}
		for i, e := range letters(1200, 1) {
			training.Examples = append(training.Examples,
				Example{Text: "softly " + e.Text, Soft: map[string]float64{"a": 1, "b": 3}},
				Example{Text: "heavy " + e.Text, Label: "a", Weight: 4}, Example{Text: "heavy " + e.Text, Label: "b"},
				Example{Text: "others " + e.Text, Label: []string{"c", "d", "e"}[i%3]})
		}
		path, _ := learn(t, training)
		m := must(model.Open(t.Context(), path, model.Options{}))
		defer m.Close()
		for text, want := range map[string]float64{"softly m e h k z e m h z k e": 1. / 3, "heavy m e h k z e m h z k e": 4} {
			r := must(open(t, path).Predict(t.Context(), []string{text}))[0]
			// Calibration is undone, to see what was learned.
			if odds := math.Pow(r.Probability("a")/r.Probability("b"), float64(m.Temperature)); math.Abs(math.Log(odds/want)) > 0.3 {
				t.Errorf("%d hidden: the odds on %q are %v, want %v", hidden, text, odds, want)
			}
		}
	}
}

func TestBaselinesThatAreRefused(t *testing.T) {
	good, path := spelled(60, 1), filepath.Join(t.TempDir(), "a.model")
	const svm, ngram = "testdata/format1/svm.model", "testdata/format1/ngram.model"
	moods := relabelled(good, map[string]string{"negative": "angry", "neutral": "bored", "positive": "positive"})
	for want, training := range map[string]Training{
		"needs polarity labels":  {Recipe: "svm", Examples: moods},
		`no stemmer "tlh"`:       {Recipe: "svm", Stemmer: "tlh"},
		"leave out --epochs":     {Recipe: "svm", Epochs: 2},
		"no setting --hidden":    {Recipe: "svm", Hidden: 2},
		"cannot go on":           {From: svm},
		"only with its own":      {From: ngram, Examples: moods},
		"add --recipe ngram":     {From: ngram, Recipe: "lora"},
		"takes no encoder":       {From: testenv.TinyCheckpoint(t), Recipe: "ngram"},
		"number of buckets":      {Recipe: "ngram", Buckets: 1 << 30},
		`no preparation "scrub"`: {Recipe: "ngram", Preparation: "Mask, scrub"},
	} {
		if training.Examples == nil {
			training.Examples = good
		}
		_, err := Train(t.Context(), path, training)
		fails(t, err, want)
	}
	_, err := Train(t.Context(), path, Training{Recipe: "ngram", Examples: good}, WithVectors(letterWords))
	fails(t, err, "--recipe bilstm")
	if left := must(os.ReadDir(filepath.Dir(path))); len(left) > 0 {
		t.Errorf("they left %v", left)
	}
}

// The features of a model in testdata/format1 must never change either.
func TestFormat1Baselines(t *testing.T) {
	const text = "@Ana I LOVED it!!! Sooo góod :) 好 😂 #best www.a.org, not terrible?"
	for name, want := range map[string][]float32{
		"svm": {0.24358, 0.54583, 0.21059}, "ngram": {0.11381, 0.11036, 0.77583}, "ngram-hidden": {0.104201, 0.028906, 0.866893},
	} {
		near(t, probabilities(t, open(t, "testdata/format1/"+name+".model"), []string{text}), [][]float32{want}, 2e-5)
	}
}

func TestAccentsCountHoweverEncoded(t *testing.T) {
	// The vocabulary has one word that is decomposed, and one that NFC takes apart.
	words := filepath.Join(t.TempDir(), "words.vec")
	content := strings.NewReplacer("\nx ", "\ne\u0301 ", "\ny ", "\n\u09df ").Replace(string(must(os.ReadFile(letterWords))))
	must(0, os.WriteFile(words, []byte(content), 0o600))
	bilstm := open(t, learnBiLSTM(t, Training{Examples: letters(60, 1), Hidden: 8, Epochs: 5, Rate: 0.02}, words))
	for _, r := range must(bilstm.Predict(t.Context(), []string{"\u00e9", "E\u0301", "\u09df", "\u09af\u09bc"})) {
		if r.Note != "" {
			t.Errorf("a word of the vocabulary has the note %q", r.Note)
		}
	}
	for _, m := range []*Model{bilstm, open(t, "testdata/format1/ngram.model"), open(t, "testdata/format1/svm.model")} {
		got := probabilities(t, m, []string{"@jos\u00e9 \u00e9 g\u00f3od \u0439 \ud55c", "@jose\u0301 e\u0301 go\u0301od \u0438\u0306 \u1112\u1161\u11ab"})
		near(t, got[:1], got[1:], 0)
	}
}
