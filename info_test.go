package sentiglot

import (
	"path/filepath"
	"testing"

	"github.com/sentiglot/sentiglot/internal/nn"
	"github.com/sentiglot/sentiglot/internal/testenv"
)

func TestInfoTokensAndLogits(t *testing.T) {
	folder := testenv.TinyCheckpoint(t)
	m := open(t, folder, WithThreads(3), WithPrecision(F32))
	if got, want := m.Info(), (Info{filepath.Base(folder), F32, 3, 64, "mean"}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := m.Tokens("ab c"); got != 5 {
		t.Errorf("got %d tokens", got)
	}
	texts := []string{"good"}
	want := must(m.engine.Classify(t.Context(), texts))[0].Values
	near(t, [][]float32{must(m.Predict(t.Context(), texts))[0].Logits()}, [][]float32{want}, 1e-5)

	merged := must(open(t, folder, WithLabels(map[string]string{"neutral": "negative"})).Predict(t.Context(), texts))[0]
	got := merged.Logits()
	nn.Softmax(got, got, 1)
	near(t, [][]float32{got}, [][]float32{merged.Probabilities}, 1e-6)
}
