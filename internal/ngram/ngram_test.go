package ngram

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sentiglot/sentiglot/internal/kernel"
)

func TestTokens(t *testing.T) {
	var r reader
	r.split("  SOOOO Góod!!!:) can’t\u200d😂😂😂 好的 B52 \xff")
	var got []string
	for _, token := range r.tokens {
		var runes []rune
		for _, char := range r.chars[token.start:token.end] {
			runes = append(runes, rune(char>>3))
		}
		got = append(got, string(runes))
	}
	if want := "soo góod !!:) can't 😂 😂 好 的 b00 \ufffd"; strings.Join(got, " ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func random(s Shape) *Model {
	r := rand.New(rand.NewPCG(1, 2))
	m, _ := New(s, 100, r)
	for i := range m.table {
		m.table[i] = r.Uint32() | 0xe0 // The first value is large, to overflow a lane if it can.
	}
	m.scale = 0.001
	return m
}

// logitsOf is the model in the plainest terms.
func logitsOf(m *Model, text string) []float32 {
	r := reader{buckets: uint64(m.Buckets)}
	r.read(text)
	sum, logits := make([]float32, m.width()), make([]float32, m.Classes)
	for _, row := range r.rows {
		for j := range sum {
			sum[j] += float32(kernel.Cast[byte](m.table)[int(row)*4*m.quads()+j]) - 128
		}
	}
	m.apply(logits, sum, m.scale*unit(len(r.rows)))
	return logits
}

func TestScorerAddsEveryRow(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	pieces := rapid.SampledFrom([]string{"a", "b", "é", "я", " ", " ", "!", "😂", "\xc3", strings.Repeat("xy", 40)})
	for _, shape := range []Shape{{1000, 0, 3}, {1000, 0, 6}, {77, 9, 2}} {
		m := random(shape)
		score, got := m.Scorer(), make([]float32, shape.Classes)
		rapid.Check(t, func(t *rapid.T) {
			text := strings.Join(rapid.SliceOfN(pieces, 0, 200).Draw(t, "pieces"), "")
			if score(got, text); !slices.Equal(got, logitsOf(m, text)) {
				t.Errorf("got %v, want %v", got, logitsOf(m, text))
			}
		})
	}
}

func TestGradientAgainstDifferences(t *testing.T) {
	for _, shape := range []Shape{{50, 0, 3}, {50, 0, 5}, {50, 40, 3}} {
		m, target := random(shape), []float32{0.2, 1.3, 0.5, 0, 0}[:shape.Classes]
		m.bias[0] = -9 // This hidden unit leaks.
		// step returns the loss with one value of a row changed, and that row's step.
		step := func(row uint32, j int, change float32) (float32, []float32) {
			copied := *m
			copied.dense = dense{slices.Clone(m.bias), slices.Clone(m.out)}
			l := newLearner(&copied, Settings{Path: kernel.Paths()[0]}, 1)
			l.widen(m)
			l.row(row)[j] += change
			l.readers[0].rows = []uint32{1, 2, 3, 4}
			l.add(&l.parts[0], 1)
			return 2 * l.descend([]int{0}, target, 1), l.steps // The target weighs 2.
		}
		_, steps := step(2, 0, 0)
		for j := range m.width() {
			above, _ := step(2, j, 0.02)
			below, _ := step(2, j, -0.02)
			if want := (below - above) / 0.04; math.Abs(float64(steps[j]-want)) > 1e-3 {
				t.Errorf("%v, value %d: the step is %v, want %v", shape, j, steps[j], want)
			}
		}
	}
}

func TestCoresAndMemoryChangeLittle(t *testing.T) {
	var texts []string
	var targets []float32
	for i := range 600 {
		texts, targets = append(texts, []string{"bad ", "good "}[i%2]+string(rune('a'+i%26))), append(targets, float32(1-i%2), float32(i%2))
	}
	var logits [][]float32
	defer func(n int) { keptText = n }(keptText)
	for _, c := range [][2]int{{1, keptText}, {3, keptText}, {1, 0}, {3, 0}} {
		threads := c[0]
		keptText = c[1]
		m, _ := New(Shape{Classes: 2}, 5000, nil)
		m, err := m.Learn(t.Context(), texts, targets, Settings{Epochs: 30, Batch: 128, Threads: threads, Rate: 1, Path: kernel.Paths()[0], Stepped: func(int, float64) {}})
		if err != nil {
			t.Fatal(err)
		}
		logits = append(logits, logitsOf(m, "good q"))
	}
	for _, other := range logits {
		if first := logits[0][1] - logits[0][0]; first < 1 || math.Abs(float64(first-other[1]+other[0])) > 0.01 {
			t.Errorf("got %v", logits)
		}
	}
}
