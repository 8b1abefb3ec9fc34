package vectors

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"runtime"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/wordvec"
)

// A Method is a way to train vectors.
type Method string

// The methods. The first two are fastText's. BPEGloVe is MultiBPEmb's: one
// byte-pair vocabulary for all the text, and GloVe on its pieces.
const (
	Skipgram Method = "skipgram"
	CBOW     Method = "cbow"
	BPEGloVe Method = "bpe-glove"
)

// Training holds the settings of Train. A zero stands for the default, which is
// that of fastText or, after a semicolon, that for BPEGloVe.
type Training struct {
	Method   Method  // Skipgram
	Dim      int     // 100
	Epochs   int     // 5; 15
	Rate     float64 // 0.05
	Window   int     // on each side: 5; 15
	MinCount int     // of a word, or of a piece: 5

	// For Skipgram and CBOW.
	Negatives  int     // 5
	Sample     float64 // words more frequent than this are thinned out: 0.0001
	MinN, MaxN int     // the lengths of character n-grams: 3 to 6
	Buckets    int     // for n-grams: 2,000,000
	NoGrams    bool    // train whole words alone, as word2vec does

	// For BPEGloVe.
	Pieces int // the most in the vocabulary: 25,000

	Seed    uint64 // with one thread, a seed always gives the same vectors
	Threads int    // all that are usable
	// TempDir holds the corpus during training, at about two bytes a word, and
	// GloVe's counts. The default is the system's folder for temporary files.
	TempDir string
	// Progress, if set, is told how many words or pairs are done, and what
	// fraction of the training that is.
	Progress func(done int, fraction float64)
}

// Check returns the error that Train would give for the settings.
func (t Training) Check() error {
	_, err := t.settings()
	return err
}

func (t Training) settings() (*wordvec.Settings, error) {
	epochs, window := 5, 5
	switch t.Method {
	case "", Skipgram, CBOW:
	case BPEGloVe:
		epochs, window = 15, 15
	default:
		return nil, fmt.Errorf("no method %q: use %s, %s or %s", t.Method, Skipgram, CBOW, BPEGloVe)
	}
	s := &wordvec.Settings{
		Dim: cmp.Or(t.Dim, 100), Epochs: cmp.Or(t.Epochs, epochs), Rate: cmp.Or(t.Rate, 0.05), Window: cmp.Or(t.Window, window),
		MinCount: cmp.Or(t.MinCount, 5), Threads: cmp.Or(t.Threads, runtime.GOMAXPROCS(0)), Seed: t.Seed, Progress: t.Progress,
		CBOW: t.Method == CBOW, Negatives: cmp.Or(t.Negatives, 5), Sample: cmp.Or(t.Sample, 1e-4), Pieces: cmp.Or(t.Pieces, 25_000),
	}
	s.Grams.Min = cmp.Or(t.MinN, min(3, cmp.Or(t.MaxN, 3)))
	s.Grams.Max, s.Grams.Buckets = cmp.Or(t.MaxN, max(6, s.Grams.Min)), cmp.Or(t.Buckets, 2_000_000)
	for _, r := range []struct {
		name               string
		value, least, most int
	}{
		{"dimensions", s.Dim, 1, 1 << 12}, {"epochs", s.Epochs, 1, 1e6}, {"window", s.Window, 1, 500},
		{"minimum count", s.MinCount, 1, math.MaxInt32}, {"negatives", s.Negatives, 1, 1000}, {"threads", s.Threads, 1, 1 << 12},
		{"longest n-gram", s.Grams.Max, 1, longestGram}, {"shortest n-gram", s.Grams.Min, 1, s.Grams.Max},
		{"buckets", s.Grams.Buckets, 1, 1e8}, {"pieces", s.Pieces, 16, 1e7},
	} {
		if r.value < r.least || r.value > r.most {
			return nil, fmt.Errorf("the %s must be from %d to %d, not %d", r.name, r.least, r.most, r.value)
		}
	}
	if !(s.Rate > 0 && s.Rate <= 100 && s.Sample > 0 && s.Sample <= 1) {
		return nil, fmt.Errorf("the learning rate must be above 0 and at most 100, and the sampling threshold above 0 and at most 1, not %g and %g", s.Rate, s.Sample)
	}
	if t.NoGrams {
		s.Grams = wordvec.Grams{}
	}
	if s.Progress == nil {
		s.Progress = func(int, float64) {}
	}
	var err error
	if s.Path, err = kernel.Chosen(); err != nil {
		return nil, err
	}
	return s, nil
}

// Train learns vectors from texts, such as the lines of a file, which it reads
// once and does not keep in memory. The first error among them ends it.
func Train(ctx context.Context, texts iter.Seq2[string, error], t Training) (*Space, error) {
	settings, err := t.settings()
	if err != nil {
		return nil, err
	}
	prepared := texts
	if t.Method == BPEGloVe {
		prepared = func(yield func(string, error) bool) {
			texts(func(text string, err error) bool { return yield(wordvec.Fold(text), err) })
		}
	}
	corpus, err := wordvec.Read(ctx, prepared, t.TempDir)
	if err != nil {
		return nil, err
	}
	defer corpus.Close()
	if t.Method == BPEGloVe {
		return trainPieces(ctx, corpus, settings)
	}
	return trainFastText(ctx, corpus, settings)
}

func trainPieces(ctx context.Context, corpus *wordvec.Corpus, settings *wordvec.Settings) (*Space, error) {
	pieces, matrix, err := wordvec.TrainPieces(ctx, corpus, settings)
	if err != nil {
		return nil, err
	}
	s := newSpace(pieces, settings.Dim, denseOf(matrix, settings.Dim))
	return s, s.setPieces(wordvec.PieceModel(pieces))
}

func trainFastText(ctx context.Context, corpus *wordvec.Corpus, t *wordvec.Settings) (*Space, error) {
	m, err := wordvec.TrainFastText(ctx, corpus, t)
	if err != nil {
		return nil, err
	}
	rowOf, input, output := m.RowOf, m.Input, m.Output
	s := newSpace(m.Words, t.Dim, dense(func(i int) []float32 {
		if rowOf[i] < 0 {
			return nil
		}
		return input.Row(int(rowOf[i]))[:t.Dim]
	}))
	s.fastText = &fastText{
		args: fastTextArgs{
			Dim: int32(t.Dim), Window: int32(t.Window), Epochs: int32(t.Epochs), MinCount: int32(t.MinCount), Negatives: int32(t.Negatives),
			WordGrams: 1, Loss: negativeSampling, Model: skipgramModel, UpdateRate: 100, Sample: t.Sample,
			Buckets: int32(t.Grams.Buckets), MinN: int32(t.Grams.Min), MaxN: int32(t.Grams.Max),
		},
		words: len(m.Words), counts: m.Counts, tokens: int64(corpus.Tokens),
		output: dense(func(i int) []float32 { return output.Row(i)[:t.Dim] }),
	}
	if t.CBOW {
		s.fastText.args.Model = cbowModel
	}
	return s, nil
}
