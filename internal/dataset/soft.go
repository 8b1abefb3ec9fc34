package dataset

import (
	"fmt"
	"strings"

	"github.com/sentiglot/sentiglot/internal/label"
	"github.com/sentiglot/sentiglot/table"
)

// A teacher is the probabilities in a source that predict wrote.
type teacher struct {
	classes []string // after the user's mapping
	fields  []table.Field
	cells   []string // row after row
}

type teachers map[*table.Source]*teacher

// teachers finds the sources whose probabilities stand for labels.
func (o Options) teachers(r *table.Reader) (teachers, error) {
	all := teachers{}
	if !o.Soft {
		return all, nil
	}
	for _, s := range r.Sources {
		names, fields := s.ProbabilityFields()
		if fields == nil {
			continue
		}
		classes, err := o.Labels.Resolve(names, nil)
		if err != nil {
			return nil, err
		}
		all[s] = &teacher{fields: fields}
		for _, name := range names {
			if label.Key(name) != classes[name] {
				name = classes[name]
			}
			all[s].classes = append(all[s].classes, name)
		}
	}
	return all, nil
}

func (all teachers) read(row table.Row) {
	if t := all[row.Source]; t != nil {
		for _, f := range t.fields {
			t.cells = append(t.cells, strings.Clone(f.Get(row)))
		}
	}
}

// shares returns a row's probability of each class, or nil if its source has none.
func (t *teacher) shares(row int) (map[string]float64, error) {
	if t == nil {
		return nil, nil
	}
	shares := make(map[string]float64, len(t.classes))
	for i, class := range t.classes {
		cell := t.cells[row*len(t.classes)+i]
		p, err := parseWeight(cell)
		if err != nil || p > 1 {
			return nil, fmt.Errorf("%s is %.30q, which is no probability", t.fields[i].Name(), cell)
		}
		if class != "" {
			shares[class] += p
		}
	}
	return shares, nil
}
