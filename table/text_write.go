package table

import (
	"io"
	"slices"
	"strconv"
	"strings"
)

// outputDialect follows the first input, so that whatever opened it opens the output.
func outputDialect(format Format, sources []*Source) dialect {
	d := sources[0].dialect
	d.quoted = true
	switch {
	case format == TSV:
		d.separator = "\t"
		d.quoted = slices.ContainsFunc(sources, func(s *Source) bool { return s.format != TSV || s.dialect.quoted })
	case sources[0].format != CSV || d.separator == "":
		d.separator, d.decimalComma = ",", false
	}
	d.mark = slices.ContainsFunc(sources, func(s *Source) bool { return s.dialect.mark })
	return d
}

type delimitedEncoder struct {
	dialect
	w       io.Writer
	own     int       // the columns before the added ones
	special [256]bool // the bytes that need quotes
	line    []byte
}

func newDelimitedEncoder(w io.Writer, names []string, own int, d dialect) (encoder, error) {
	e := &delimitedEncoder{dialect: d, w: w, own: own}
	e.special[d.separator[0]], e.special['\n'], e.special['\r'], e.special['"'] = true, true, d.quoted, d.quoted
	if d.mark {
		e.line = []byte("\ufeff")
	}
	return e, e.write(Row{}, textCells(names))
}

func startsFormula(text string) bool {
	return text != "" && strings.IndexByte("=+-@\t\r", text[0]) >= 0
}

func (e *delimitedEncoder) write(_ Row, cells []Cell) error {
	for i, c := range cells {
		if i > 0 {
			e.line = append(e.line, e.separator...)
		}
		text := c.Text
		if i >= e.own && c.Kind == Number && e.decimalComma {
			text = strings.Replace(text, ".", ",", 1)
		} else if i >= e.own && startsFormula(text) {
			if _, err := strconv.Atoi(text); err != nil { // the label -1 is a number
				text = "'" + text
			}
		}
		if e.needsQuotes(text) {
			e.line = appendAll(e.line, `"`, strings.ReplaceAll(text, `"`, `""`), `"`)
		} else {
			e.line = append(e.line, text...)
		}
	}
	if e.crlf {
		e.line = append(e.line, '\r')
	}
	e.line = append(e.line, '\n')
	_, err := e.w.Write(e.line)
	e.line = e.line[:0]
	return err
}

func (e *delimitedEncoder) needsQuotes(text string) bool {
	for i := range len(text) {
		if e.special[text[i]] {
			return true
		}
	}
	return false
}

func (e *delimitedEncoder) close() error { return nil }

type jsonEncoder struct {
	w     io.Writer
	keys  [][]byte // each with its colon
	own   int
	array bool
	rows  int
	line  []byte
}

func newJSONEncoder(w io.Writer, names []string, own int, array bool) encoder {
	e := &jsonEncoder{w: w, own: own, array: array}
	for _, name := range names {
		e.keys = append(e.keys, append(appendJSON(nil, Cell{Text: name}), ':'))
	}
	return e
}

func (e *jsonEncoder) write(row Row, cells []Cell) error {
	out := e.line[:0]
	if e.array && e.rows > 0 {
		out = append(out, ",\n"...)
	} else if e.array {
		out = append(out, "[\n"...)
	}
	e.rows++
	from, opened := 0, len(out)+1
	if object := row.object; object != "" {
		from, out = e.own, append(out, strings.TrimRight(object[:len(object)-1], " \t")...)
	} else {
		out = append(out, '{')
	}
	for i := from; i < len(cells); i++ {
		if len(out) > opened {
			out = append(out, ',')
		}
		out = appendJSON(append(out, e.keys[i]...), cells[i])
	}
	if out = append(out, '}'); !e.array {
		out = append(out, '\n')
	}
	e.line = out
	_, err := e.w.Write(out)
	return err
}

func (e *jsonEncoder) close() (err error) {
	if e.array && e.rows > 0 {
		_, err = io.WriteString(e.w, "\n]\n")
	} else if e.array {
		_, err = io.WriteString(e.w, "[]\n")
	}
	return err
}
