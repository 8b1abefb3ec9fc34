// Package wordvec trains word vectors: fastText's two methods, and GloVe on
// byte-pair pieces. Threads share the vectors without locks, as in the
// original tools, so only a run on one thread repeats exactly.
package wordvec

import (
	"context"
	"errors"
	"math"
	"math/bits"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/sentiglot/sentiglot/internal/kernel"
)

// Settings are complete: none has a default here.
type Settings struct {
	Dim, Epochs, Window, MinCount, Threads int
	Rate                                   float64
	Seed                                   uint64
	Path                                   *kernel.Path
	// Progress is told the tokens or pairs done, and their share of the whole.
	Progress func(done int, fraction float64)

	// For fastText.
	CBOW      bool
	Negatives int
	Sample    float64
	Grams     Grams

	// For GloVe.
	Pieces int
}

// A Table holds vectors in rows of Width values, of which the last few may be
// padding. Padding starts as zero, and no step changes that.
type Table struct {
	Values []float32
	Width  int
}

func newTable(rows, width int) Table {
	const line = 16 // floats in a cache line
	// A large allocation starts on a page, and kernel.Fetch counts on that for speed.
	values := make([]float32, kernel.RoundUp(rows*width, line))
	kernel.PreferHugePages(values)
	return Table{values[:rows*width], width}
}

// Row returns row i, with its padding.
func (t Table) Row(i int) []float32 { return t.Values[i*t.Width:][:t.Width] }

// randomize fills the first dim values of each row uniformly from ±bound.
func (t Table) randomize(dim int, bound float32, r random) {
	for at := 0; at < len(t.Values); at += t.Width {
		row := t.Values[at:][:dim]
		for i := range row {
			row[i] = float32(int32(r.next())) * (bound / (1 << 31))
		}
	}
}

var errDiverged = errors.New("training diverged: lower the learning rate")

func (t Table) check() error {
	for _, v := range t.Values {
		if math.Float32bits(v)&math.MaxInt32 > math.Float32bits(1e6) { // as are NaN's
			return errDiverged
		}
	}
	return nil
}

// random is the wyrand generator. It is here because it inlines, and training
// draws thirty numbers for each word.
type random uint64

func newRandom(seed uint64, stream int) random {
	return random(rand.NewPCG(seed, uint64(stream)).Uint64())
}

func (r *random) next() uint64 {
	*r += 0xa0761d6478bd642f
	hi, lo := bits.Mul64(uint64(*r), uint64(*r)^0xe7037ed1a0b428db)
	return hi ^ lo
}

// share hands the jobs numbered below n, in order, to the given number of
// threads. Each thread calls start once, for the function that does its jobs.
func share(ctx context.Context, threads, n int, start func(thread int) func(job int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for thread := range min(threads, n) {
		group.Go(func() error {
			do := start(thread)
			for job := int(next.Add(1)) - 1; job < n && ctx.Err() == nil; job = int(next.Add(1)) - 1 {
				if err := do(job); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

// epochs has every block of a spool read once in each epoch, each time in a new
// order, so that no language of a mixed corpus has the last word. do is told
// the fraction of the work that is done before and after its block.
func (s *Settings) epochs(ctx context.Context, from *spool, blocks []block, start func(thread int) func(b block, data []byte, before, after float64)) error {
	var total, done int
	for _, b := range blocks {
		total += b.items * s.Epochs
	}
	var mu sync.Mutex
	claim := func(b block) (before, after float64) {
		mu.Lock()
		defer mu.Unlock()
		before, done = float64(done)/float64(total), done+b.items
		s.Progress(done, before)
		return before, float64(done) / float64(total)
	}
	shuffler := rand.New(rand.NewPCG(s.Seed, math.MaxUint64))
	for epoch := range s.Epochs {
		order := shuffler.Perm(len(blocks))
		err := share(ctx, s.Threads, len(blocks), func(thread int) func(int) error {
			do := start(1 + epoch*s.Threads + thread)
			var data []byte
			return func(job int) (err error) {
				b := blocks[order[job]]
				if data, err = from.read(data, b); err == nil {
					before, after := claim(b)
					do(b, data, before, after)
				}
				return err
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}
