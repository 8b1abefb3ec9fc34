package experiment

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sentiglot/sentiglot/internal/atomicfile"
	"github.com/sentiglot/sentiglot/internal/kernel"
)

// Beside every pair, a matrix gives each target these two cells.
const (
	bestSet     = "best-set"     // chosen greedily, on the labels of the target's training part
	firstRanked = "first-ranked" // chosen from the text of that part alone
)

// A ranking orders the sources for a target, by their agreement with the others on its text.
type ranking struct {
	of        *cell
	target    string
	sources   []string
	agreement map[string]float64
}

// A side is a corpus in a matrix.
type side struct {
	*corpus
	vectors     kernel.Matrix
	row         map[*item]int
	train, test []*item
	learned     int
	moments
	ridge   ridge
	failure error // why it is no source
}

func (s *side) rows(items []*item) []int {
	rows := make([]int, len(items))
	for i, it := range items {
		rows[i] = s.row[it]
	}
	return rows
}

// A keptColumn is what is kept of a target's column. It is a gob, as scores may be NaN.
type keptColumn struct {
	Target    string
	Ranked    []string
	Agreement map[string]float64
	Cells     []keptCell
}

type keptCell struct {
	Protocol, Failure string
	Sources           []string
	Scores            map[string][3]float64

	Tested, Learned, Removed int
}

// matrixPath names a matrix by all that decides it.
func (e *Experiment) matrixPath(whole *cell) string {
	h := sha256.New()
	fmt.Fprintln(h, storeVersion, whole.system.identity, whole.system.MaxRows, whole.table.TestShare, e.plan.Measures[0])
	for _, name := range slices.Sorted(maps.Keys(e.data.corpora)) {
		fmt.Fprintln(h, name)
		hashItems(h, e.data.corpora[name].rest)
		hashItems(h, e.data.corpora[name].test)
	}
	return filepath.Join(e.options.Output, cellsFolder, fmt.Sprintf("%x.matrix", h.Sum(nil)[:16]))
}

// recallMatrix adds the cells and rankings of a finished matrix.
func (e *Experiment) recallMatrix(whole *cell) error {
	f, err := os.Open(e.matrixPath(whole))
	if err != nil {
		return err
	}
	defer f.Close()
	var columns []keptColumn
	if err := gob.NewDecoder(f).Decode(&columns); err != nil {
		return err
	}
	for _, column := range columns {
		e.ranks = append(e.ranks, ranking{of: whole, target: column.Target, sources: column.Ranked, agreement: column.Agreement})
		for _, kept := range column.Cells {
			c := &cell{table: whole.table, system: whole.system, protocol: kept.Protocol, row: row{sources: kept.Sources, target: column.Target}, selected: whole.selected}
			c.result = result{status: done, scores: map[string]estimate{}, tested: kept.Tested, learned: kept.Learned, removed: kept.Removed}
			for name, s := range kept.Scores {
				c.scores[name] = estimate{s[0], s[1], s[2]}
			}
			if kept.Failure != "" {
				c.fail(errors.New(kept.Failure))
			}
			e.cells = append(e.cells, c)
		}
	}
	return nil
}

// runMatrix adds the cells of one system's matrix, which it makes if no earlier run did.
func (e *Experiment) runMatrix(ctx context.Context, whole *cell) {
	whole.status, whole.sources, whole.target = notRun, []string{everyCorpus}, everyCorpus
	switch {
	case whole.system.missing != nil:
		whole.note = whole.system.lack(whole.selected)
	case e.recallMatrix(whole) == nil:
		return
	case whole.selected:
		err := e.fillMatrix(ctx, whole)
		if err == nil {
			return
		} else if ctx.Err() == nil {
			whole.fail(err)
		}
	}
	e.cells = append(e.cells, whole)
}

func (e *Experiment) fillMatrix(ctx context.Context, whole *cell) error {
	device, err := e.device(kernel.F32)
	if err != nil {
		return err
	}
	var sides, sources, broken []*side
	for _, name := range slices.Sorted(maps.Keys(e.data.corpora)) {
		s := &side{corpus: e.data.corpora[name], row: map[*item]int{}}
		if s.train, s.test = s.parts(whole.table.TestShare); s.unlabelled {
			s.train, s.test = sample(s.all(), enoughToRank, 0), nil
		}
		items := slices.Concat(s.train, s.test)
		for i, it := range items {
			s.row[it] = i
		}
		if s.vectors, err = e.encode(ctx, whole.system, items); err != nil {
			return err
		}
		sides = append(sides, s)
	}
	for _, s := range sides {
		// A source's sums serve for every target, so it leaves out the texts of all.
		others := [][]*item{s.test}
		for _, other := range sides {
			if other != s {
				others = append(others, other.all())
			}
		}
		learned := e.data.without(s.train, others...)
		if s.learned = len(learned); s.unlabelled || s.learned == 0 {
			continue
		}
		learned = sample(learned, cmp.Or(whole.system.MaxRows, s.learned), 0)
		if classes := e.data.classes(learned); slices.Min(classes) == slices.Max(classes) {
			s.failure = errors.New("a source needs rows of two classes to learn from")
		} else {
			s.moments = momentsOf(device.Path, s.vectors, s.rows(learned), classes, len(e.data.labels))
			s.ridge, s.failure = solve(s.moments)
		}
		if s.failure != nil {
			broken = append(broken, s)
		} else {
			sources = append(sources, s)
		}
	}

	columns := make([]column, len(sides))
	var group errgroup.Group
	group.SetLimit(e.options.Threads)
	for i, target := range sides {
		columns[i] = column{Experiment: e, whole: whole, path: device.Path, target: target, sources: sources, broken: broken}
		group.Go(func() error { return columns[i].fill(ctx) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var kept []keptColumn
	for _, c := range columns {
		kept = append(kept, c.made)
	}
	if err := atomicfile.Write(e.matrixPath(whole), func(w io.Writer) error { return gob.NewEncoder(w).Encode(kept) }); err != nil {
		return err
	}
	return e.recallMatrix(whole)
}

// enoughToRank is the most texts of an unlabelled corpus that are encoded. They
// give each agreement to within a point.
const enoughToRank = 10_000

// A column is the work on one target.
type column struct {
	*Experiment
	whole   *cell
	path    *kernel.Path
	target  *side
	sources []*side
	broken  []*side

	made keptColumn
}

func likeliest(outputs kernel.Matrix) []int {
	classes := make([]int, outputs.Rows)
	for i := range classes {
		classes[i] = slices.Index(outputs.Row(i), slices.Max(outputs.Row(i)))
	}
	return classes
}

func (c *column) outputs(r ridge, items []*item) kernel.Matrix {
	return r.apply(c.path, c.target.vectors, c.target.rows(items))
}

func (c *column) scores(r ridge, items []*item) map[string]estimate {
	return c.data.measure(items, &answers{Classes: likeliest(c.outputs(r, items))})
}

func (c *column) add(protocol string, r ridge, set ...*side) {
	made := keptCell{Protocol: protocol, Scores: map[string][3]float64{}, Tested: len(c.target.test)}
	for name, s := range c.scores(r, c.target.test) {
		made.Scores[name] = [3]float64{s.mean, s.low, s.high}
	}
	for _, s := range set {
		made.Sources = append(made.Sources, s.name)
		made.Learned, made.Removed = made.Learned+min(s.learned, cmp.Or(c.whole.system.MaxRows, s.learned)), made.Removed+len(s.train)-s.learned
	}
	c.made.Cells = append(c.made.Cells, made)
}

func (c *column) fill(ctx context.Context) error {
	others := slices.DeleteFunc(slices.Clone(c.sources), func(s *side) bool { return s == c.target })
	c.made = keptColumn{Target: c.target.name, Agreement: map[string]float64{}}
	first := c.rank(others)
	if len(c.target.test) == 0 {
		return nil
	}
	for _, s := range c.sources {
		c.add(matrix, s.ridge, s)
	}
	for _, s := range c.broken {
		c.made.Cells = append(c.made.Cells, keptCell{Protocol: matrix, Sources: []string{s.name}, Failure: s.name + ": " + s.failure.Error()})
	}
	if first != nil {
		c.add(firstRanked, first.ridge, first)
	}
	return c.chooseSet(ctx, others)
}

// rank uses no label of the target. Sources err in different ways, so their
// mean is a fair stand-in for the truth, and the best agree with it most.
func (c *column) rank(sources []*side) *side {
	const fewest = 3 // Two agree with each other equally.
	items := c.target.train
	if len(items) == 0 {
		items = c.target.test
	}
	if len(sources) < fewest || len(items) == 0 {
		return nil
	}
	own, all := map[*side]kernel.Matrix{}, make([]float32, len(items)*len(c.data.labels))
	for _, s := range sources {
		own[s] = c.outputs(s.ridge, items)
		c.path.AddScaled(all, own[s].Data, 1)
	}
	for _, s := range sources {
		rest := slices.Clone(all)
		c.path.AddScaled(rest, own[s].Data, -1)
		theirs := likeliest(kernel.Dense(rest, own[s].Cols))
		for i, class := range likeliest(own[s]) {
			if class == theirs[i] {
				c.made.Agreement[s.name] += 1 / float64(len(items))
			}
		}
	}
	ranked := slices.Clone(sources)
	slices.SortStableFunc(ranked, func(a, b *side) int { return cmp.Compare(c.made.Agreement[b.name], c.made.Agreement[a.name]) })
	for _, s := range ranked {
		c.made.Ranked = append(c.made.Ranked, s.name)
	}
	return ranked[0]
}

// chooseSet adds the source that helps most, for as long as one helps.
func (c *column) chooseSet(ctx context.Context, left []*side) error {
	const leastGain = 0.001
	items := c.data.without(c.target.train, c.target.test)
	var set []*side
	var parts []moments
	var chosen ridge
	for best := -1.0; len(left) > 0 && len(items) > 0; {
		winner, bar := -1, best+leastGain
		for i, s := range left {
			r, err := solve(append(slices.Clip(parts), s.moments)...)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			if score := c.scores(r, items)[c.plan.Measures[0]].mean; score > bar {
				winner, chosen, best, bar = i, r, score, score
			}
		}
		if winner < 0 {
			break
		}
		set, parts = append(set, left[winner]), append(parts, left[winner].moments)
		left = slices.Delete(left, winner, winner+1)
	}
	if set != nil {
		c.add(bestSet, chosen, set...)
	}
	return nil
}
