package experiment

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/sentiglot/sentiglot/metrics"
)

// The statuses of a cell.
const (
	done   = "ok"
	failed = "failed"
	notRun = "not run"
	quoted = "quoted"
)

// measures are in the order of metrics.Measures, but for the last.
var measures = []string{"accuracy", "macro_f1", "weighted_f1", "macro_recall", "f1_bar", "alpha", "batch_f1"}

// An estimate is a score with its 95% interval. Any of them may be NaN.
type estimate struct{ mean, low, high float64 }

// A result is how a cell came out. Rows are those of one seed: tested in all its folds, and learned in one.
type result struct {
	status, note             string
	scores                   map[string]estimate
	tested, learned, removed int
	seconds                  float64
}

// measure scores answers, with intervals from resampling the rows.
func (d *data) measure(test []*item, a *answers) map[string]estimate {
	gold := d.classes(test)
	report, scores := metrics.Evaluate(d.labels, gold, a.Classes, nil), map[string]estimate{}
	for i, name := range measures[:len(measures)-1] {
		interval := report.Intervals.List()[i]
		scores[name] = estimate{float64(*report.List()[i]), float64(interval.Low), float64(interval.High)}
	}
	scores["batch_f1"] = estimate{batchF1(gold, a), math.NaN(), math.NaN()}
	return scores
}

// batchF1 is the "F1" of Yadav and Chakraborty's code: the mean, over batches of 32
// rows in their order, of a micro-F1 in which an answer that is not sure is none.
func batchF1(gold []int, a *answers) float64 {
	const size = 32
	var sum, batches float64
	for lo := 0; lo < len(a.Sure); lo += size {
		var right, answered, rows float64
		for i := lo; i < min(lo+size, len(gold)); i++ {
			if rows++; a.Sure[i] {
				answered++
			}
			if a.Sure[i] && a.Classes[i] == gold[i] {
				right++
			}
		}
		sum, batches = sum+2*right/(answered+rows), batches+1
	}
	return sum / batches
}

// score sets a cell's result, once all its runs have answers. With several seeds
// the interval is over those; with one, over the folds or else the test rows.
func (e *Experiment) score(c *cell) {
	if c.runs == nil || c.status == done || slices.ContainsFunc(c.runs, func(r *run) bool { return r.answers == nil }) {
		return
	}
	c.result = result{status: done}
	folds, byRun := len(c.runs)/len(e.plan.Seeds), map[string][]float64{}
	oneClass := 0
	for i, r := range c.runs {
		if r.answers.OneClass {
			oneClass++
			c.note = fmt.Sprintf("The model calls every text one class, in %d of %d runs.", oneClass, len(c.runs))
		}
		c.scores, c.seconds = e.data.measure(r.test, r.answers), c.seconds+r.answers.Seconds
		for name, s := range c.scores {
			byRun[name] = append(byRun[name], s.mean)
		}
		if i < folds {
			c.tested, c.removed, c.learned = c.tested+len(r.test), c.removed+r.removed, len(slices.Concat(r.stages...))
		}
	}
	for name, values := range byRun {
		if len(e.plan.Seeds) > 1 {
			var bySeed []float64
			for part := range slices.Chunk(values, folds) {
				bySeed = append(bySeed, stat.Mean(part, nil))
			}
			values = bySeed
		}
		if n := float64(len(values)); n > 1 {
			mean, deviation := stat.MeanStdDev(values, nil)
			half := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) * deviation / math.Sqrt(n)
			c.scores[name] = estimate{mean, mean - half, mean + half}
		}
	}
}

// referenceSystem returns the one system that a table's gaps for s are measured from: of
// the table's references the first with the most finished cells or, if it names none, s.
func (e *Experiment) referenceSystem(t *tablePlan, s *system) *system {
	most := -1
	for _, name := range t.Reference {
		if n := len(e.cellsOf(t, func(c *cell) bool { return c.reference && c.system.Name == name && c.status == done })); n > most {
			s, most = e.plan.system(name), n
		}
	}
	return s
}

// referenceOf returns the cell that a cell's gap is measured from, if there is one.
func (e *Experiment) referenceOf(c *cell) *cell {
	s := e.referenceSystem(c.table, c.system)
	for _, other := range e.cells {
		if other.reference && !c.reference && other.table == c.table && other.target == c.target && other.system == s {
			return other
		}
	}
	return nil
}

// gap is the transfer paper's performance gap: the mean, over a table's rows, of
// the reference's score less the system's.
func (e *Experiment) gap(t *tablePlan, s *system, measure string) (gap float64, rows int) {
	for _, c := range e.cells {
		if c.table != t || c.system != s || c.status != done {
			continue
		} else if reference := e.referenceOf(c); reference != nil && reference.status == done {
			gap, rows = gap+reference.scores[measure].mean-c.scores[measure].mean, rows+1
		}
	}
	return gap / float64(rows), rows
}
