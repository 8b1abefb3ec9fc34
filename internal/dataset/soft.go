package dataset

import (
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot/internal/label"
	"github.com/sentiglot/sentiglot/table"
)

// Probabilities returns the classes and their columns from the latest run of predict.
// It also finds those of polarities once they have been moved, or the sentiment
// column beside them deleted.
func Probabilities(s *table.Source) (classes []string, fields []table.Field) {
	classes, fields = s.ProbabilityFields()
	var moved []table.Field
	var polarities []string
	for _, class := range []string{label.Negative, label.Neutral, label.Positive} {
		if f := s.NamedField("p" + class); f.Found() {
			polarities, moved = append(polarities, class), append(moved, f)
		}
	}
	if len(moved) > max(len(fields), 1) && !slices.ContainsFunc(fields, func(f table.Field) bool { return !slices.Contains(moved, f) }) {
		return polarities, moved
	}
	return classes, fields
}

// A teacher is the probabilities in a source that predict wrote.
type teacher struct {
	names   []string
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
		names, fields := Probabilities(s)
		if fields == nil {
			continue
		}
		classes, err := o.Labels.Resolve(names, nil)
		if err != nil {
			return nil, err
		}
		all[s] = &teacher{names: names, fields: fields}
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

// label gives each row of a part its likeliest class as its label, and returns its
// probability of each class. A row with no probabilities gets no label.
func (t *teacher) label(p *Part, column int) ([]map[string]float64, error) {
	all := make([]map[string]float64, len(p.Lines))
	for row := 0; t != nil && row < len(all); row++ {
		cells, best := t.cells[row*len(t.classes):][:len(t.classes)], ""
		if strings.TrimSpace(strings.Join(cells, "")) == "" {
			continue
		}
		all[row] = make(map[string]float64, len(cells))
		for i, class := range t.classes {
			share, err := parseWeight(cells[i])
			if err != nil || share > 1 {
				return nil, p.Errorf(row, "%s is %.30q, which is no probability", t.fields[i].Name(), cells[i])
			} else if class == "" {
				continue
			}
			if all[row][class] += share; all[row][class] > all[row][best] {
				best, p.Values[column][row] = class, t.names[i]
			}
		}
	}
	return all, nil
}
