package table

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sentiglot/sentiglot/internal/label"
)

// maxPreamble is how many rows of titles and export details may precede a header.
const maxPreamble = 30

// A tableStart is the first line of a table, and whether it names the columns.
type tableStart struct {
	line   int
	header bool
}

// findHeader sets s.Columns from the first rows that are not blank. It drops
// rows only above a header that it has recognised: in doubt, a row is data.
func (s *Source) findHeader(rows []Row, o *Options) (tableStart, error) {
	at := -1
	switch {
	case o.HeaderRow > 0:
		if at = slices.IndexFunc(rows, func(r Row) bool { return r.Line == o.HeaderRow }); at < 0 {
			return tableStart{}, s.errorAt(o.HeaderRow, "--header-row names a row that is empty, broken or past the first %d", sampleRows)
		}
	case len(rows) == 0:
		s.Columns = []string{"text"}
		return tableStart{}, nil
	case !o.NoHeader:
		if at = namedRow(rows, o.Expect); at < 0 {
			at = unnamedHeader(rows)
		}
		if at < 0 {
			s.notes = append(s.notes, fmt.Sprintf("the first row looks like data; if it names the columns, pass --header-row %d", rows[0].Line))
		} else if at > 0 {
			s.notes = append(s.notes, fmt.Sprintf("the table starts at row %d; what is above it is left out", rows[at].Line))
		}
	}
	if at < 0 {
		width, _ := commonest(rows, func(r Row) int { return len(r.Cells) })
		s.Columns = make([]string, width)
		return tableStart{line: rows[0].Line}, nil
	}
	for _, c := range rows[at].Cells {
		s.Columns = append(s.Columns, c.Text)
	}
	return tableStart{rows[at].Line, true}, nil
}

// namedRow returns the index of a header that has a name we know, or -1.
func namedRow(rows []Row, expect []string) int {
	typical, _ := commonest(rows, Row.filled)
	widest := 0
	for i, row := range rows[:min(len(rows), maxPreamble)] {
		filled := row.filled()
		apart := filled > widest || row.Line > rows[max(i-1, 0)].Line+1 && filled >= typical
		widest = max(widest, filled)
		for j, c := range row.Cells {
			// "Comments" alone in the first cell, above a wider table, is its title.
			title := filled == 1 && j == 0 && typical > 1 || filled*2 < typical && i+1 < len(rows) && len(row.Cells) < typical
			if knownName(c.Text, expect) && apart && !title && !recurs(row, j, rows[i+1:]) {
				return i
			}
		}
	}
	return -1
}

func knownName(name string, expect []string) bool {
	key := nameKey(name)
	expected := func(other string) bool { return nameKey(other) == key && strings.Trim(key, "0123456789") != "" }
	return textNames()[key] || labelNames()[key] || slices.ContainsFunc(expect, expected)
}

// recurs reports whether cell j of row is also a value of its column. A whole
// header again, as in files joined with cat, does not count.
func recurs(row Row, j int, body []Row) bool {
	return slices.ContainsFunc(body, func(other Row) bool {
		return other.cell(j).Text == row.Cells[j].Text && !slices.Equal(other.Cells, row.Cells)
	})
}

// unnamedHeader finds a header in a language that we lack, or returns -1.
func unnamedHeader(rows []Row) int {
	typical, _ := commonest(rows, Row.filled)
	full := slices.IndexFunc(rows, func(r Row) bool { return r.filled() >= typical })
	if full >= maxPreamble {
		return -1
	}
	evidence := headerEvidence(rows[full], rows[full+1:])
	switch {
	case evidence > 0:
		return full
	case full > 0 && rows[full-1].filled()*2 >= typical && headerEvidence(rows[full-1], rows[full:]) > 0:
		return full - 1 // it leaves some columns without a name
	case evidence == 0 && !slices.ContainsFunc(rows[full].Cells, func(c Cell) bool { return wordCount(c.Text) > 1 }):
		return full
	}
	return -1
}

// headerEvidence is positive if row differs from the rows below it as names
// do, and negative if it is like them.
func headerEvidence(row Row, body []Row) int {
	evidence, numbered := 0, len(row.Cells) > 1
	for j, c := range row.Cells {
		numbered = numbered && c.Text == strconv.Itoa(j)
		if c.blank() {
			continue
		}
		var p profile
		for _, other := range body {
			p.add(other.cell(j))
		}
		_, polarity := label.Polarity(c.Text)
		switch {
		case p.mostly(p.figures) && isFigure(c.Text):
			evidence--
		case p.mostly(p.figures):
			evidence++
		case polarity, recurs(row, j, body):
			evidence--
		case p.mostly(p.polarities), p.filled >= 8 && p.few() && len(p.values)*4 <= p.filled,
			wordCount(c.Text) <= 3 && hasWord(c.Text, textNames()):
			evidence++
		}
	}
	if numbered { // as pandas names columns that have no names
		return 1
	}
	return evidence
}

// isFigure reports whether text is a number, a date or an id.
func isFigure(text string) bool {
	if len(text) > 48 {
		return false
	}
	digits, letters := 0, 0
	for _, r := range text {
		if unicode.IsDigit(r) {
			digits++
		} else if unicode.IsLetter(r) {
			letters++
		}
	}
	return digits > 0 && (letters <= digits || letters <= 2)
}

// wordCount takes two characters for a word in scripts that have no spaces.
func wordCount(text string) int {
	words, unspaced := 0, 0
	for word := range strings.FieldsSeq(text) {
		words++
		if utf8.RuneCountInString(word) < len(word) {
			for _, r := range word {
				if unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar) {
					unspaced++
				}
			}
		}
	}
	return max(words, unspaced/2)
}
