// Package dataset turns tables into what models take: texts and class names.
package dataset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/sentiglot/sentiglot/internal/label"
	"github.com/sentiglot/sentiglot/table"
)

// Options are the user's word on how to read files.
type Options struct {
	table.Options
	TextColumn, LabelColumn string // "" finds it
	Labels                  label.Map
	Judging                 bool // Read leaves out rows that were picked for training
	Soft                    bool // Read takes the probabilities of a file that predict wrote
}

// Open opens the files. columns names any others that the caller will ask for.
func (o Options) Open(ctx context.Context, paths []string, columns ...string) (*table.Reader, error) {
	o.Expect = slices.DeleteFunc(append([]string{o.TextColumn, o.LabelColumn}, columns...), func(name string) bool { return name == "" })
	return table.Open(ctx, paths, o.Options)
}

// Notef tells the user of a choice.
func (o Options) Notef(format string, args ...any) {
	if o.Notify != nil {
		o.Notify(fmt.Sprintf(format, args...))
	}
}

// A Column is the field that plays one part in each source of a Reader.
type Column map[*table.Source]table.Field

// Get returns the column's value in a row.
func (c Column) Get(row table.Row) string { return c[row.Source].Get(row) }

// Names returns what the sources call the column, as in `"text" or "tweet"`.
func (c Column) Names(sources []*table.Source) string {
	var names []string
	for _, s := range sources {
		if c[s].Found() && !slices.Contains(names, strconv.Quote(c[s].Name())) {
			names = append(names, strconv.Quote(c[s].Name()))
		}
	}
	return strings.Join(names, " or ")
}

// Find calls find for each source. If name is "", so that the choice is not
// the user's, it tells them which column holds what.
func (o Options) Find(r *table.Reader, what, name string, find func(*table.Source) (table.Field, error)) (_ Column, err error) {
	column := Column{}
	for _, s := range r.Sources {
		if column[s], err = find(s); err != nil {
			return nil, err
		}
	}
	withChoice := slices.DeleteFunc(slices.Clone(r.Sources), func(s *table.Source) bool { return len(s.Columns) == 1 })
	if chosen := column.Names(withChoice); name == "" && chosen != "" {
		o.Notef("%s: column %s", what, chosen)
	}
	return column, nil
}

// Named returns the column with the given name in each source.
func Named(r *table.Reader, name string) (Column, error) {
	return Options{}.Find(r, "", name, func(s *table.Source) (table.Field, error) { return s.Field(name) })
}

// Texts finds the texts in each source.
func (o Options) Texts(r *table.Reader) (Column, error) {
	return o.Find(r, "texts", o.TextColumn, func(s *table.Source) (table.Field, error) { return s.TextField(o.TextColumn) })
}

// Gold finds the true labels in each source, in a column that is none of taken.
func (o Options) Gold(r *table.Reader, taken ...Column) (Column, error) {
	return o.gold(r, nil, taken...)
}

func (o Options) gold(r *table.Reader, taught teachers, taken ...Column) (Column, error) {
	return o.Find(r, "labels", o.LabelColumn, func(s *table.Source) (table.Field, error) {
		if taught[s] != nil {
			return table.Field{}, nil
		}
		sample := s.Sample()
		if o.LabelColumn == "" && sample.Label.Found() {
			return sample.Label, nil
		}
		if o.LabelColumn == "" && sample.Found() {
			o.Notef("%s: the label column that pick added has not been filled in", s.Name)
		}
		except := []table.Field{sample.Purpose, sample.Weight, sample.Key}
		for _, column := range taken {
			except = append(except, column[s])
		}
		return s.LabelField(o.LabelColumn, o.Labels, except...)
	})
}

// A Part holds some columns of one source in memory.
type Part struct {
	Source *table.Source
	Lines  []int
	Values [][]string // by column, then row

	picks []Pick // nil unless pick wrote the source
}

// Load reads the given columns of every source. A nil Column gives blanks.
func Load(r *table.Reader, columns ...Column) ([]*Part, error) {
	return LoadAnd(func(table.Row) {}, r, columns...)
}

// LoadAnd is Load, and also shows each whole row to visit.
func LoadAnd(visit func(table.Row), r *table.Reader, columns ...Column) ([]*Part, error) {
	var parts []*Part
	var part *Part
	var sample table.Sample
	for {
		row, err := r.Read()
		if errors.Is(err, io.EOF) {
			return parts, nil
		} else if err != nil {
			return nil, err
		}
		if part == nil || part.Source != row.Source {
			part = &Part{Source: row.Source, Values: make([][]string, len(columns))}
			parts, sample = append(parts, part), row.Source.Sample()
		}
		visit(row)
		part.Lines = append(part.Lines, row.Line)
		for i, column := range columns {
			value := column.Get(row)
			if sample.Found() {
				value = table.Unguard(value)
			}
			// A cell would keep its whole row alive.
			part.Values[i] = append(part.Values[i], strings.Clone(value))
		}
		if sample.Found() {
			pick, err := readPick(sample, row)
			if err != nil {
				return nil, err
			}
			part.picks = append(part.picks, pick)
		}
	}
}

// Errorf returns an error that begins with the file and line of a row.
func (p *Part) Errorf(row int, format string, args ...any) error {
	return table.Row{Source: p.Source, Line: p.Lines[row]}.Errorf(format, args...)
}

// maxClasses bounds the labels of one file, and so the size of a confusion table.
const maxClasses = 256

// Classes returns the class of each value in the given columns, which share
// one scale. See label.Map.Resolve for known.
func (p *Part) Classes(m label.Map, known []string, columns ...int) (map[string]string, error) {
	var values []string
	firstRow := map[string]int{}
	for _, column := range columns {
		for row, value := range p.Values[column] {
			if _, ok := firstRow[value]; !ok {
				firstRow[value], values = row, append(values, value)
			}
			if len(values) > maxClasses {
				return nil, p.Errorf(row, "there are more than %d different labels; is it the right column? Choose one with --label-column", maxClasses)
			}
		}
	}
	classes, err := m.Resolve(values, known)
	if unknown, ok := errors.AsType[*label.UnknownError](err); ok {
		return nil, p.Errorf(firstRow[unknown.First], "%w", err)
	}
	return classes, err
}

// Scale returns the classes that labels must fit when no model gives any: the
// polarities if the labels are numbers or some are polarities, or else nil,
// for names of the user's own.
func Scale(m label.Map, parts []*Part, columns ...int) []string {
	for _, p := range parts {
		classes, _ := p.Classes(m, nil, columns...) // an error comes again in the real call
		for _, class := range classes {
			if _, ok := label.Polarity(class); ok || label.IsNumber(class) {
				return []string{label.Negative, label.Neutral, label.Positive}
			}
		}
	}
	return nil
}

// Skipped counts the rows that cannot be used.
type Skipped struct {
	BlankText       int `json:"blank_text"`
	BlankLabel      int `json:"blank_label"`
	BlankPrediction int `json:"blank_prediction"`
	Dropped         int `json:"dropped"` // by the user's mapping
	ForTraining     int `json:"picked_for_training,omitempty"`
	Repeated        int `json:"repeated,omitempty"` // a key that an earlier row has
}

// Skip counts a row, given its label as written and its class, if it cannot be used.
func (s *Skipped) Skip(blankText bool, value, class string) bool {
	switch {
	case strings.TrimSpace(value) == "":
		s.BlankLabel++
	case class == "":
		s.Dropped++
	case blankText:
		s.BlankText++
	default:
		return false
	}
	return true
}

// Report tells the user of the skipped rows, or fails if none is left.
func (s Skipped) Report(o Options, kept int) error {
	var reasons []string
	for i, n := range []int{s.BlankText, s.BlankLabel, s.BlankPrediction, s.Dropped, s.ForTraining, s.Repeated} {
		if n > 0 {
			reasons = append(reasons, fmt.Sprintf("%d %s", n, []string{"with a blank text", "with no label", "with no prediction", "dropped by --labels", "picked for training", "with an earlier row's pick_key"}[i]))
		}
	}
	switch list := strings.Join(reasons, ", "); {
	case kept == 0 && reasons == nil:
		return errors.New("the input has no rows")
	case kept == 0 && s.ForTraining > 0:
		return fmt.Errorf("the input has no usable rows: %s\nrows picked for training are no fair sample; label one from pick --for validation", list)
	case kept == 0:
		return fmt.Errorf("the input has no usable rows: %s", list)
	case reasons != nil:
		o.Notef("rows left out: %s", list)
	}
	return nil
}

// A Set holds labelled texts, in the order of their files.
type Set struct {
	Texts   []string
	Labels  []string  // the class of each text
	Weights []float64 // of each text; nil without a weight column
	// Shares has, with Soft, each text's probabilities, or nil where it has a true label.
	Shares  []map[string]float64
	Classes []string // the distinct labels, in the order of label.Classes
}

// Read loads the labelled rows of r. With known nil, the labels may be any
// names; otherwise each must be one of known or mapped. weightColumn may be "".
func (o Options) Read(r *table.Reader, known []string, weightColumn string) (*Set, error) {
	texts, err := o.Texts(r)
	if err != nil {
		return nil, err
	}
	var weights Column
	if weightColumn != "" {
		if weights, err = Named(r, weightColumn); err != nil {
			return nil, err
		}
	}
	teachers, err := o.teachers(r)
	if err != nil {
		return nil, err
	}
	gold, err := o.gold(r, teachers, texts, weights)
	if err != nil {
		return nil, err
	}
	parts, err := LoadAnd(teachers.read, r, texts, gold, weights)
	if err != nil {
		return nil, err
	}
	set, spelled := &Set{}, spellings{}
	var skipped Skipped
	var forTraining, forValidation bool
	for _, p := range parts {
		shares, err := teachers[p.Source].label(p, 1)
		if err != nil {
			return nil, err
		}
		classes, err := p.Classes(o.Labels, known, 1)
		if err != nil {
			return nil, err
		}
		for row, text := range p.Values[0] {
			value := p.Values[1][row]
			if o.Judging && p.Pick(row).ForTraining {
				skipped.ForTraining++
				continue
			}
			if skipped.Skip(strings.TrimSpace(text) == "", value, classes[value]) {
				continue
			}
			forTraining, forValidation = forTraining || p.Pick(row).ForTraining, forValidation || p.Pick(row).Weight > 0
			class := classes[value]
			if known == nil {
				class = spelled.of(class, value)
			}
			set.Texts, set.Labels = append(set.Texts, text), append(set.Labels, class)
			if o.Soft {
				set.Shares = append(set.Shares, shares[row])
			}
			if weights != nil {
				weight, err := parseWeight(p.Values[2][row])
				if err != nil {
					return nil, p.Errorf(row, "%w", err)
				}
				set.Weights = append(set.Weights, weight)
			}
		}
	}
	if forTraining {
		o.Notef("rows picked for training are no fair sample, so scores on them do not estimate the model's error; for that, label one from pick --for validation")
	}
	if forValidation && !o.Judging {
		o.Notef("once a model has learned rows picked for validation, they can no longer measure or correct it")
	}
	set.Classes = label.Classes(set.Labels)
	return set, skipped.Report(o, len(set.Texts))
}

// spellings gives a class of the user's own the letter case in which it first appears.
type spellings map[string]string

// of returns the name of a class, given one value that resolves to it.
func (s spellings) of(class, value string) string {
	if s[class] == "" {
		s[class] = class
		if _, ok := label.Polarity(class); !ok && strings.EqualFold(strings.TrimSpace(value), class) {
			s[class] = strings.TrimSpace(value)
		}
	}
	return s[class]
}
