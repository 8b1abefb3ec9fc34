package shares

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/internal/corpus"
	"github.com/sentiglot/sentiglot/internal/dataset"
	"github.com/sentiglot/sentiglot/internal/dates"
	"github.com/sentiglot/sentiglot/internal/label"
	"github.com/sentiglot/sentiglot/table"
)

// A Sample holds true labels.
type Sample struct {
	// Score gives the probabilities of texts that are not in the corpus. It is
	// nil if the model is unknown.
	Score func(texts []string) ([]sentiglot.Result, error)

	classes  []string // the model's, then any others
	rows     []*labelled
	weighted bool
	counts   LabelCounts
}

// LabelCounts account for every row of the labelled files.
type LabelCounts struct {
	Used int `json:"used"`
	dataset.Skipped
	NotFound int `json:"not_found"` // in the corpus
}

// A labelled row.
type labelled struct {
	class         int
	weight        float64
	probabilities []float32
	row           int // in the corpus; -1 if it is not there
	author        int32
	place

	origin table.Row
	text   string
	key    dataset.Key
}

func (l *labelled) probability(class int) float64 {
	if class >= len(l.probabilities) {
		return 0
	}
	return float64(l.probabilities[class])
}

// ReadSample reads true labels for a model with the given classes. With scored
// set, it also takes the probabilities that the files hold.
func ReadSample(r *table.Reader, o dataset.Options, classes []string, scored bool) (*Sample, error) {
	var columns *corpus.Columns
	var err error
	if scored {
		if columns, err = corpus.FindColumns(r, o.Labels); err != nil {
			return nil, err
		} else if columns != nil && !slices.Equal(columns.Classes(), classes) {
			return nil, fmt.Errorf("%s has probabilities for %q, but the corpus for %q; score both with one model", r.Sources[0].Name, columns.Classes(), classes)
		}
	}
	texts, err := o.TextsBeside(r)
	if err != nil && columns == nil && !r.Sources[0].Sample().Key.Found() {
		return nil, err
	}
	gold, err := o.Gold(r, texts)
	if err != nil {
		return nil, err
	}
	var rows []table.Row
	parts, err := dataset.LoadAnd(func(row table.Row) { rows = append(rows, row) }, r, texts, gold)
	if err != nil {
		return nil, err
	}
	weights := dataset.SamplingWeights(parts, 1)
	s, seen := &Sample{classes: slices.Clone(classes), weighted: weights != nil}, map[dataset.Key]bool{}
	for _, p := range parts {
		names, err := p.Classes(o.Labels, classes, 1)
		if err != nil {
			return nil, err
		}
		for i, value := range p.Values[1] {
			l := &labelled{weight: 1, row: -1, place: everywhere, origin: rows[0], text: p.Values[0][i], key: p.Pick(i).Key}
			switch rows = rows[1:]; {
			case p.Pick(i).ForTraining:
				s.counts.ForTraining++
				continue
			case s.counts.Skip(texts != nil && l.key.Row == 0 && strings.TrimSpace(l.text) == "", value, names[value]):
				continue
			case l.key.Row > 0 && seen[l.key]:
				s.counts.Repeated++
				continue
			}
			if seen[l.key], l.class = true, s.classIndex(names[value]); weights != nil {
				l.weight = weights[p][i]
			}
			if columns != nil {
				if l.probabilities, err = columns.Read(l.origin, make([]float32, len(classes))); err != nil {
					return nil, err
				}
			}
			s.rows = append(s.rows, l)
		}
	}
	if len(s.rows) == 0 {
		return nil, fmt.Errorf("%s: %w", r.Sources[0].Name, s.counts.Report(o, 0))
	}
	if !slices.ContainsFunc(s.rows, func(l *labelled) bool { return l.class < len(classes) }) {
		return nil, fmt.Errorf("%s has the labels %s, but the model's are %s\nmap the one to the other, as in --labels %q",
			r.Sources[0].Name, strings.Join(s.classes[len(classes):], ", "), strings.Join(classes, ", "), strings.Join(classes, "=?,")+"=?")
	}
	return s, nil
}

// classIndex finds a class, also where the model spells a polarity in its own
// way, or adds one that the model lacks.
func (s *Sample) classIndex(name string) int {
	i := slices.IndexFunc(s.classes, func(class string) bool {
		polarity, _ := label.Polarity(class)
		return class == name || polarity == name
	})
	if i < 0 {
		i, s.classes = len(s.classes), append(s.classes, name)
	}
	return i
}

// noGroup is that of a labelled row whose values no row of the corpus has.
const noGroup = -2

// placeByColumns gives each row the group and period that its own cells name,
// if its file has those columns. An error in the dates matters only to rows
// that are not found in the corpus, so it is returned by source.
func (s *study) placeByColumns(rows []*labelled) map[*table.Source]error {
	groups := map[string]int32{}
	for id, values := range s.Groups {
		groups[strings.Join(values, "\xff")] = int32(id)
	}
	shown := map[dates.Order]bool{}
	for _, order := range s.Orders {
		shown[order] = true
	}
	bySource, problems := map[*table.Source][]*labelled{}, map[*table.Source]error{}
	for _, l := range rows {
		bySource[l.origin.Source] = append(bySource[l.origin.Source], l)
	}
	for source, rows := range bySource {
		fields, err := make([]table.Field, len(s.By)), error(nil)
		for i, name := range s.By {
			var missing error
			fields[i], missing = source.Field(name)
			err = errors.Join(err, missing)
		}
		for _, l := range rows {
			var values []string
			for _, f := range fields {
				values = append(values, strings.TrimSpace(f.Get(l.origin)))
			}
			if id, ok := groups[strings.Join(values, "\xff")]; err == nil && ok {
				l.groupID = id
			} else if err == nil {
				l.groupID = noGroup
			}
		}
		if field, err := source.Field(s.Time); s.Time != "" && err == nil {
			column := dates.NewColumn(s.Zone, s.Every)
			for _, l := range rows {
				column.Add(field.Get(l.origin))
			}
			minutes, _, err := column.Minutes(s.Order, shown)
			if err != nil {
				problems[source] = fmt.Errorf("%s, column %q: %w", source.Name, s.Time, err)
			}
			for i, m := range minutes {
				rows[i].start = s.Every.Start(m)
			}
		}
	}
	return problems
}
