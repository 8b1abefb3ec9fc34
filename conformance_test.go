package sentiglot

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sentiglot/sentiglot/internal/recipe"
	"github.com/sentiglot/sentiglot/internal/testenv"
)

// shallowMiniLM returns the folder of a real encoder that is quick to train:
// MiniLM's first layer.
func shallowMiniLM(t *testing.T) string {
	folder := t.TempDir()
	for _, name := range []string{"model.safetensors", "tokenizer.json"} {
		must(0, os.Symlink(testenv.HubFile(t, miniLM, name), filepath.Join(folder, name)))
	}
	config := must(os.ReadFile(testenv.HubFile(t, miniLM, "config.json")))
	must(0, os.WriteFile(filepath.Join(folder, "config.json"), bytes.Replace(config, []byte(`"num_hidden_layers": 12`), []byte(`"num_hidden_layers": 1`), 1), 0o600))
	return folder
}

// vectorsFrom writes what an encoder gives for each word of some examples.
func vectorsFrom(t *testing.T, encoder string, examples []Example) string {
	words := slices.Compact(slices.Sorted(strings.FieldsFuncSeq(strings.ToLower(strings.Join(textsOf(examples), " ")), func(r rune) bool { return r < 'a' || r > 'z' })))
	const dimension = 96
	file := fmt.Appendln(nil, len(words), dimension)
	for i, vector := range must(open(t, encoder).Embed(t.Context(), words)) {
		file = fmt.Appendln(file, words[i], strings.Trim(fmt.Sprintf("%.3f", vector[:dimension]), "[]"))
	}
	path := filepath.Join(t.TempDir(), "words.vec")
	must(0, os.WriteFile(path, file, 0o600))
	return path
}

// Whatever its recipe, a model learns a small real corpus, is from its file what
// it was in training, and has one answer for a text.
func TestConformance(t *testing.T) {
	examples, dev, encoder := corpus(t, "nusax/en.train"), corpus(t, "nusax/en.test"), shallowMiniLM(t)
	for _, name := range slices.Sorted(maps.Keys(recipe.All)) {
		t.Run(name, func(t *testing.T) {
			training := map[string]Training{"finetune": {Epochs: 2, Batch: 8, Rate: 3e-4}, "lora": {Epochs: 2, Batch: 8, Rate: 2e-3}, "bilstm": {Epochs: 8, Rate: 5e-3}}[name]
			training.Recipe, training.Examples, training.Dev, training.Preparation = name, examples, dev, "mask,lowercase"
			options, path := []Option{WithPrecision(F32), WithThreads(1)}, filepath.Join(t.TempDir(), "a.model")
			if !recipe.All[name].Whole {
				training.From = encoder
			} else if name == "bilstm" {
				options = append(options, WithVectors(vectorsFrom(t, encoder, slices.Concat(examples, dev))))
			}
			report, err := Train(t.Context(), path, training, options...)
			if err != nil {
				t.Fatal(err)
			}
			// The commonest class has 38%.
			got := accuracy(t, open(t, path, options...), dev)
			if t.Log(got); got < 0.55 || math.Abs(got-float64(report.Scores.Accuracy)) > 1.5/float64(len(dev)) {
				t.Errorf("the accuracy is %v, and was %v in training", got, report.Scores.Accuracy)
			}

			texts := slices.Concat([]string{"@Ana SO GOOD https://a.b/c", "@user so good http", " ", strings.Repeat("very bad ", 300)}, anyTexts(40), textsOf(dev[:260]))
			want := must(open(t, path, WithThreads(1)).Predict(t.Context(), texts))
			if !reflect.DeepEqual(want[0], want[1]) || want[2].Label != "" || want[3].Label == "" {
				t.Errorf("two texts that are prepared alike, a blank one and a long one give %v", want[:4])
			}
			m := open(t, path, WithThreads(3))
			if !reflect.DeepEqual(must(m.Predict(t.Context(), texts)), want) {
				t.Error("three threads change the answers")
			}
			for i := 0; i < len(texts); i += 15 {
				if alone := must(m.Predict(t.Context(), texts[i:i+1]))[0]; !reflect.DeepEqual(alone, want[i]) {
					t.Errorf("text %d gives %v alone, and %v in a batch", i, alone, want[i])
				}
			}
		})
	}
}
