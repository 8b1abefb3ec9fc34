package sentiglot

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sentiglot/sentiglot/internal/testenv"
)

// letterWords is the vectors of the letters a to z.
const letterWords = "testdata/format1/letters.vec"

func learnBiLSTM(t *testing.T, training Training, vectors string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a.model")
	training.Recipe = "bilstm"
	_, err := Train(t.Context(), path, training, WithVectors(vectors), WithThreads(1))
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// The same letters make both classes, so no bag of words can tell them apart.
func TestBiLSTMLearnsOrder(t *testing.T) {
	ordered := func(n int, seed uint64) (examples []Example) {
		for i, e := range letters(n, seed) {
			examples = append(examples, Example{Text: []string{"p q ", "q p "}[i%2] + e.Text, Label: []string{"rising", "falling"}[i%2]})
		}
		return examples
	}
	path := learnBiLSTM(t, Training{Examples: ordered(1200, 1), Hidden: 16, Epochs: 6, Rate: 0.02}, letterWords)
	m := open(t, path)
	if got := accuracy(t, m, ordered(100, 2)); got < 0.9 || len(must(m.Embed(t.Context(), []string{"a"}))[0]) != 32 {
		t.Errorf("the accuracy is %v, or the vectors are not those of 16 units each way", got)
	}

	// With no learning to speak of, a further training must give the model back.
	again := learnBiLSTM(t, Training{From: path, Examples: ordered(40, 3), Epochs: 1, Rate: 1e-9}, "")
	if got, want := accuracy(t, open(t, again), ordered(100, 2)), accuracy(t, m, ordered(100, 2)); got != want {
		t.Errorf("the accuracy went from %v to %v", want, got)
	}
	_, err := Train(t.Context(), again, Training{Recipe: "bilstm", From: path, Examples: ordered(40, 3), Hidden: 8})
	fails(t, err, "--hidden")
}

func TestBiLSTMNeedsItsOwnVectors(t *testing.T) {
	folder, content := t.TempDir(), must(os.ReadFile(letterWords))
	first, moved := filepath.Join(folder, "first.vec"), filepath.Join(folder, "moved.vec")
	must(0, os.WriteFile(first, content, 0o600))
	training := Training{Recipe: "bilstm", Examples: letters(60, 1), Hidden: 8, Epochs: 5, Rate: 0.02}
	path := learnBiLSTM(t, training, first)
	want := probabilities(t, open(t, path), []string{"b a d"})

	must(0, os.Rename(first, moved))
	_, err := Open(t.Context(), path)
	fails(t, err, first+"; say where they are with --vectors")
	near(t, probabilities(t, open(t, path, WithVectors(moved)), []string{"b a d"}), want, 0)

	// Other vectors of the same size and date, and then no vectors at all.
	date := must(os.Stat(moved)).ModTime()
	for _, other := range [][]byte{bytes.Replace(content, []byte("\nb "), []byte("\nB "), 1), []byte("no vectors")} {
		must(0, os.WriteFile(moved, other, 0o600))
		must(0, os.Chtimes(moved, date, date))
		_, err = Open(t.Context(), path, WithVectors(moved))
		fails(t, err, "that it was trained on, which were at "+first)
	}

	for vectors, want := range map[string]string{"": "--vectors", first: "first.vec", moved: "moved.vec"} {
		_, err = Train(t.Context(), path, training, WithVectors(vectors))
		fails(t, err, want)
	}
	must(0, os.WriteFile(first, []byte("1 2\nuno 0.5 1\n"), 0o600))
	_, err = Train(t.Context(), path, training, WithVectors(first))
	fails(t, err, "no word of the texts")
}

func TestBiLSTMNotesATextWithNoKnownWord(t *testing.T) {
	m := open(t, "testdata/format1/bilstm.model", WithVectors(letterWords), WithThreads(3))
	texts := slices.Repeat([]string{"b a d", "B unheard A D", "你好 unheard", " ", strings.Repeat("b a d ", 100)}, 60)
	results := must(m.Predict(t.Context(), texts))
	for i, r := range results {
		got := fmt.Sprint(r.Label != "", " ", r.Note)
		if want := []string{"true ", "true ", "true no known word", "false " + results[3].Note, "true " + results[4].Note}[i%5]; got != want {
			t.Fatalf("text %d gives %q, want %q", i, got, want)
		}
		if same := results[[]int{0, 0, 2, 3, 4}[i%5]]; !slices.Equal(r.Probabilities, same.Probabilities) {
			t.Fatalf("text %d gives %v, want %v", i, r.Probabilities, same.Probabilities)
		}
	}
	if !strings.Contains(results[4].Note, "3") || strings.Contains(results[3].Note, "known") {
		t.Errorf("a blank text has the note %q, and one of three windows %q", results[3].Note, results[4].Note)
	}
}

// BPEmb is two files, and either names both.
func TestBiLSTMOnPieces(t *testing.T) {
	folder := t.TempDir()
	must(0, os.CopyFS(folder, os.DirFS(testenv.Shared(t, "data/formats/bpemb"))))
	tokenizer, table := filepath.Join(folder, "en.wiki.bpe.vs1000.model"), filepath.Join(folder, "en.wiki.bpe.vs1000.d25.w2v.bin")
	training := Training{Recipe: "bilstm", Examples: letters(60, 1), Hidden: 8, Epochs: 5, Rate: 0.02}
	path := learnBiLSTM(t, training, tokenizer)
	m := open(t, path, WithVectors(table))
	if results := must(m.Predict(t.Context(), []string{"Unheard", "你好"})); results[0].Note != "" || results[1].Note != "no known word" {
		t.Errorf("got %+v", results)
	}
	m.Close()
	_, err := Train(t.Context(), tokenizer, training, WithVectors(table))
	fails(t, err, "choose another name")

	edit(t, table, func(b []byte) []byte { b[len(b)-4]++; return b })
	_, err = Open(t.Context(), path)
	fails(t, err, "are not those")
}

func TestBiLSTMTakesPunctuationForNoWord(t *testing.T) {
	words := filepath.Join(t.TempDir(), "words.vec")
	content := strings.NewReplacer("\nx ", "\n! ", "\ny ", "\n:) ").Replace(string(must(os.ReadFile(letterWords))))
	must(0, os.WriteFile(words, []byte(content), 0o600))
	m := open(t, learnBiLSTM(t, Training{Examples: letters(60, 1), Hidden: 8, Epochs: 5, Rate: 0.02}, words))
	if results := must(m.Predict(t.Context(), []string{"привет!", "привет :)"})); results[0].Note != "no known word" || results[1].Note != "" {
		t.Errorf("got %+v", results)
	}
}
