package table

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot/internal/label"
)

// A profile sums up the first values of a column, or of a field nested in one.
type profile struct {
	name string
	at   place

	example string
	values  map[string]bool // the distinct ones, until there are too many for labels

	filled, figures, polarities, nested int
	words, mostWords                    int
}

// A place is a column, and a path into the JSON that it holds.
type place struct {
	column int
	path   []string
}

const (
	maxProfileValues = 32
	maxProfiles      = 2 * maxColumns
)

func (p *profile) add(c Cell) {
	text := strings.TrimSpace(c.Text)
	if text == "" {
		return
	}
	if p.filled++; p.filled == 1 {
		p.example, p.values = fmt.Sprintf("%.24s", text), map[string]bool{}
	}
	if len(text) > 64 || len(p.values) > maxProfileValues {
		p.values = nil
	} else if p.values != nil && !p.values[text] {
		p.values[strings.Clone(text)] = true
	}
	switch {
	case c.Kind == JSON:
		p.nested++
	case c.Kind != Text || isFigure(text):
		p.figures++
	default:
		words := wordCount(text[:min(len(text), 400)])
		p.words, p.mostWords = p.words+words, max(p.mostWords, words)
		if len(text) <= 32 {
			if _, ok := label.Polarity(text); ok {
				p.polarities++
			}
		}
	}
}

func (p *profile) mostly(count int) bool { return count > 0 && count*5 >= p.filled*4 }

// few reports whether the values are few and short enough to be labels.
func (p *profile) few() bool { return len(p.values) > 0 && p.nested == 0 }

// wordy reports whether the column could hold texts; prose, that it seems to.
func (p *profile) wordy() bool { return p.words > 0 && !p.mostly(p.polarities) && !p.mostly(p.nested) }
func (p *profile) prose() bool { return p.wordy() && p.words >= 3*p.filled }

// key is the nameKey of the last part of the name.
func (p *profile) key() string {
	if n := len(p.at.path); n > 0 {
		return nameKey(p.at.path[n-1])
	}
	return nameKey(p.name)
}

// profile sums up a sample. The first len(s.Columns) profiles are the columns'.
func (s *Source) profile(rows []Row) {
	for i, name := range s.Columns {
		s.profiles = append(s.profiles, &profile{name: columnName(name, i), at: place{column: i}})
	}
	s.sampled = len(rows)
	fields := map[string]*profile{}
	var add func(p *profile, c Cell)
	add = func(p *profile, c Cell) {
		p.add(c)
		if c.Kind != JSON || c.Text[0] != '{' || len(p.at.path) == 3 {
			return
		}
		for key, value := range members(c.Text) {
			name := p.name + "." + key
			if fields[name] == nil && len(fields) < maxProfiles {
				fields[name] = &profile{name: name, at: place{p.at.column, append(slices.Clip(p.at.path), strings.Clone(key))}}
			}
			if field := fields[name]; field != nil {
				add(field, jsonCell(value))
			}
		}
	}
	for _, row := range rows {
		for i, c := range row.Cells[:min(len(row.Cells), len(s.Columns))] {
			add(s.profiles[i], c)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		s.profiles = append(s.profiles, fields[name])
	}
}

// columnName gives a name to column i if the file does not.
func columnName(name string, i int) string {
	if strings.TrimSpace(name) == "" {
		return fmt.Sprintf("column_%d", i+1)
	}
	return name
}
