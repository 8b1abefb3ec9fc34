package table

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sentiglot/sentiglot/internal/label"
)

// The columns that predict adds. This file recognises them when they come back.
const (
	sentimentColumn   = "sentiment"
	probabilityPrefix = "p_"
	noteColumn        = "note"
)

// A Column is one that a Writer adds to each row.
type Column struct {
	Name string
	Kind Kind // Text, Number or JSON
}

// PredictionColumns returns the columns for a label, each class's probability and a note.
func PredictionColumns(labels []string) []Column {
	columns := []Column{{sentimentColumn, Text}}
	for _, name := range labels {
		columns = append(columns, Column{probabilityPrefix + name, Number})
	}
	return append(columns, Column{noteColumn, Text})
}

// freeName returns name, or name_2, name_3 and so on, and marks it taken.
func freeName(name string, taken map[string]bool) string {
	free := name
	for n := 2; taken[label.Key(free)]; n++ {
		free = name + "_" + strconv.Itoa(n)
	}
	taken[label.Key(free)] = true
	return free
}

// namesakes returns the columns that freeName could have made of name, oldest first.
func (s *Source) namesakes(name string) []*profile {
	var found []*profile
	for n, next := 2, name; n < 20; n, next = n+1, name+"_"+strconv.Itoa(n) {
		if i := slices.IndexFunc(s.Columns, func(c string) bool { return strings.EqualFold(strings.TrimSpace(c), next) }); i >= 0 && i < len(s.profiles) {
			found = append(found, s.profiles[i])
		}
	}
	return found
}

// predicted returns the sentiment columns that predict added, oldest first.
// Each run leaves a probability column for its labels, and takes a later name
// than the user's own sentiment column.
func (s *Source) predicted() []*profile {
	candidates := s.namesakes(sentimentColumn)
	var found []*profile
	for _, p := range slices.Backward(candidates) {
		ours := p.few() || p.filled == 0 && s.followedByProbability(p) // every row may be undecided
		for value := range p.values {
			later := len(filter(found, func(q *profile) bool { return q.values[value] }))
			ours = ours && len(s.namesakes(probabilityPrefix+strings.TrimPrefix(value, "'"))) > later
		}
		if ours && (found == nil || s.followedByProbability(p)) {
			found = append([]*profile{p}, found...)
		}
	}
	return found
}

func (s *Source) followedByProbability(p *profile) bool {
	next := p.at.column + 1
	return next < len(s.Columns) && strings.HasPrefix(s.Columns[next], probabilityPrefix)
}

// added returns the columns that are neither texts nor true labels because predict wrote them.
func (s *Source) added() map[*profile]bool {
	added := map[*profile]bool{}
	predicted := s.predicted()
	if predicted == nil {
		return added
	}
	notes := s.namesakes(noteColumn)
	for _, p := range slices.Concat(predicted, notes[max(len(notes)-len(predicted), 0):],
		s.where(func(p *profile) bool { return strings.HasPrefix(p.name, probabilityPrefix) })) {
		added[p] = true
	}
	return added
}

// PredictionField returns the latest column that predict added, or the one
// with a name such as "predicted", or the zero Field.
func (s *Source) PredictionField() Field {
	found := s.predicted()
	if found == nil {
		if found = s.where(func(p *profile) bool { return predictionNames()[p.key()] }); len(found) != 1 {
			return Field{}
		}
	}
	return Field{found[len(found)-1]}
}

// ProbabilityFields returns the classes and their probability columns from the
// latest run of predict, or nil. A row that it left undecided has these too.
func (s *Source) ProbabilityFields() (classes []string, fields []Field) {
	found := s.predicted()
	if found == nil {
		return nil, nil
	}
	for p := found[len(found)-1]; s.followedByProbability(p); {
		p = s.profiles[p.at.column+1]
		name := p.name
		// p_negative_2 is a second p_negative, but p_LABEL_2 no second p_LABEL.
		if base, _, _ := strings.CutLast(name, "_"); base != "p" && slices.Contains(s.Columns, base) && slices.Contains(s.namesakes(base), p) {
			name = base
		}
		classes, fields = append(classes, strings.TrimPrefix(name, probabilityPrefix)), append(fields, Field{p})
	}
	return classes, fields
}
