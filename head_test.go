package sentiglot

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/sentiglot/sentiglot/internal/testenv"
	"github.com/sentiglot/sentiglot/internal/weights"
)

func TestHeadWithAHiddenLayer(t *testing.T) {
	encoder := testenv.Checkpoint(t, map[string]any{"architectures": []string{"BertModel"}})
	path, report := learn(t, Training{Recipe: "head", From: encoder, Hidden: 8, Examples: letters(1100, 1)})
	f := must(weights.Open(path))
	defer f.Close()
	want := accuracy(t, open(t, path), letters(300, 2))
	if hidden := f.Tensors["head.hidden.weight"]; hidden == nil || hidden.Shape[0] != 8 || want < 0.8 || report.Scores.Accuracy < 0.8 {
		t.Fatalf("the hidden layer is %v, and the accuracy %v held out and %v in use", hidden, report.Scores.Accuracy, want)
	}
	// With no learning to speak of, a further training must give the head back.
	again, _ := learn(t, Training{Recipe: "head", From: path, Examples: letters(60, 3), Epochs: 1, Rate: 1e-9})
	if got := accuracy(t, open(t, again), letters(300, 2)); got != want {
		t.Errorf("the accuracy went from %v to %v", want, got)
	}
}

func TestEncodingsAreKept(t *testing.T) {
	cache, path := t.TempDir(), filepath.Join(t.TempDir(), "a.model")
	usual := Training{Recipe: "head", From: testenv.TinyCheckpoint(t), Examples: letters(700, 1), Epochs: 2, Rate: 0.02}
	// encoded returns how many texts a training had to encode.
	encoded := func(training Training, stop bool, opts ...Option) (n int) {
		t.Helper()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		training.Progress = func(p Progress) {
			if p.Part == "encoding" {
				if n = p.Step; stop {
					cancel()
				}
			}
		}
		if _, err := Train(ctx, path, training, append(opts, WithCache(cache), WithThreads(1))...); err != nil && !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		return n
	}
	before, after := encoded(usual, true), encoded(usual, false)
	want := must(os.ReadFile(path))
	if again := encoded(usual, false); before == 0 || after == 0 || before+after > 700 || again != 0 || !bytes.Equal(must(os.ReadFile(path)), want) {
		t.Fatalf("it encoded %d texts, then %d, then %d; or the model differs", before, after, again)
	}

	files := must(filepath.Glob(filepath.Join(cache, "packed", "encodings", "*")))
	for _, file := range append(files, filepath.Dir(files[0])) {
		if mode := must(os.Stat(file)).Mode(); mode&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has the mode %v", file, mode)
		}
	}
	for _, file := range files {
		edit(t, file, func(b []byte) []byte {
			for _, e := range usual.Examples {
				if bytes.Contains(b, []byte(e.Text[:11])) {
					t.Fatalf("%s holds a text", file)
				}
			}
			b[len(b)/2]++
			return b
		})
	}
	if n := encoded(usual, false); n != before+after || !bytes.Equal(must(os.ReadFile(path)), want) {
		t.Errorf("with a damaged cache it encoded %d texts, or the model differs", n)
	}

	usual.Examples = usual.Examples[:60]
	lower, other := usual, usual
	lower.Preparation, other.From = "lowercase", "testdata/format1/finetune.model"
	if encoded(usual, false) != 0 || encoded(lower, false) == 0 || encoded(other, false) == 0 || encoded(usual, false, WithPrecision(F32)) == 0 {
		t.Error("encodings are not those of one encoder, precision and preparation")
	}
	t.Setenv("SENTIGLOT_ENCODINGS_MB", "0")
	if encoded(usual, false) == 0 {
		t.Error("the cache was used though it is switched off")
	}
	t.Setenv("SENTIGLOT_ENCODINGS_MB", "2GB")
	_, err := Train(t.Context(), path, usual)
	fails(t, err, "whole number of megabytes")
}
