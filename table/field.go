package table

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sentiglot/sentiglot/internal/label"
)

// A Field is a column of one Source, or a value nested in a column.
type Field struct{ p *profile }

// Name returns the column's name, or the path to the value.
func (f Field) Name() string { return strings.TrimSpace(f.p.name) }

// Get returns the field's text in a row of its Source. The zero Field gives "".
func (f Field) Get(row Row) string {
	if f.p == nil {
		return ""
	}
	c := row.cell(f.p.at.column)
	for _, key := range f.p.at.path {
		c = c.child(key)
	}
	return c.Text
}

// Found reports whether f is not the zero Field.
func (f Field) Found() bool { return f.p != nil }

// Field returns the column with the given name or number, from 1, or the
// nested value at a path such as user.bio or replies.0.text.
func (s *Source) Field(name string) (Field, error) {
	found := s.where(func(p *profile) bool { return p.name == name })
	if n, err := strconv.Atoi(name); err == nil && found == nil && n >= 1 && n <= len(s.Columns) {
		return Field{s.profiles[n-1]}, nil
	}
	if key := nameKey(name); found == nil && key != "" {
		found = s.where(func(p *profile) bool { return nameKey(p.name) == key })
	}
	switch {
	case len(found) == 1:
		return Field{found[0]}, nil
	case len(found) > 1:
		return Field{}, s.ChoiceError(fmt.Sprintf("several columns are named %q; give its number instead", name))
	}
	// Arrays and deep values have no profiles, but what holds them does.
	for _, p := range slices.Backward(s.profiles) {
		if rest, ok := strings.CutPrefix(name, p.name+"."); ok && p.nested > 0 && (p.example[0] == '[' || len(p.at.path) == 3) {
			return Field{&profile{name: name, at: place{p.at.column, slices.Concat(p.at.path, strings.Split(rest, "."))}}}, nil
		}
	}
	if s.empty {
		return Field{s.profiles[0]}, nil
	}
	return Field{}, s.ChoiceError(fmt.Sprintf("there is no column %q", name))
}

func (s *Source) where(keep func(*profile) bool) []*profile { return filter(s.profiles, keep) }

func filter(profiles []*profile, keep func(*profile) bool) []*profile {
	var kept []*profile
	for _, p := range profiles {
		if keep(p) {
			kept = append(kept, p)
		}
	}
	return kept
}

// narrow keeps the profiles that pass each test in turn, passing over any
// test that none does.
func narrow(profiles []*profile, tests ...func(*profile) bool) []*profile {
	for _, test := range tests {
		if kept := filter(profiles, test); kept != nil {
			profiles = kept
		}
	}
	return profiles
}

// ChoiceError returns an error that states a problem and lists the columns,
// with a sample of each.
func (s *Source) ChoiceError(problem string) error {
	const most = 30
	var list []string
	for i, p := range s.profiles {
		if i < len(s.Columns) {
			list = append(list, fmt.Sprintf("%d %.40q (%q)", i+1, p.name, p.example))
		} else if p.wordy() {
			list = append(list, fmt.Sprintf("%q (%q)", p.name, p.example))
		}
	}
	if len(list) > most {
		list = append(list[:most], fmt.Sprintf("and %d more", len(list)-most))
	}
	return errors.New(s.Name + ": " + problem + "\nthe columns are " + strings.Join(list, ", "))
}

func (s *Source) choose(found []*profile, what, flag string) (Field, error) {
	switch {
	case len(found) == 1:
		return Field{found[0]}, nil
	case s.empty:
		return Field{}, nil
	case len(found) == 0:
		return Field{}, s.ChoiceError(fmt.Sprintf("no column seems to hold the %s; name it with %s", what, flag))
	}
	return Field{}, s.ChoiceError(fmt.Sprintf("%q or %q could hold the %s; choose with %s", found[0].name, found[1].name, what, flag))
}

// TextField returns the named field or, for "", the one sensible choice of texts.
func (s *Source) TextField(name string) (Field, error) {
	if name != "" {
		return s.Field(name)
	}
	if len(s.profiles) == 1 {
		return Field{s.profiles[0]}, nil
	}
	isText := func(p *profile) bool { return p.key() == "text" }
	exact := func(p *profile) bool { return textNames()[p.key()] }
	named := func(p *profile) bool { return exact(p) || hasWord(p.name, textNames()) }
	top := func(p *profile) bool { return p.at.path == nil }
	added := s.added()
	own := s.where(func(p *profile) bool { return !added[p] && !p.mostly(p.nested) })

	found := filter(own, func(p *profile) bool { return isText(p) && top(p) || named(p) && p.prose() })
	if found == nil && slices.ContainsFunc(own, (*profile).prose) {
		// If one column has the name and another the contents, the user must choose.
		found = filter(own, func(p *profile) bool { return exact(p) && p.wordy() || p.prose() })
		return s.choose(narrow(found, top), "texts", "--text-column")
	}
	if found == nil {
		found = filter(own, func(p *profile) bool {
			return exact(p) || p.wordy() && (p.mostWords >= 3 || named(p) || len(own) == 2 && !labelNames()[p.key()])
		})
	}
	filled := func(p *profile) bool { return p.filled > 0 }
	return s.choose(narrow(found, filled, top, exact, isText), "texts", "--text-column")
}

// LabelField returns the named field or, for "", the one sensible choice of
// true labels. That is never one of except, nor a column of predictions.
// mapped holds the label.Key of values that the user has said are labels.
func (s *Source) LabelField(name string, mapped map[string]string, except ...Field) (Field, error) {
	if name != "" {
		return s.Field(name)
	}
	added := s.added()
	own := s.where(func(p *profile) bool {
		return !added[p] && !predictionNames()[p.key()] && !slices.Contains(except, Field{p})
	})
	named := func(p *profile) bool { return labelNames()[p.key()] || hasWord(p.name, labelNames()) && p.few() }
	found := filter(own, func(p *profile) bool { return p.holdsLabels(mapped) })
	if slices.ContainsFunc(found, (*profile).numeric) {
		found = narrow(found, named) // 0 and 1 fill many a column
	}
	if found == nil {
		found = narrow(filter(own, named), func(p *profile) bool { return p.filled > 0 })
	}
	if found == nil {
		found = filter(own, func(p *profile) bool { return p.repeats() && len(own) <= 2 })
	}
	return s.choose(found, "labels", "--label-column")
}

func (p *profile) numeric() bool { return p.mostly(p.figures) }

func (p *profile) repeats() bool { return p.few() && len(p.values) < p.filled }

// holdsLabels reports whether most values are polarities or in mapped.
func (p *profile) holdsLabels(mapped map[string]string) bool {
	known := 0
	for value := range p.values {
		if _, ok := mapped[label.Key(value)]; ok {
			known++
		}
	}
	return p.polarities*2 > p.filled || known*2 > len(p.values) || p.signs() && (p.values["-1"] || p.values["-1.0"])
}

// signs reports whether the column holds -1, 0 and 1 alone.
func (p *profile) signs() bool {
	for value := range p.values {
		if key := label.Key(value); key != "-1" && key != "0" && key != "1" {
			return false
		}
	}
	return len(p.values) > 0
}

// LabelFields returns every column that holds labels: polarities, values in
// mapped, or failing those, a few values that recur.
func (s *Source) LabelFields(mapped map[string]string) []Field {
	added := s.added()
	found := s.where(func(p *profile) bool { return !added[p] && p.holdsLabels(mapped) })
	if slices.ContainsFunc(found, (*profile).signs) { // an annotator may never have said -1
		found = s.where(func(p *profile) bool { return slices.Contains(found, p) || !added[p] && p.signs() })
	}
	if len(found) > 1 { // or may start after the rows that were sampled
		found = s.where(func(p *profile) bool {
			return slices.Contains(found, p) || p.filled == 0 && s.sampled >= sampleRows-maxPreamble && strings.TrimSpace(s.Columns[p.at.column]) != ""
		})
	}
	if found == nil {
		found = s.where(func(p *profile) bool { return !added[p] && p.repeats() && len(p.values) <= 12 && !p.prose() })
	}
	var fields []Field
	for _, p := range found {
		fields = append(fields, Field{p})
	}
	return fields
}

// NamedField returns the first column that has one of the names, which are in
// lower case with nothing between words, or the zero Field.
func (s *Source) NamedField(names ...string) Field {
	for _, name := range names {
		if found := s.where(func(p *profile) bool { return nameKey(p.name) == name }); found != nil {
			return Field{found[0]}
		}
	}
	return Field{}
}
