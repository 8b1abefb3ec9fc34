package table

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// A dialect is the way in which a file spells its table.
type dialect struct {
	separator    string // "" in a file of one column
	spaced       bool   // a space follows each separator
	quoted       bool
	crlf         bool
	mark         bool // a spreadsheet needs a byte-order mark to open the copy
	decimalComma bool
}

// A splitter cuts lines into cells. encoding/csv will not do: it turns CRLF
// inside a cell into LF, knows no lone CR, and cannot leave quotes alone.
type splitter struct {
	dialect
	width int // a guess at the cells in a row

	// What it has met so far:
	quotedCell, strayQuote bool
	hidden                 int // dialect.hiddenRows of the last record
}

var errQuote = errors.New(`fix it, or pass --quotes no if " is an ordinary character in this file`)

var errTooWide = fmt.Errorf("the row has more than the limit of %d columns", maxColumns)

func (p *splitter) record(s *Source, lines *pieces) (Row, error) {
	line := lines.next()
	if line.err != nil {
		return Row{}, line.err
	}
	row := Row{Line: line.line, offset: line.offset, Cells: make([]Cell, 0, p.width)}
	for rest, more := line.body(), true; more; {
		var text string
		if p.quoted && strings.HasPrefix(rest, `"`) {
			var err error
			if text, rest, err = p.quotedText(s, lines, &line, rest[1:]); err != nil {
				return Row{}, err
			}
			var junk string
			if junk, rest, more = p.cut(rest); strings.TrimLeft(junk, " ") != "" {
				return Row{}, s.errorAt(row.Line, "a cell starts with a quote that does not close at the cell's end; %w", errQuote)
			}
		} else {
			text, rest, more = p.cut(rest)
			p.strayQuote = p.strayQuote || strings.Contains(text, `"`)
		}
		if row.Cells = append(row.Cells, Cell{Text: text}); len(row.Cells) > maxColumns {
			return Row{}, s.errorAt(row.Line, "%w", errTooWide)
		}
	}
	if p.hidden = 0; line.line > row.Line {
		p.hidden = p.hiddenRows(row.Cells)
	}
	return row, nil
}

func (p *splitter) cut(text string) (cell, rest string, more bool) {
	if p.separator == "" {
		return text, "", false
	}
	cell, rest, more = strings.Cut(text, p.separator)
	if p.spaced {
		rest = strings.TrimPrefix(rest, " ")
	}
	return cell, rest, more
}

// quotedText reads from just after an opening quote to just after the closing
// one, moving line on if the cell has line breaks.
func (p *splitter) quotedText(s *Source, lines *pieces, line *piece, rest string) (text, after string, err error) {
	p.quotedCell = true
	opened := line.line
	var cell strings.Builder
	for {
		before, after, found := strings.Cut(rest, `"`)
		switch {
		case found && strings.HasPrefix(after, `"`):
			cell.WriteString(rest[:len(before)+1])
			rest = after[1:]
			continue
		case found && cell.Len() == 0:
			return before, after, nil
		case found:
			cell.WriteString(before)
			return cell.String(), after, nil
		}
		cell.WriteString(rest)
		cell.WriteString(line.text[len(line.body()):])
		if *line = lines.next(); errors.Is(line.err, io.EOF) || cell.Len() > maxRowBytes {
			return "", "", s.errorAt(opened, "a quote is never closed; %w", errQuote)
		} else if line.err != nil {
			return "", "", line.err
		}
		rest = line.body()
	}
}

// readDelimited reads CSV and its kin, or plain lines if the text turns out
// to be no table. declared is what the file's name or the user says it is.
func readDelimited(s *Source, lines *pieces, declared Format, o *Options) error {
	if err := lines.failure(); err != nil {
		return err
	}
	g, isTable := guessDialect(s, lines, declared, o)
	if !isTable {
		return readLines(s, lines)
	} else if g.tooWide != nil {
		return g.tooWide
	}
	first, err := s.findHeader(g.rows, o)
	if err != nil {
		return err
	}
	g.mark = s.dialect.mark
	g.crlf = len(lines.head) > 0 && strings.HasSuffix(lines.head[0].text, "\r\n")
	g.decimalComma = hasDecimalComma(g.rows, g.separator)
	s.format, s.dialect = CSV, g.dialect
	if g.separator == "\t" && declared != CSV || g.separator == "" && declared == TSV {
		s.format = TSV
	}
	// Skipping by lines spares a title the rules for quotes.
	for lines.at < len(lines.head) && lines.head[lines.at].line < first.line {
		lines.at++
	}
	split := splitter{dialect: s.dialect}
	if first.header {
		if _, err := split.record(s, lines); err != nil {
			return err
		}
	}
	lines.head, lines.at = lines.head[lines.at:], 0
	preview, rows := delimitedRows{splitter: split, options: &Options{Quotes: o.Quotes}}, delimitedRows{splitter: split, options: o}
	return s.stream(lines, preview.next, rows.next)
}

// delimitedRows holds records to the width of the table.
type delimitedRows struct {
	splitter
	options *Options
	warned  bool
	held    Row // the record that ended a run of empty lines
	empty   int // the empty lines before held that are still to be returned
}

func (d *delimitedRows) next(s *Source, lines *pieces) (Row, error) {
	d.width = len(s.Columns)
	for d.held.Cells == nil {
		row, err := d.record(s, lines)
		switch {
		case err != nil:
			return Row{}, err
		case d.width == 1 && len(row.Cells) == 1 && row.Cells[0].Text == "" && !d.quotedCell:
			d.empty++ // in one column this is a blank text, unless nothing follows
		case d.width == 1 || !row.blank():
			d.held = row
		}
		d.quotedCell = false
	}
	if d.empty > 0 {
		d.empty--
		return Row{Line: d.held.Line - d.empty - 1, offset: d.held.offset, Cells: make([]Cell, 1)}, nil
	}
	row := d.held
	d.held = Row{}
	switch {
	case d.hidden == 0 || d.options.Quotes != nil:
	case d.hidden >= clearlyRows:
		return Row{}, s.errorAt(row.Line, "a quote opens here and takes in the rows after it as one cell\nif they are one cell, pass --quotes yes; otherwise %w", errQuote)
	case !d.warned:
		d.warned = true
		d.options.notify("%v", s.errorAt(row.Line, "a quoted cell runs over lines that could be rows; if that quote is a stray one, %w", errQuote))
	}
	if n := len(row.Cells); n < d.width || !(Row{Cells: row.Cells[d.width:]}).blank() {
		remedy := "put quotes round any cell that holds a separator or a line break"
		if !d.quoted {
			remedy = "if such cells are in quotes, pass --quotes yes"
		}
		return Row{}, s.errorAt(row.Line, "the row has %d cells where the table has %d\nfix the row: it may be cut off, or a cell may hold a %q or a line break; %s",
			n, d.width, d.separator, remedy)
	}
	row.Cells = row.Cells[:d.width]
	return row, nil
}
