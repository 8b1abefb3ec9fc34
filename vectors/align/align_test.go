package align

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/testenv"
	"github.com/sentiglot/sentiglot/vectors"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// languages invents two: words in clusters, and the same turned, with noise.
// Word i translates as word i, and one in ten is spelled alike.
func languages(seed uint64, n, dim int) (source, target *vectors.Space, d vectors.Dictionary) {
	random := rand.New(rand.NewPCG(seed, 1))
	normal := func(rows int, scale func(column int) float64) *mat.Dense {
		m := mat.NewDense(rows, dim, nil)
		m.Apply(func(_, j int, _ float64) float64 { return random.NormFloat64() * scale(j) }, m)
		return m
	}
	falling := func(column int) float64 { return math.Pow(0.9, float64(column)) }
	centres, x := normal(12, falling), normal(n, func(int) float64 { return 0.3 })
	x.Apply(func(i, j int, v float64) float64 { return v + centres.At(min(i%12, i%7), j) }, x)
	turn, _, _, _ := decompose(normal(dim, falling))
	z := chain(x, turn)
	z.Add(z, normal(n, func(int) float64 { return 0.05 }))

	var words [2][]string
	var values [2][]float32
	for i := range n {
		pair := vectors.Pair{Source: fmt.Sprint("s", i), Target: fmt.Sprint("t", i)}
		if i%10 == 0 {
			pair.Target = pair.Source
		}
		d, words[0], words[1] = append(d, pair), append(words[0], pair.Source), append(words[1], pair.Target)
		for j := range dim {
			values[0], values[1] = append(values[0], float32(x.At(i, j))), append(values[1], float32(z.At(i, j)))
		}
	}
	return must(vectors.New(words[0], dim, values[0])), must(vectors.New(words[1], dim, values[1])), d
}

func precision(t *testing.T, r *Result, d vectors.Dictionary, nearest bool) float64 {
	return must(vectors.ScoreTranslation(t.Context(), r.Source, r.Target, d, vectors.Retrieval{Nearest: nearest})).At1
}

func TestEveryMethodFindsTheTurn(t *testing.T) {
	source, target, d := languages(1, 500, 18)
	for _, method := range Methods() {
		t.Run(string(method), func(t *testing.T) {
			o := Options{Method: method, Vocabulary: 450, Restarts: 2, Steps: 300, Threads: 1}
			if method == VecmapSemiSupervised {
				o.Dictionary = d[:12]
			} else if method.NeedsDictionary() {
				o.Dictionary = d[:100]
			}
			alone := must(Align(t.Context(), source, target, o))
			if got := precision(t, alone, d[100:], false); got < 0.99 {
				t.Errorf("P@1 is %v", got)
			}
			o.Threads = 0
			if together := must(Align(t.Context(), source, target, o)); !slices.Equal(alone.Source.Matrix(0), together.Source.Matrix(0)) {
				t.Error("the result depends on the threads")
			}
		})
	}
}

func TestUnrelatedSpacesFail(t *testing.T) {
	source, _, _ := languages(1, 400, 18)
	_, target, _ := languages(2, 400, 18)
	for _, method := range []Method{VecmapUnsupervised, MUSEUnsupervised} {
		r, err := Align(t.Context(), source, target, Options{Method: method, Epochs: 2, Steps: 100})
		if !errors.Is(err, ErrFailed) || r == nil || r.Evidence.Sound {
			t.Errorf("%s gives %v, with %+v", method, err, r)
		}
	}
}

func TestBadInput(t *testing.T) {
	source, target, d := languages(1, 60, 8)
	_, wider, _ := languages(1, 60, 9)
	strangers := must(vectors.New([]string{"a"}, 8, make([]float32, 8)))
	for want, c := range map[string]struct {
		target *vectors.Space
		Options
	}{
		"holds NaN":             {must(vectors.New([]string{"a"}, 8, slices.Repeat([]float32{float32(math.NaN())}, 8))), Options{}},
		"has 8 dimensions":      {wider, Options{}},
		"none of the":           {target, Options{Dictionary: vectors.Dictionary{{Source: "no", Target: "such"}}}},
		"too few":               {target, Options{Dictionary: d[:7]}},
		"dictionary is empty":   {target, Options{Method: MUSE}},
		"takes no dictionary":   {target, Options{Method: MUSEUnsupervised, Dictionary: d}},
		"no spelling in common": {strangers, Options{Method: VecmapIdentical}},
		"there is no method":    {target, Options{Method: "magic"}},
		"may be negative":       {target, Options{Epochs: -1}},
		"wide":                  {target, Options{Hidden: 1 << 30}},
	} {
		if _, err := Align(t.Context(), source, c.target, c.Options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := Align(ctx, source, target, Options{Progress: func(string, int) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// However few or alike the vectors, the result is an error or finite.
func TestDegenerateSpaces(t *testing.T) {
	for _, values := range [][]float32{{1, 2}, {0, 0, 0, 0}, {1, 1, 1, 1, 1, 1}, {1, 0, 2, 0, -3, 0}, {3e38, 1, -3e38, 2, 1e-44, 0}} {
		words := []string{"a", "b", "c"}[:len(values)/2]
		s := must(vectors.New(words, 2, values))
		for i, method := range slices.Concat(Methods(), Methods()) {
			o := Options{Method: method, Raw: i < len(Methods()), Epochs: 1, Steps: 3}
			for _, word := range words {
				if method.NeedsDictionary() {
					o.Dictionary = append(o.Dictionary, vectors.Pair{Source: word, Target: word})
				}
			}
			r, _ := Align(t.Context(), s, s, o)
			if r != nil && slices.ContainsFunc(r.Source.Matrix(0), func(v float32) bool { return !(math.Abs(float64(v)) <= math.MaxFloat32) }) {
				t.Errorf("%s of %v gives %v", method, values, r.Source.Matrix(0))
			}
		}
	}
}

func TestRoughRotation(t *testing.T) {
	source, target, _ := languages(1, 200, 40)
	j := must(newJob(source, target, Options{}))
	m := j.moments(kernel.Dense(source.Matrix(0), 40), kernel.Dense(target.Matrix(0), 40), pairing{upTo(200), upTo(200)})
	m = scaled(m, func(column int) float64 { return math.Pow(0.85, float64(column)) })
	got, want := must(j.roughRotation(m)), must(rotation(m))
	for i := range want.Rows {
		if !slices.EqualFunc(got.Row(i), want.Row(i), func(a, b float32) bool { return math.Abs(float64(a-b)) < 2e-3 }) {
			t.Fatalf("row %d is %v, want %v", i, got.Row(i), want.Row(i))
		}
	}
}

// Each step must move its weights by the rate times the gradient that finite differences give.
func TestAdversaryGradients(t *testing.T) {
	source, target, _ := languages(1, 50, 5)
	x, z := kernel.Dense(source.Matrix(0), 5), kernel.Dense(target.Matrix(0), 5)
	for _, path := range kernel.Paths() {
		for part := range 7 {
			a := newAdversary(path, rand.New(rand.NewPCG(1, 2)), x, z, narrow(mat.NewDense(5, 5, slices.Repeat([]float64{1, 0.2, -0.4}, 9)[:25])), 19)
			a.draw()
			m, label, train := a.w, smoothing, a.trainMap
			if part < 6 {
				m, label, train = []matrix{a.layers[part/2].weight, a.layers[part/2].bias}[part%2], 1-smoothing, a.trainDiscriminator
			}
			var want []float64
			for i := range m.Rows * m.Cols {
				value := &m.Row(i / m.Cols)[i%m.Cols]
				old := *value
				*value = old + 1e-6
				above, high := plainLoss(a, label), *value
				*value = old - 1e-6
				want = append(want, float64(old)-0.5*(above-plainLoss(a, label))/float64(high-*value))
				*value = old
			}
			train(0.5)
			for i := range want {
				if got := m.Row(i / m.Cols)[i%m.Cols]; math.Abs(float64(got)-want[i]) > 1e-6 {
					t.Fatalf("%s, part %d, value %d: got %v, want %v", path.Name, part, i, got, want[i])
				}
			}
		}
	}
}

func plainLoss(a *adversary, label float64) (loss float64) {
	times := func(in []float64, w matrix) []float64 {
		out := make([]float64, w.Cols)
		for i, v := range in {
			for j, weight := range w.Row(i) {
				out[j] += v * float64(weight)
			}
		}
		return out
	}
	for i := range 2 * half {
		row, want := times([]float64{1}, a.batch.RowRange(i, i+1)), 1-label
		if i < half {
			row, want = times(times([]float64{1}, a.sources.RowRange(i, i+1)), a.w), label
		}
		for depth, l := range a.layers {
			row = times(row, l.weight)
			for j := range row {
				if row[j] += float64(l.bias.Data[j]); depth < 2 && row[j] < 0 {
					row[j] *= slope
				}
			}
		}
		loss += (math.Log1p(math.Exp(row[0])) - want*row[0]) / (2 * half)
	}
	return loss
}

// The figures for a dictionary are NumPy's for Procrustes and the original vecmap's.
func TestSpanishToEnglish(t *testing.T) {
	open := func(name string) *vectors.Space {
		return must(vectors.Open(t.Context(), testenv.Shared(t, "data/vectors/es-en/"+name+".vec.gz")))
	}
	read := func(name string) vectors.Dictionary {
		return must(vectors.ReadDictionary(t.Context(), testenv.Shared(t, "data/dictionaries/for-vectors/es-en."+name+".txt.gz")))
	}
	source, target, train, test := open("es"), open("en"), read("train"), read("test")
	for _, c := range []struct {
		Options
		nearest     bool
		least, most float64
	}{
		{Options{Method: MUSE, Dictionary: train}, true, 0.7655, 0.767},
		{Options{Method: Vecmap, Dictionary: train}, false, 0.811, 0.813},
		{Options{Method: VecmapUnsupervised}, false, 0.79, 0},
		{Options{Method: MUSEUnsupervised, Restarts: 2}, false, 0.65, 0},
	} {
		if testing.Short() && c.Dictionary == nil {
			continue
		}
		if got := precision(t, must(Align(t.Context(), source, target, c.Options)), test, c.nearest); got < c.least || got > cmp.Or(c.most, 1) {
			t.Errorf("%s: P@1 is %v, want %v", c.Method, got, c.least)
		}
	}
}
