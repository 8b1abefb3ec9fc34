package annotation

import (
	"regexp"
	"slices"
	"sync"

	"github.com/sentiglot/sentiglot/internal/dataset"
	"github.com/sentiglot/sentiglot/table"
)

var roundedID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d[.,]\d+[eE]\+\d\d$`) })

// columns finds the columns to load. If there is one for each annotator, it
// returns their names too.
func (o Options) columns(r *table.Reader) (columns []dataset.Column, annotators []string, err error) {
	columns = make([]dataset.Column, labelColumns)
	byName := func(what, name string, usual []string) (dataset.Column, error) {
		return o.Find(r, what, name, func(s *table.Source) (table.Field, error) {
			if name != "" {
				return s.Field(name)
			}
			return s.NamedField(usual...), nil
		})
	}
	if columns[idColumn], err = byName("items", o.IDColumn, idNames); err != nil {
		return nil, nil, err
	}
	if columns[textColumn], err = o.Texts(r); err != nil && o.TextColumn != "" {
		return nil, nil, err
	}
	if o.Annotators == nil {
		if columns[annotatorColumn], err = byName("annotators", o.AnnotatorColumn, annotatorNames); err != nil {
			return nil, nil, err
		}
	}

	first := r.Sources[0]
	named := columns[annotatorColumn][first].Found()
	wide := o.Annotators
	if fields := first.LabelFields(o.Labels); wide == nil && !named && o.LabelColumn == "" && len(fields) > 1 {
		for _, field := range fields {
			if field != columns[idColumn][first] && field != columns[textColumn][first] {
				wide = append(wide, field.Name())
			}
		}
		o.Notef("annotators: columns %q", wide)
	}
	for _, name := range wide {
		column, err := dataset.Named(r, name)
		if err != nil {
			return nil, nil, err
		}
		columns, annotators = append(columns, column), append(annotators, column[first].Name())
	}
	if wide != nil {
		return columns, annotators, nil
	}

	gold, err := o.Gold(r, columns...)
	if err != nil {
		return nil, nil, err
	}
	for _, s := range r.Sources {
		used := 1
		for _, column := range columns {
			if column[s].Found() {
				used++
			}
		}
		switch {
		case !columns[idColumn][s].Found() && !columns[textColumn][s].Found():
			return nil, nil, s.ChoiceError("no column seems to say which item each label is for; name it with --id-column")
		case !columns[annotatorColumn][s].Found() && len(slices.DeleteFunc(slices.Clone(s.Columns), func(name string) bool { return name == "" })) > used:
			return nil, nil, s.ChoiceError("no column seems to say who gave each label; name it with --annotator-column")
		}
	}
	if !named {
		o.Notef("no column names the annotators, so every pair counts as inter-annotator")
	}
	return append(columns, gold), nil, nil
}
