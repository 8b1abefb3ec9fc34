package table

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// This file lets reading go on after a broken row; see Options.Reject.

// A RowError is a fault at one place in a file.
type RowError struct {
	Source *Source
	Line   int
	Err    error
	// Text is the row as it was written, if reading can go on after it.
	Text string
}

func (e *RowError) Error() string {
	unit := "line"
	if e.Source.format.Binary() {
		unit = "row"
	}
	return fmt.Sprintf("%s, %s %d: %v", e.Source.Name, unit, e.Line, e.Err)
}

func (e *RowError) Unwrap() error { return e.Err }

// passable returns err if reading can go on after it, and otherwise nil.
func passable(err error) *RowError {
	if broken, ok := errors.AsType[*RowError](err); ok && broken.Text != "" {
		return broken
	}
	return nil
}

// undecoded returns an error if text is not what the file's encoding can give.
func (s *Source) undecoded(line int, text string) error {
	switch {
	case !utf8.ValidString(text):
		return s.errorAt(line, "this is not UTF-8; name the file's code page, as in --encoding windows-1252, or save it as UTF-8")
	case s.codePage && strings.ContainsRune(text, utf8.RuneError):
		return s.errorAt(line, "this is not in the code page that --encoding names; try another")
	}
	return nil
}

// A recovery is a parser whose errors hold the broken row, and leave the stream
// at the next one.
type recovery struct {
	parse   parser
	from    *pieces
	through pieces  // what parse reads
	taken   []piece // by parse, and part of no row so far
	back    []piece // taken by mistake, in reverse
	ended   error   // in place of the last piece
}

// recovering returns parse, made a recovery if the source is to have one.
func (s *Source) recovering(parse parser) parser {
	if !s.recovers {
		return parse
	}
	r := &recovery{parse: parse}
	r.through.scan = r.take
	return r.next
}

func (r *recovery) take() (p piece) {
	if last := len(r.back) - 1; last >= 0 {
		p, r.back = r.back[last], r.back[:last]
	} else {
		p = r.from.next()
	}
	if r.ended = p.err; p.err == nil {
		r.taken = append(r.taken, p)
	}
	return p
}

func (r *recovery) next(s *Source, from *pieces) (Row, error) {
	r.from = from
	row, err := r.parse(s, &r.through)
	if err == nil && row.blank() && row.object == "" { // the parser may have looked past it
		for len(r.taken) > 0 && r.taken[0].line <= row.Line {
			r.taken = r.taken[1:]
		}
		return row, nil
	}
	// A row of several lines is judged whole, so that no part of it passes for a row.
	for i := 0; err == nil && i < len(r.taken); i++ {
		err = s.undecoded(row.Line, r.taken[i].text)
	}
	taken := r.taken
	r.taken = r.taken[:0]
	broken, ok := errors.AsType[*RowError](err)
	if !ok || errors.Is(err, r.ended) {
		return row, err
	}
	var text strings.Builder
	for i, p := range taken {
		if p.line > broken.Line && errors.Is(err, errQuote) { // the quote took in the rows after its own
			slices.Reverse(taken[i:])
			r.back = append(r.back, taken[i:]...)
			break
		}
		if text.Len() > 0 || p.line >= broken.Line || strings.Trim(p.text, " \t\r\n"+s.dialect.separator) != "" {
			text.WriteString(p.text)
		}
	}
	broken.Text = piece{text: text.String()}.body()
	return Row{}, broken
}

// JSON that starts so has its rows in a list, or over several lines.
var jsonSpansLines = pattern(`^\s*(\[|\{\s*\n)`)

// lineEnd is valueEnd for JSON Lines, where a broken row ends with its line.
func lineEnd(text []byte, atEOF bool) int {
	line, _, whole := bytes.Cut(text, []byte("\n"))
	if !whole && !atEOF {
		return unfinished
	}
	if n := valueEnd(line); n > 0 && line[0] == '{' {
		// Files may have been joined with no line end between them.
		if rest := bytes.TrimLeft(line[n:], " \t\r,"); len(rest) == 0 || rest[0] == '{' {
			return n
		}
	}
	return len(bytes.TrimRight(line, " \t\r"))
}
