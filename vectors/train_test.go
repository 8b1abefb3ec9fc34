package vectors

import (
	"context"
	"errors"
	"iter"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sentiglot/sentiglot/internal/kernel"
)

func inTurn(texts []string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for _, text := range texts {
			if !yield(text, nil) {
				return
			}
		}
	}
}

// trained trains on one thread: more share vectors without locks, by design.
func trained(t testing.TB, texts []string, settings Training) *Space {
	t.Helper()
	settings.Threads = 1
	s, err := Train(t.Context(), inTurn(texts), settings)
	succeed(t, err)
	return s
}

// topics returns sets of made-up words, and texts that each keep to one set
// until their last word.
func topics() (sets [6][8]string, texts []string) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range sets {
		for j := range sets[i] {
			for range 6 {
				sets[i][j] += string([]rune("abcdefghijklmnñopqrstuvwxyzдж")[r.IntN(29)])
			}
		}
	}
	for range 1500 {
		var words []string
		for set := sets[r.IntN(len(sets))]; len(words) < 2 || r.IntN(8) > 0; {
			words = append(words, set[r.IntN(len(set))])
		}
		// GloVe learns that two words are apart only from their meeting rarely.
		words = append(words, sets[r.IntN(len(sets))][r.IntN(len(sets[0]))])
		texts = append(texts, strings.Join(words, " "))
	}
	return sets, texts
}

func likeness(s *Space, a, b string) float64 {
	x, y := make([]float32, s.Dim()), make([]float32, s.Dim())
	s.Mean(x, a)
	s.Mean(y, b)
	return float64(adder.Dot(x, y)) / math.Sqrt(float64(adder.Dot(x, x)*adder.Dot(y, y)))
}

func TestTrainingFindsTopics(t *testing.T) {
	sets, texts := topics()
	for _, path := range kernel.Paths() {
		t.Setenv("SENTIGLOT_CPU", path.Name)
		for _, settings := range []Training{{}, {Negatives: 8}, {Method: CBOW}, {Method: CBOW, Window: 1, Negatives: 2}, {Method: BPEGloVe, Epochs: 30}} {
			settings.Dim, settings.Buckets, settings.Sample = 12, 20_000, 0.01
			s := trained(t, texts, settings)
			for i, set := range sets {
				for _, word := range append(set[1:], set[1]+"s") { // the last is unseen
					if near, far := likeness(s, word, set[0]), likeness(s, word, sets[(i+1)%len(sets)][0]); !(near > far+0.2) {
						t.Fatalf("%s, %+v: %q has cosine %.2f within its topic and %.2f outside", path.Name, settings, word, near, far)
					}
				}
			}
		}
	}
}

func TestSeedDecides(t *testing.T) {
	_, texts := topics()
	for _, method := range []Method{Skipgram, CBOW, BPEGloVe} {
		settings := Training{Method: method, Dim: 5, Epochs: 2, Buckets: 100}
		want := trained(t, texts, settings)
		sameVectors(t, string(method), trained(t, append([]string{"", " \t", "__label__x"}, texts...), settings), want)
		sameVectors(t, string(method), opened(t, savedAs(t, want, "a.bin")), want)
		if settings.Seed = 1; slices.Equal(trained(t, texts, settings).Matrix(0), want.Matrix(0)) {
			t.Errorf("%s ignores its seed", method)
		}
	}
}

func TestBookOnOneLine(t *testing.T) {
	sets, texts := topics()
	book := strings.Repeat(strings.Join(texts, " ")+" ", 3)
	for _, method := range []Method{Skipgram, CBOW, BPEGloVe} {
		s := trained(t, []string{book}, Training{Method: method, Dim: 8, Window: 2, Sample: 1, Buckets: 10_000})
		if near, far := likeness(s, sets[0][0], sets[0][1]), likeness(s, sets[0][0], sets[1][0]); !(near > far) {
			t.Errorf("%s: cosine %.2f within a topic and %.2f outside", method, near, far)
		}
	}
}

func TestTrainingFailures(t *testing.T) {
	_, texts := topics()
	dir := t.TempDir()
	for _, c := range []struct {
		texts    []string
		settings Training
		want     string
	}{
		{nil, Training{}, "no words"},
		{[]string{"too few words"}, Training{}, "too small"},
		{[]string{"xyz"}, Training{Method: BPEGloVe}, "too small"},
		{slices.Repeat([]string{"one"}, 9), Training{Method: BPEGloVe}, "too small"},
		{texts, Training{Rate: 100, Sample: 1, Epochs: 1}, "lower the learning rate"},
		{texts, Training{Method: "glove"}, "no method"},
		{texts, Training{Dim: -1}, "dimensions must be"},
		{texts, Training{MinN: 5, MaxN: 4}, "shortest n-gram must be"},
		{texts, Training{Rate: math.NaN()}, "learning rate must be"},
	} {
		c.settings.TempDir, c.settings.Threads = dir, 1
		if _, err := Train(t.Context(), inTurn(c.texts), c.settings); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v gives %v, want %q", c.settings, err, c.want)
		}
	}
	if _, err := Train(t.Context(), func(yield func(string, error) bool) { yield("", os.ErrClosed) }, Training{TempDir: dir}); !errors.Is(err, os.ErrClosed) {
		t.Errorf("a failing corpus gives %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := Train(ctx, inTurn(texts), Training{TempDir: dir, Threads: 1, Progress: func(int, float64) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupted training gives %v", err)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}
