package experiment

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot/internal/model"
)

// A cell is one system on one row of a table. Its score is the mean over its runs.
type cell struct {
	table    *tablePlan
	system   *system
	protocol string
	row
	size      int  // of a learning curve's step
	reference bool // it is what the table's gap is measured from

	selected bool
	runs     []*run
	result
}

// A run is one model, and the rows that it is tested on.
type run struct {
	*cell
	seed    uint64
	stages  [][]*item
	test    []*item
	removed int      // training rows that repeat a test row
	models  []string // the key of the model after each stage
	key     string

	answers *answers // nil until it has run
}

// expand returns a table's rows, with each star replaced and each corpus spelled as its files are.
func (d *data) expand(t *tablePlan) (rows []row) {
	spell := func(name string) string { return cmp.Or(spelled(name, d.corpora), name) }
	for i := range t.rows {
		r := &t.rows[i]
		r.target = spell(r.target)
		for j, source := range r.sources {
			r.sources[j] = spell(source)
		}
	}
	for _, r := range t.rows {
		if r.target != everyCorpus {
			rows = append(rows, r)
			continue
		}
		for _, name := range d.labelled() {
			listed := slices.ContainsFunc(t.rows, func(other row) bool { return other.target == name && slices.Equal(other.sources, r.sources) })
			if !listed && !slices.Contains(r.sources, name) {
				rows = append(rows, row{sources: r.sources, target: name})
			}
		}
	}
	return rows
}

// cells returns those of a table that trains models.
func (p *plan) cells(t *tablePlan) (cells []*cell) {
	var references []string // targets
	for _, r := range t.rows {
		sizes := []int{0}
		if t.Protocol == learningCurve {
			sizes = slices.DeleteFunc(slices.Clone(t.Sizes), func(n int) bool { return n == 0 && r.sources == nil })
		}
		for _, size := range sizes {
			for _, name := range t.Systems {
				cells = append(cells, &cell{table: t, system: p.system(name), protocol: t.Protocol, row: r, size: size})
			}
		}
		if t.Gap && !slices.Contains(references, r.target) {
			references = append(references, r.target)
			alone := row{target: r.target}
			for _, column := range t.Published {
				figures := p.PublishedReference[spelled(column, p.PublishedReference)]
				alone.published = append(alone.published, figures[spelled(r.target, figures)])
			}
			for _, name := range t.references() {
				cells = append(cells, &cell{table: t, system: p.system(name), protocol: targetOnly, row: alone, reference: true})
			}
		}
	}
	return cells
}

func (t *tablePlan) references() []string {
	if t.Reference != nil {
		return t.Reference
	}
	return t.Systems
}

// divide gives a cell its runs, or says what it lacks.
func (d *data) divide(c *cell, seeds []uint64) error {
	for _, name := range append(slices.Clone(c.sources), c.target) {
		if found := d.corpora[name]; found == nil || found.unlabelled {
			return fmt.Errorf("no labelled corpus %s", name)
		}
	}
	names, target := c.sources, d.corpora[c.target]
	if c.protocol == allOthers {
		names = slices.DeleteFunc(d.labelled(), func(name string) bool { return name == c.target })
	}
	var sources []*item
	for _, name := range names {
		sources = append(sources, d.corpora[name].rest...)
	}
	train, test := target.parts(c.table.TestShare)
	if c.table.TargetShare != nil && !c.reference {
		train = train[:min(len(train), share(*c.table.TargetShare, target.all()))]
	}
	var runs []*run
	for _, seed := range seeds {
		add := func(test []*item, stages ...[]*item) { runs = append(runs, d.newRun(c, seed, test, stages)) }
		switch c.protocol {
		case crossValidation:
			for all, i := target.all(), 0; i < c.table.Folds; i++ {
				lo, hi := i*len(all)/c.table.Folds, (i+1)*len(all)/c.table.Folds
				add(all[lo:hi], slices.Concat(all[:lo], all[hi:]))
			}
		case targetOnly:
			add(test, train)
		case zeroShot:
			add(test, sources)
		case withTarget, allOthers, curriculum:
			add(test, sources, train)
		case learningCurve:
			usable := d.without(train, test)
			if len(usable) < c.size {
				return fmt.Errorf("%s has only %d rows to learn from", c.target, len(usable))
			}
			add(test, slices.DeleteFunc([][]*item{sources, sample(usable, c.size, seed)}, func(stage []*item) bool { return len(stage) == 0 })...)
		}
	}
	empty := func(items []*item) bool { return len(items) == 0 }
	if slices.ContainsFunc(runs, func(r *run) bool { return empty(r.test) || r.stages == nil || slices.ContainsFunc(r.stages, empty) }) {
		return fmt.Errorf("no rows are left to learn from, or to test %s on", c.target)
	}
	c.runs = runs
	return nil
}

// sample returns at most n items, in their order. For one seed, a smaller sample is part of a larger.
func sample(items []*item, n int, seed uint64) (some []*item) {
	if n >= len(items) {
		return items
	}
	for _, i := range slices.Sorted(slices.Values(rand.New(rand.NewPCG(seed, 9)).Perm(len(items))[:n])) {
		some = append(some, items[i])
	}
	return some
}

// newRun leaves the test's texts out of each stage, and names the run by all that decides its result.
func (d *data) newRun(c *cell, seed uint64, test []*item, stages [][]*item) *run {
	r := &run{cell: c, seed: seed, test: test}
	for i, stage := range stages {
		stages[i] = d.without(stage, test)
		r.removed += len(stage) - len(stages[i])
	}
	pooled := c.protocol == withTarget || c.protocol == allOthers
	if most := c.system.MaxRows; most > 0 && pooled {
		// The sources and the target have half each, and whatever the other leaves.
		stages[1] = sample(stages[1], max(most/2, most-len(stages[0])), seed)
		stages[0] = sample(stages[0], most-len(stages[1]), seed)
	} else if most > 0 {
		for i, stage := range stages {
			stages[i] = sample(stage, most, seed)
		}
	}
	if len(stages) > 1 && (pooled || c.system.Recipe == model.SVM) { // An svm cannot go on from a model.
		stages = [][]*item{slices.Concat(stages...)}
	}
	h := sha256.New()
	fmt.Fprintln(h, storeVersion, c.system.identity, seed, strings.Join(d.labels, "\x00"))
	name := func(items []*item) string {
		hashItems(h, items)
		return fmt.Sprintf("%x", h.Sum(nil)[:16])
	}
	for _, stage := range stages {
		r.stages, r.models = append(r.stages, stage), append(r.models, name(stage))
	}
	r.key = name(test)
	return r
}
