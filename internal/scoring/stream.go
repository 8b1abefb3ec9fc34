// Package scoring runs a model over a stream of rows, in flat memory.
package scoring

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"io"

	"github.com/sentiglot/sentiglot/internal/dataset"
	"github.com/sentiglot/sentiglot/table"
)

// BatchSize is how many texts a model gets at once: enough to fill every core.
const BatchSize = 1000

// A Pipeline computes a T for each text of a series of batches B. Reading,
// two computations and emitting all overlap, so that no core waits.
type Pipeline[B, T any] struct {
	Next     func() (B, []string, error) // returns io.EOF at the end
	Compute  func(context.Context, []string) ([]T, error)
	Emit     func(B, []T) error // called in the order of Next
	Remember int                // a text is computed once if it recurs within this many others
}

type job[B, T any] struct {
	batch   B
	results []T
	places  []*T // of the results, if texts are remembered: an earlier job fills in those that recur
	last    bool // there is no batch, but only the reason
	done    chan error
}

// Run returns the first error, after emitting every batch before it.
func (p Pipeline[B, T]) Run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	jobs, slots := make(chan *job[B, T], 2), make(chan struct{}, 2)
	defer func() {
		// Taking every slot waits for the model to fall idle, so that the caller
		// may close it. Next is not waited for: it may be stuck on a pipe.
		cancel()
		for range cap(slots) {
			slots <- struct{}{}
		}
	}()
	go p.dispatch(ctx, jobs, slots)
	for {
		var j *job[B, T]
		select {
		case j = <-jobs:
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := <-j.done; errors.Is(err, io.EOF) && j.last {
			return nil
		} else if err != nil {
			return err
		}
		if p.Remember > 0 {
			j.results = make([]T, len(j.places))
		}
		for i, place := range j.places {
			j.results[i] = *place
		}
		if err := p.Emit(j.batch, j.results); err != nil {
			return err
		}
	}
}

func (p Pipeline[B, T]) dispatch(ctx context.Context, jobs chan<- *job[B, T], slots chan struct{}) {
	seen := newMemory[T](p.Remember)
	for {
		batch, texts, err := p.Next()
		j := &job[B, T]{batch: batch, last: err != nil, done: make(chan error, 1)}
		if err != nil {
			j.done <- err
		} else {
			var targets []*T
			if p.Remember > 0 {
				j.places, texts, targets = seen.sift(texts)
			}
			select {
			case slots <- struct{}{}:
			case <-ctx.Done():
				return
			}
			go func() {
				results, err := p.Compute(ctx, texts)
				if j.results = results; err == nil {
					for i, target := range targets {
						*target = results[i]
					}
				}
				<-slots
				j.done <- err
			}()
		}
		select {
		case jobs <- j:
		case <-ctx.Done():
			return
		}
		if err != nil {
			return
		}
	}
}

// A memory holds the results of the last limit to 2*limit distinct texts,
// under 128-bit hashes, so that its size does not depend on theirs.
type memory[T any] struct {
	limit       int
	seeds       [2]maphash.Seed
	recent, old map[[2]uint64]*T
}

func newMemory[T any](limit int) *memory[T] {
	return &memory[T]{limit: limit, seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}}
}

// sift returns the place of each text's result, and then the texts that are new
// with their places.
func (m *memory[T]) sift(texts []string) (places []*T, fresh []string, targets []*T) {
	for _, text := range texts {
		place, isNew := m.place(text)
		if places = append(places, place); isNew {
			fresh, targets = append(fresh, text), append(targets, place)
		}
	}
	return places, fresh, targets
}

func (m *memory[T]) place(text string) (result *T, isNew bool) {
	key := [2]uint64{maphash.String(m.seeds[0], text), maphash.String(m.seeds[1], text)}
	for _, generation := range [2]map[[2]uint64]*T{m.recent, m.old} {
		if result := generation[key]; result != nil {
			return result, false
		}
	}
	if m.recent == nil || len(m.recent) >= m.limit {
		m.old, m.recent = m.recent, map[[2]uint64]*T{}
	}
	result = new(T)
	m.recent[key] = result
	return result, true
}

// An Input is rows with a text in each.
type Input struct {
	Reader   *table.Reader
	Texts    dataset.Column
	Progress func(rows int, fraction float64) // fraction is -1 if unknown; may be nil
	Batch    int                              // rows at a time; 0 means BatchSize

	rows    int
	pending []table.Row // read, but not yet handed out
}

func (in *Input) next() (rows []table.Row, texts []string, err error) {
	if rows, in.pending = in.pending, nil; len(rows) == 0 {
		rows, err = in.Reader.Batch(cmp.Or(in.Batch, BatchSize))
	}
	texts = make([]string, len(rows))
	for i, row := range rows {
		texts[i] = in.Texts.Get(row)
	}
	return rows, texts, err
}

func (in *Input) finished(rows []table.Row) {
	if in.rows += len(rows); in.Progress != nil && len(rows) > 0 {
		in.Progress(in.rows, in.Reader.Progress(rows[len(rows)-1]))
	}
}

// Rows returns the number of rows done.
func (in *Input) Rows() int { return in.rows }

// Each runs a Pipeline over the rows of in.
func Each[T any](ctx context.Context, in *Input, remember int,
	compute func(context.Context, []string) ([]T, error), emit func([]table.Row, []T) error,
) error {
	return Pipeline[[]table.Row, T]{Next: in.next, Compute: compute, Remember: remember, Emit: func(rows []table.Row, results []T) error {
		if err := emit(rows, results); err != nil {
			return err
		}
		in.finished(rows)
		return nil
	}}.Run(ctx)
}
