package sentiglot

import (
	"math"
	"os"
	"strings"
	"testing"

	"github.com/sentiglot/sentiglot/internal/testenv"
)

// TestMain keeps packed weights out of the user's cache.
func TestMain(m *testing.M) {
	folder := must(os.MkdirTemp("", "sentiglot-test"))
	defer os.RemoveAll(folder)
	os.Setenv("SENTIGLOT_CACHE", folder)
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, name string, opts ...Option) *Model {
	t.Helper()
	m, err := Open(t.Context(), name, opts...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { m.Close() })
	return m
}

func probabilities(t *testing.T, m *Model, texts []string) (rows [][]float32) {
	for _, r := range must(m.Predict(t.Context(), texts)) {
		rows = append(rows, r.Probabilities)
	}
	return rows
}

func near(t *testing.T, got, want [][]float32, tolerance float64) {
	t.Helper()
	var worst float64
	for i := range want {
		for j := range want[i] {
			worst = max(worst, math.Abs(float64(got[i][j]-want[i][j])))
		}
	}
	if t.Logf("off by at most %.2g", worst); len(want) == 0 || !(worst <= tolerance) {
		t.Errorf("%d rows are off by up to %v", len(want), worst)
	}
}

func fails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Count(err.Error(), "\n") > 1 {
		t.Errorf("got %v, want an error of one or two lines with %q", err, want)
	}
}

func edit(t *testing.T, path string, change func([]byte) []byte) {
	if err := os.WriteFile(path, change(must(os.ReadFile(path))), 0o600); err != nil {
		t.Fatal(err)
	}
}

func corpus(t *testing.T, names ...string) (examples []Example) {
	labels, texts := testenv.Corpus(t, names...)
	for i, text := range texts {
		examples = append(examples, Example{Text: text, Label: labels[i]})
	}
	return examples
}

func textsOf(examples []Example) (texts []string) {
	for _, e := range examples {
		texts = append(texts, e.Text)
	}
	return texts
}
