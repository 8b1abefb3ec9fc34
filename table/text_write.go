package table

import (
	"bufio"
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
	w       *bufio.Writer
	own     int       // the columns before the added ones
	special [256]bool // the bytes that need quotes
}

func newDelimitedEncoder(w *bufio.Writer, names []string, own int, d dialect) (encoder, error) {
	e := &delimitedEncoder{dialect: d, w: w, own: own}
	e.special[d.separator[0]], e.special['\n'], e.special['\r'], e.special['"'] = true, true, d.quoted, d.quoted
	if d.mark {
		w.WriteString("\ufeff")
	}
	return e, e.write(Row{}, textCells(names))
}

func startsFormula(text string) bool {
	return text != "" && strings.IndexByte("=+-@\t\r", text[0]) >= 0
}

func (e *delimitedEncoder) write(_ Row, cells []Cell) error {
	for i, c := range cells {
		if i > 0 {
			e.w.WriteString(e.separator)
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
			e.w.WriteByte('"')
			e.w.WriteString(strings.ReplaceAll(text, `"`, `""`))
			e.w.WriteByte('"')
		} else {
			e.w.WriteString(text)
		}
	}
	if e.crlf {
		e.w.WriteByte('\r')
	}
	return e.w.WriteByte('\n') // a bufio.Writer repeats its first error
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
	w     *bufio.Writer
	keys  [][]byte // each with its colon
	own   int
	array bool
	rows  int
	line  []byte
}

func newJSONEncoder(w *bufio.Writer, names []string, own int, array bool) encoder {
	e := &jsonEncoder{w: w, own: own, array: array}
	for _, name := range names {
		e.keys = append(e.keys, append(appendJSON(nil, Cell{Text: name}), ':'))
	}
	if array {
		w.WriteByte('[')
	}
	return e
}

func (e *jsonEncoder) write(row Row, cells []Cell) error {
	out := e.line[:0]
	if e.array && e.rows > 0 {
		out = append(out, ',')
	}
	if e.array {
		out = append(out, '\n')
	}
	e.rows++
	from, opened := 0, len(out)+1
	if object, ok := row.raw.(string); ok {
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
	if e.array {
		_, err = e.w.WriteString("\n]\n")
	}
	return err
}
