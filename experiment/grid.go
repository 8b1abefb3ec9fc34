package experiment

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A grid is a table of the report, as every format shows it.
type grid struct {
	Title  string
	Header []entry
	Rows   [][]entry
	Notes  []string
	Curves []curve
}

// An entry is our figure, or a name, with what goes beside it.
type entry struct {
	Text, Published, Detail string
	Shade                   float64 // from 0 to 1, in a heat map
}

func (x entry) String() string {
	if x.Published == "" {
		return x.Text
	}
	return strings.TrimSpace(x.Text + " (" + x.Published + ")")
}

func entries(texts ...string) (row []entry) {
	for _, text := range texts {
		row = append(row, entry{Text: text})
	}
	return row
}

func percent(x float64) string {
	if math.IsNaN(x) {
		return "-"
	}
	return strconv.FormatFloat(100*x, 'f', 1, 64)
}

// each joins a figure for each of the plan's measures.
func (p *plan) each(figure func(measure string) string) string {
	var parts []string
	for _, name := range p.Measures {
		parts = append(parts, figure(name))
	}
	return strings.Join(parts, "/")
}

// publishedFor picks a system's figure from those that the table's Published names.
func (t *tablePlan) publishedFor(s *system, figures []string) string {
	if i := slices.IndexFunc(t.Published, func(name string) bool { return strings.EqualFold(name, cmp.Or(s.StandsFor, s.Name)) }); i >= 0 && i < len(figures) && figures[i] != "-" {
		return figures[i]
	}
	return ""
}

func (e *Experiment) entryOf(c *cell) entry {
	x := entry{Text: c.status, Published: c.table.publishedFor(c.system, c.published), Detail: c.note}
	if c.status != done {
		return x
	}
	x.Text = e.plan.each(func(name string) string { return percent(c.scores[name].mean) })
	intervals := e.plan.each(func(name string) string { return percent(c.scores[name].low) + " to " + percent(c.scores[name].high) })
	if len(e.plan.Seeds) > 1 {
		x.Text += " ±" + e.plan.each(func(name string) string { return percent(c.scores[name].high - c.scores[name].mean) })
	}
	x.Detail = fmt.Sprintf("95%% interval %s. Trained on %d rows, with %d repeats of test rows left out; tested on %d.", intervals, c.learned, c.removed, c.tested)
	x.Detail = strings.TrimSpace(x.Detail + " " + c.note)
	return x
}

func (e *Experiment) cellsOf(t *tablePlan, keep func(*cell) bool) []*cell {
	return slices.DeleteFunc(slices.Clone(e.cells), func(c *cell) bool { return c.table != t || !keep(c) })
}

func (e *Experiment) grids() (all []grid) {
	for _, t := range e.plan.Tables {
		g := grid{Title: "Table " + t.Name + ": " + cmp.Or(t.Title, t.Protocol)}
		if t.Note != "" {
			g.Notes = []string{strings.Join(strings.Fields(t.Note), " ")}
		}
		switch t.Protocol {
		case counts:
			all = append(all, e.countsGrid(t, g))
		case matrix:
			for _, name := range t.Systems {
				all = append(all, e.matrixGrids(t, e.plan.system(name), g)...)
			}
		default:
			all = append(all, e.scoresGrid(t, g))
		}
	}
	return all
}

func (e *Experiment) countsGrid(t *tablePlan, g grid) grid {
	g.Header = entries(slices.Concat([]string{"corpus"}, e.data.labels, []string{"all"}, t.Published)...)
	for _, r := range t.rows {
		line := entries(slices.Concat([]string{r.target}, slices.Repeat([]string{"-"}, len(e.data.labels)+1))...)
		if c := e.data.corpora[r.target]; c != nil && !c.unlabelled {
			numbers := make([]int, len(e.data.labels))
			for _, class := range e.data.classes(c.all()) {
				numbers[class]++
			}
			for i, n := range append(numbers, len(c.all())) {
				line[1+i].Text = strconv.Itoa(n)
			}
		}
		for i := range t.Published {
			if line = append(line, entry{}); len(r.published) > i {
				line[len(line)-1].Published = r.published[i]
			}
		}
		g.Rows = append(g.Rows, line)
	}
	return g
}

// scoresGrid has a row for each of the table's and a column for each system, or
// the other way round if there is one row.
func (e *Experiment) scoresGrid(t *tablePlan, g grid) grid {
	cells, gaps := e.cellsOf(t, func(c *cell) bool { return !c.reference }), entries("performance gap")
	g.Header = entries(slices.Concat([]string{""}, t.Systems)...)
	for line := range slices.Chunk(cells, len(t.Systems)) {
		row := entries(line[0].label())
		for _, c := range line {
			row = append(row, e.entryOf(c))
		}
		for _, c := range line { // One column for a shared reference, or one for each system's own.
			if t.Gap && (t.Reference == nil || c == line[0]) {
				row = append(row, e.entryOf(e.referenceOf(c)))
			}
		}
		g.Rows = append(g.Rows, row)
	}
	for i, name := range t.Systems {
		s := e.plan.system(name)
		_, n := e.gap(t, s, e.plan.Measures[0])
		gap := e.plan.each(func(measure string) string { gap, _ := e.gap(t, s, measure); return percent(gap) })
		if n == 0 {
			gap = "-"
		} else if n < len(g.Rows) {
			gap += fmt.Sprintf(" on %d of the rows", n)
		}
		gaps = append(gaps, entry{Text: gap, Published: t.publishedFor(s, strings.Fields(t.PublishedGap))})
		if t.Gap && (t.Reference == nil || i == 0) {
			g.Header = append(g.Header, entry{Text: e.referenceSystem(t, s).Name + ", target only"})
		}
		if s.MaxRows > 0 {
			g.Notes = append(g.Notes, fmt.Sprintf("%s learns from at most %d rows in a stage.", name, s.MaxRows))
		}
	}
	for _, c := range e.cellsOf(t, func(c *cell) bool { return c.status == done && c.note != "" }) {
		g.Notes = append(g.Notes, c.system.Name+", "+c.label()+": "+c.note)
	}
	if t.Gap {
		g.Rows = append(g.Rows, append(gaps, make([]entry, len(g.Header)-len(gaps))...))
	}
	if len(cells) == len(t.Systems) && !t.Gap {
		g.Header, g.Rows = entries("system", cells[0].label()), nil
		for _, c := range cells {
			g.Rows = append(g.Rows, []entry{{Text: c.system.Name}, e.entryOf(c)})
		}
	}
	for _, text := range t.Quoted {
		name, figure, _ := strings.Cut(text, ":")
		row := []entry{{Text: name}, {Text: quoted, Published: strings.TrimSpace(figure)}}
		g.Rows = append(g.Rows, append(row, make([]entry, len(g.Header)-len(row))...))
	}
	if t.Protocol == learningCurve {
		g.Curves = curves(t, cells, e.plan.Measures[0])
	}
	return g
}

// matrixGrids returns the heat map, and the advice that follows from it.
func (e *Experiment) matrixGrids(t *tablePlan, s *system, heat grid) []grid {
	measure, cells := e.plan.Measures[0], map[[3]string]*cell{}
	var sources, targets []string
	lo, hi := math.Inf(1), math.Inf(-1)
	for _, c := range e.cellsOf(t, func(c *cell) bool { return c.system == s && c.status == done }) {
		if c.protocol != matrix {
			cells[[3]string{c.protocol, "", c.target}] = c
			continue
		}
		cells[[3]string{matrix, c.source(), c.target}], sources, targets = c, append(sources, c.source()), append(targets, c.target)
		lo, hi = min(lo, c.scores[measure].mean), max(hi, c.scores[measure].mean)
	}
	sources, targets = slices.Compact(slices.Sorted(slices.Values(sources))), slices.Compact(targets)
	heat.Title, heat.Header = heat.Title+", "+s.Name, entries(slices.Concat([]string{"source ↓ target →"}, targets)...)
	for _, source := range sources {
		row := entries(source)
		for _, target := range targets {
			c := cells[[3]string{matrix, source, target}]
			score := c.scores[measure].mean
			row = append(row, entry{Text: percent(score), Detail: e.entryOf(c).Detail, Shade: max(0.01, (score-lo)/(hi-lo+1e-9))})
		}
		heat.Rows = append(heat.Rows, row)
	}

	advice := grid{Title: "Which sources to train on, " + s.Name, Notes: []string{
		"Scores are " + measure + " on the target's test part. The ranking sees no label of the target, and gives each source's agreement with the others on its text; " +
			"it needs three sources. The set is chosen on the labels of the target's training part. The best source is known only with hindsight.",
	}}
	advice.Header = entries("target", "ranking, by agreement", "its first", "English", "best source", "chosen set", "target itself")
	sums, complete := make([]float64, len(advice.Header)-2), 0
	for _, r := range e.ranks {
		if r.of.table != t || r.of.system != s {
			continue
		}
		var ranked []string
		for _, source := range r.sources {
			ranked = append(ranked, source+" "+percent(r.agreement[source]))
		}
		row := []entry{{Text: r.target}, {Text: strings.Join(ranked[:min(len(ranked), 4)], ", "), Detail: strings.Join(ranked, ", ")}}
		var best, english *cell
		for _, source := range sources {
			if c := cells[[3]string{matrix, source, r.target}]; c != nil && source != r.target {
				if best == nil || c.scores[measure].mean > best.scores[measure].mean {
					best = c
				}
				if slices.Contains([]string{"en", "eng", "english"}, strings.ToLower(source)) {
					english = c
				}
			}
		}
		shown := []*cell{cells[[3]string{firstRanked, "", r.target}], english, best, cells[[3]string{bestSet, "", r.target}], cells[[3]string{matrix, r.target, r.target}]}
		if !slices.Contains(shown, nil) {
			complete++
		}
		for i, c := range shown {
			if row = append(row, entry{Text: "-"}); c != nil {
				row[len(row)-1].Text = c.source() + " " + percent(c.scores[measure].mean)
			}
			if !slices.Contains(shown, nil) {
				sums[i] += c.scores[measure].mean
			}
		}
		advice.Rows = append(advice.Rows, row)
	}
	if complete > 1 {
		means := entries(fmt.Sprintf("mean of the %d full rows", complete), "")
		for _, sum := range sums {
			means = append(means, entry{Text: percent(sum / float64(complete))})
		}
		advice.Rows = append(advice.Rows, means)
	}
	return []grid{heat, advice}
}

// absences says why cells have no score: each cause once, with the systems that it stopped.
func (e *Experiment) absences() (lines []string) {
	var causes []string
	stopped := map[string][]string{}
	for _, c := range e.cells {
		cause := c.status + ": " + cmp.Or(c.note, "left out of this run.")
		if c.status == done || slices.Contains(stopped[cause], c.system.Name) {
			continue
		} else if stopped[cause] == nil {
			causes = append(causes, cause)
		}
		stopped[cause] = append(stopped[cause], c.system.Name)
	}
	for _, cause := range causes {
		lines = append(lines, strings.Join(stopped[cause], ", ")+", "+cause)
	}
	return lines
}
