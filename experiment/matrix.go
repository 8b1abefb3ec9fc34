package experiment

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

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
	ridge ridge
}

func (s *side) rows(items []*item) []int {
	rows := make([]int, len(items))
	for i, it := range items {
		rows[i] = s.row[it]
	}
	return rows
}

// runMatrix adds the cells of one system's matrix. It keeps none, since with
// the encodings in the cache it takes seconds.
func (e *Experiment) runMatrix(ctx context.Context, whole *cell) {
	whole.status, whole.sources, whole.target = notRun, []string{everyCorpus}, everyCorpus
	if whole.system.missing != nil {
		whole.note = whole.system.lack(whole.selected)
	} else if whole.selected {
		err := e.fillMatrix(ctx, whole)
		if err == nil {
			return
		} else if ctx.Err() == nil {
			whole.status, whole.note = failed, err.Error()
		}
	}
	e.cells = append(e.cells, whole)
}

func (e *Experiment) fillMatrix(ctx context.Context, whole *cell) error {
	device, err := e.device(kernel.F32)
	if err != nil {
		return err
	}
	var sides, sources []*side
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
		s.moments = momentsOf(device.Path, s.vectors, s.rows(learned), e.data.classes(learned), len(e.data.labels))
		if s.ridge, err = solve(s.moments); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		sources = append(sources, s)
	}

	columns := make([]column, len(sides))
	var group errgroup.Group
	group.SetLimit(e.Threads)
	for i, target := range sides {
		columns[i] = column{Experiment: e, whole: whole, path: device.Path, target: target, sources: sources}
		group.Go(func() error { return columns[i].fill(ctx) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, c := range columns {
		e.cells, e.ranks = append(e.cells, c.made...), append(e.ranks, c.ranking)
	}
	return nil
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

	made    []*cell
	ranking ranking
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
	made := &cell{table: c.whole.table, system: c.whole.system, protocol: protocol, row: row{target: c.target.name}}
	made.result = result{status: done, scores: c.scores(r, c.target.test), tested: len(c.target.test)}
	for _, s := range set {
		made.sources = append(made.sources, s.name)
		made.learned, made.removed = made.learned+min(s.learned, cmp.Or(c.whole.system.MaxRows, s.learned)), made.removed+len(s.train)-s.learned
	}
	c.made = append(c.made, made)
}

func (c *column) fill(ctx context.Context) error {
	others := slices.DeleteFunc(slices.Clone(c.sources), func(s *side) bool { return s == c.target })
	c.ranking = ranking{of: c.whole, target: c.target.name, agreement: map[string]float64{}}
	first := c.rank(others)
	if len(c.target.test) == 0 {
		return nil
	}
	for _, s := range c.sources {
		c.add(matrix, s.ridge, s)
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
				c.ranking.agreement[s.name] += 1 / float64(len(items))
			}
		}
	}
	ranked := slices.Clone(sources)
	slices.SortStableFunc(ranked, func(a, b *side) int { return cmp.Compare(c.ranking.agreement[b.name], c.ranking.agreement[a.name]) })
	for _, s := range ranked {
		c.ranking.sources = append(c.ranking.sources, s.name)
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
