package table

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/sentiglot/sentiglot/internal/label"
)

// The columns that pick adds. This file writes them, and recognises them when they come back.
const (
	labelColumn   = "label"
	purposeColumn = "pick_purpose"
	weightColumn  = "pick_weight"
	keyColumn     = "pick_key"
)

// A Picked is a row that a person is to label.
type Picked struct {
	Row
	Text         Field
	Purpose, Key string
	Weight       float64 // 0 for none
}

// WriteSample writes rows of r in r.OutputFormat(path, ""), with an empty label
// column and without any predictions. The file is meant for a spreadsheet, so
// in CSV no cell starts a formula: Unguard undoes that.
func (r *Reader) WriteSample(w io.Writer, path string, rows []Picked) error {
	format, err := r.OutputFormat(path, "")
	if err != nil {
		return err
	}
	for _, row := range rows {
		if err := row.Source.addKeys(row.Row); err != nil {
			return err
		}
	}
	j, err := (&Reader{Sources: r.Sources}).join(false)
	if err != nil {
		return err
	}
	hidden, shown := map[*Source]map[int]bool{}, make([]bool, len(j.names))
	for _, s := range r.Sources {
		hidden[s] = s.guesses()
		for i, at := range j.places[s] {
			shown[at] = shown[at] || !hidden[s][i]
		}
	}
	// Every column goes to the Writer as an added one, since those it guards.
	var columns []Column
	places := make([]int, len(j.names))
	for i, name := range j.header(nil, true) {
		if places[i] = len(columns); shown[i] {
			columns = append(columns, Column{Name: name})
		}
	}
	nested := slices.ContainsFunc(rows, func(row Picked) bool { return row.Text.p.at.path != nil })
	if nested {
		columns = append(columns, Column{Name: "text"})
	}
	own := len(columns)
	columns = append(columns, Column{Name: labelColumn}, Column{Name: purposeColumn}, Column{weightColumn, Number}, Column{Name: keyColumn})
	like := r.Derive(r.ctx, nil)
	defer like.Close()
	like.options.Notify = r.options.Notify
	if nested {
		like.wide = own
	} else if len(rows) > 0 {
		like.wide = 1 + places[j.places[rows[0].Source][rows[0].Text.p.at.column]]
	}
	out, err := NewWriter(w, path, format, like, columns)
	if err != nil {
		return err
	}
	for _, picked := range rows {
		row, cells := picked.Row, slices.Repeat([]Cell{{Kind: Null}}, len(columns))
		if row.unknown != nil {
			row, _ = parseObject(picked.Source, piece{text: row.object})
		}
		for i, c := range row.Cells {
			if !hidden[picked.Source][i] {
				cells[places[j.places[picked.Source][i]]] = c
			}
		}
		if nested {
			cells[own-1] = Cell{Text: picked.Text.Get(picked.Row)}
		}
		cells[own], cells[own+1], cells[own+3] = Cell{}, Cell{Text: picked.Purpose}, Cell{Text: picked.Key}
		if picked.Weight > 0 {
			cells[own+2] = Cell{Text: strconv.FormatFloat(picked.Weight, 'f', 4, 64), Kind: Number}
		}
		if err := out.Write(Row{Source: picked.Source, Line: picked.Line}, cells); err != nil {
			return err
		}
	}
	return out.Close()
}

// guesses returns the columns that would sway a person who labels a row, and
// those of an earlier pick.
func (s *Source) guesses() map[int]bool {
	hidden := map[int]bool{}
	added := s.added()
	for _, p := range s.profiles {
		class, isProbability := strings.CutPrefix(label.Key(p.name), probabilityPrefix)
		_, isPolarity := label.Polarity(class)
		hidden[p.at.column] = hidden[p.at.column] || p.at.path == nil && (added[p] || predictionNames()[p.key()] || isProbability && isPolarity)
	}
	for _, p := range s.namesakes("words") { // explain's, if they follow its other columns
		if at := p.at.column; at > 0 && added[s.profiles[at-1]] {
			hidden[at] = true
		}
	}
	earlier := s.Sample()
	for _, f := range []Field{earlier.Purpose, earlier.Weight, earlier.Key} {
		if f.Found() {
			hidden[f.p.at.column] = true
		}
	}
	return hidden
}

// A Sample holds the columns that WriteSample added. Any may be missing.
type Sample struct {
	Label                Field // only if it has been filled in
	Purpose, Weight, Key Field
}

// Found reports whether the file was written by WriteSample.
func (s Sample) Found() bool { return cmp.Or(s.Purpose, s.Weight, s.Key).Found() }

// Sample returns the columns that WriteSample added.
func (s *Source) Sample() Sample {
	named := func(name string) Field { return s.NamedField(nameKey(name)) }
	sample := Sample{Purpose: named(purposeColumn), Weight: named(weightColumn), Key: named(keyColumn)}
	if labels := s.namesakes(labelColumn); sample.Found() && labels != nil && labels[len(labels)-1].filled > 0 {
		sample.Label = Field{labels[len(labels)-1]}
	}
	return sample
}

// Unguard removes the apostrophe that keeps a cell from starting a formula.
func Unguard(text string) string {
	if rest, ok := strings.CutPrefix(text, "'"); ok && startsFormula(rest) {
		return rest
	}
	return text
}
