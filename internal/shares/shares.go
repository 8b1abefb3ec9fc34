// Package shares estimates each class's share of a corpus, by group and period,
// and corrects the model's bias with a sample of true labels.
package shares

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot/internal/corpus"
	"github.com/sentiglot/sentiglot/internal/dates"
	"github.com/sentiglot/sentiglot/internal/label"
)

const (
	// OwnLabels is how many labels a set of rows needs to be corrected by them alone.
	OwnLabels = 20
	// With fewer rows or authors than these, a set is marked as too small.
	leastRows, leastAuthors = 30, 5
)

// A Result is all that is reported.
type Result struct {
	Classes   []string `json:"classes"`
	Corrected bool     `json:"corrected"` // by true labels
	Model     *Model   `json:"model"`     // nil if unknown

	// Groups are the finest sets asked for: with neither groups nor periods, the
	// whole corpus. The totals are there only with both.
	Groups       []*Estimate `json:"groups"`
	GroupTotals  []*Estimate `json:"group_totals,omitempty"`
	PeriodTotals []*Estimate `json:"period_totals,omitempty"`
	Overall      *Estimate   `json:"overall"`

	Counts   Counts    `json:"counts"`
	TimeZone string    `json:"time_zone,omitempty"`
	Examples []Example `json:"examples,omitempty"`
	Notes    []string  `json:"notes"` // what a reader of the figures must know
	Methods  string    `json:"methods"`

	cut corpus.Cut
}

// A Model says what scored the texts.
type Model struct {
	Name     string `json:"name"`
	Checksum string `json:"sha256"`
	Of       string `json:"sha256_of"` // what was summed
}

// Counts account for every row.
type Counts struct {
	NoText    int          `json:"no_text"`
	NoScore   int          `json:"no_score"`
	NoDate    int          `json:"no_date"`
	Undecided int          `json:"undecided"`
	Repeats   int          `json:"repeats"` // rows whose text is that of an earlier one
	Authors   int          `json:"authors,omitempty"`
	Labels    *LabelCounts `json:"labels,omitempty"`
}

// An Estimate holds the shares in one set of rows.
type Estimate struct {
	Name     string            `json:"name"`
	By       map[string]string `json:"by,omitempty"`
	Period   string            `json:"period,omitempty"`
	Rows     int               `json:"rows"`
	Labelled int               `json:"labelled"`
	Shares   map[string]Share  `json:"shares"`

	Borrowed bool `json:"borrowed"` // it is corrected by other sets' labels too
	Partial  bool `json:"partial"`  // the data begins or ends inside its period
	TooSmall bool `json:"too_small"`

	place
	group string // its values, joined
}

// A Share is one class's, with its 95% interval.
type Share struct {
	Estimate    float64 `json:"estimate"`
	Low         float64 `json:"low"`
	High        float64 `json:"high"`
	Uncorrected float64 `json:"uncorrected"` // the model's mean probability
}

// Marks returns what sets the estimate apart, in words.
func (e *Estimate) Marks() string {
	var marks []string
	for i, set := range []bool{e.TooSmall, e.Borrowed, e.Partial} {
		if set {
			marks = append(marks, []string{"too small", "borrows labels", "partial period"}[i])
		}
	}
	return strings.Join(marks, ", ")
}

// All returns every estimate once, the finest first.
func (r *Result) All() []*Estimate {
	return slices.Compact(slices.Concat(r.Groups, r.GroupTotals, r.PeriodTotals, []*Estimate{r.Overall}))
}

// Options describe a run.
type Options struct {
	Model    *Model
	Sample   *Sample // nil leaves the shares uncorrected
	Examples bool
}

// A study is the working state of a run.
type study struct {
	*corpus.Corpus
	classes []string // the corpus's, then any that only the labels have
	cellOf  []int32  // each row's
	owners  [][]*set // each cell's
	sets    []*set
	at      map[place]*set
	result  *Result

	weighted, balanced bool // the labels came with weights, or were given them
}

// Run estimates the shares.
func Run(c *corpus.Corpus, o Options) (*Result, error) {
	s := &study{Corpus: c, classes: c.Classes, at: map[place]*set{}, result: &Result{Model: o.Model, Corrected: o.Sample != nil, cut: c.Cut}}
	if o.Sample != nil {
		s.classes = o.Sample.classes
	}
	repeats := make(chan int, 1)
	go func() { repeats <- c.Repeats() }()
	if err := s.makeSets(); err != nil {
		return nil, err
	}
	s.tally()
	if o.Sample == nil {
		for _, set := range s.sets {
			set.trustModel()
		}
	} else if err := s.correct(o.Sample); err != nil {
		return nil, err
	}
	s.report()
	r := s.result
	r.Counts.NoText, r.Counts.NoScore, r.Counts.NoDate, r.Counts.Authors, r.Counts.Repeats = c.NoText, c.NoScore, c.NoDate, c.Authors, <-repeats
	if columns, ok := c.Scorer.(*corpus.Columns); ok {
		r.Counts.Undecided = columns.Undecided
	}
	s.describe()
	if o.Examples {
		return r, s.findExamples()
	}
	return r, nil
}

// report turns the sets into estimates, in order of group and then period.
func (s *study) report() {
	r := s.result
	r.Classes = label.Classes(s.classes)
	names := make([]string, len(s.Groups))
	for i, values := range s.Groups {
		var parts []string
		for _, value := range values {
			parts = append(parts, cmp.Or(value, blank))
		}
		names[i] = strings.Join(parts, ", ")
	}
	rank := map[string]int{}
	for i, name := range label.Classes(names) {
		rank[name] = i
	}
	var all []*Estimate
	for _, set := range s.sets {
		all = append(all, s.estimate(set, names))
	}
	slices.SortFunc(all, func(a, b *Estimate) int {
		return cmp.Or(rank[a.group]-rank[b.group], cmp.Compare(a.groupID, b.groupID), cmp.Compare(a.start, b.start))
	})
	for _, e := range all {
		grouped, timed := e.groupID != allGroups, e.start != dates.None
		switch {
		case grouped == (s.By != nil) && timed == (s.Time != ""):
			r.Groups = append(r.Groups, e)
		case grouped:
			r.GroupTotals = append(r.GroupTotals, e)
		case timed:
			r.PeriodTotals = append(r.PeriodTotals, e)
		}
		if !grouped && !timed {
			r.Overall = e
		}
	}
}

// The names of a group with an empty cell, and of all groups or periods together.
const blank, everything = "(blank)", "(all)"

func (s *study) estimate(set *set, names []string) *Estimate {
	e := &Estimate{
		Rows: set.rows, Labelled: len(set.labelled), Shares: map[string]Share{}, place: set.place, Borrowed: set.borrowed,
		TooSmall: set.rows < leastRows || s.Authors > 0 && set.clusters < leastAuthors && (set.clusters > 1 || !s.ByAuthor()),
	}
	for k, class := range s.classes {
		e.Shares[class] = set.shares[k]
	}
	if set.groupID != allGroups {
		e.By, e.group = map[string]string{}, names[set.groupID]
		for i, column := range s.By {
			e.By[column] = s.Groups[set.groupID][i]
		}
	}
	if set.start != dates.None {
		e.Period, e.Partial = s.Every.Name(set.start), s.Every.Partial(set.start, s.First, s.Last, s.Clocks > 0)
	}
	if e.Name = cmp.Or(e.group, e.Period, everything); e.group != "" && e.Period != "" {
		e.Name += ", " + e.Period
	}
	return e
}
