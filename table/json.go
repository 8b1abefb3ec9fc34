package table

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"
)

var jsonStart = pattern(`^\s*(\[\s*)?\{\s*("|\})`)

// readJSON reads JSON Lines, an array, or indented objects one after another.
// A value that is a string is a row with that text.
func readJSON(s *Source, in *input, text *bufio.Reader, o *Options) error {
	cutter := jsonCutter{line: 1, next: 1, byLine: s.recovers && !jsonSpansLines().Match(start(text))}
	values := newPieces(s, in, text, cutter.split, &cutter.line)
	s.format, s.keys = JSONLines, map[string]int{}
	if len(values.head) > 0 && values.head[0].text == "[" {
		s.format, values.head = JSONArray, values.head[1:]
	} else if values.whole && len(values.head) == 1 {
		if err := unwrap(s, values, o.Expect); err != nil {
			return err
		}
	}
	head, next := values.preview(), s.recovering(nextObject)
	rows, _ := sample(s, func(s *Source) (Row, error) { return next(s, head) })
	for _, row := range rows {
		if err := s.addKeys(row); err != nil {
			return err
		}
	}
	if s.Columns == nil {
		s.Columns, s.keys["text"] = []string{"text"}, 0
	}
	return s.stream(values, nextObject, nextObject)
}

// unwrap takes the rows from inside a lone object such as an API's answer,
// {"data": [...], "meta": ...}, if they have texts and that object has none.
func unwrap(s *Source, values *pieces, expect []string) error {
	whole := values.head[0]
	if whole.text[0] != '{' || checkJSON(whole.text) != nil || hasText(whole.text, expect, 0) {
		return nil
	}
	var name, list string
	for key, value := range members(whole.text) {
		if c := jsonCell(value); value[0] == '{' && knownName(key, expect) && c.child("0").Text != "" {
			return fmt.Errorf(`%s holds a column at a time, not a row; in pandas, save it with orient="records"`, s.Name)
		}
		if value[0] == '[' && len(value) > len(list) && jsonStart().MatchString(value[:min(len(value), 200)]) && hasText(value, expect, 4) {
			name, list = key, value
		}
	}
	if list == "" {
		return nil
	}
	s.notes = append(s.notes, fmt.Sprintf("the rows are the list %q; what is around it is left out", name))
	s.format, values.head = JSONArray, nil
	for _, value := range members(list) {
		whole.text = value
		values.head = append(values.head, whole)
	}
	return nil
}

// hasText reports whether a string within depth levels of an object or array
// has a column's name or is a sentence.
func hasText(parent string, expect []string, depth int) bool {
	for key, value := range members(parent) {
		if value[0] == '"' && (knownName(key, expect) || wordCount(value) > 3) ||
			depth > 0 && (value[0] == '{' || value[0] == '[') && hasText(value, expect, depth-1) {
			return true
		}
	}
	return false
}

// Python writes NaN and Infinity, which JSON lacks. Strings match too, so that
// what they hold does not.
var pythonNumber = pattern(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

// strictJSON puts null for Python's numbers.
func strictJSON(text string) string {
	return pythonNumber().ReplaceAllStringFunc(text, func(match string) string {
		if match[0] == '"' {
			return match
		}
		return "null"
	})
}

func checkJSON(text string) error {
	if json.Valid([]byte(text)) {
		return nil
	}
	return json.Unmarshal([]byte(strictJSON(text)), new(json.RawMessage))
}

func (s *Source) addKeys(row Row) error {
	for _, key := range row.unknown {
		if _, ok := s.keys[key]; !ok {
			key = strings.Clone(key)
			s.keys[key], s.Columns = len(s.Columns), append(s.Columns, key)
		}
	}
	if len(s.Columns) > maxColumns {
		return s.errorAt(row.Line, "the objects have more than the limit of %d different keys", maxColumns)
	}
	return nil
}

func nextObject(s *Source, values *pieces) (Row, error) {
	value := values.next()
	for value.text == "[" && (s.format == JSONArray || !s.recovers) { // of a further array
		value = values.next()
	}
	if value.err != nil {
		return Row{}, value.err
	}
	return parseObject(s, value)
}

func parseObject(s *Source, value piece) (Row, error) {
	object := value.text
	if s.recovers && valueEnd(object) == tooDeep {
		return Row{}, s.errorAt(value.line, "%w", errTooDeep)
	}
	if err := checkJSON(object); err != nil {
		return Row{}, s.errorAt(value.line, "broken JSON (%w); fix or remove this row", err)
	} else if strings.ContainsAny(object, "\r\n") {
		var line bytes.Buffer
		if json.Compact(&line, []byte(object)) == nil {
			object = line.String()
		} else { // it has NaN
			object = strings.NewReplacer("\r", "", "\n", "").Replace(object)
		}
	}
	if object[0] == '"' {
		object = `{"text":` + object + `}`
	} else if object[0] != '{' {
		return Row{}, s.errorAt(value.line, "each row must be a JSON object or a string, not %.20s", object)
	}
	row := Row{Line: value.line, offset: value.offset, object: object, Cells: make([]Cell, len(s.Columns))}
	for i := range row.Cells {
		row.Cells[i].Kind = Null
	}
	for key, value := range members(object) {
		if i, ok := s.keys[key]; ok {
			row.Cells[i] = jsonCell(value)
		} else {
			row.unknown = append(row.unknown, key)
		}
	}
	return row, nil
}

// A jsonCutter finds where each row ends, and on which line it starts, which
// json.Decoder does not tell. The "[" that opens the list is a piece too.
type jsonCutter struct {
	line, next int
	inList     bool
	byLine     bool // no row goes on past its line
}

func (c *jsonCutter) split(data []byte, atEOF bool) (int, []byte, error) {
	from := 0
skip:
	for ; from < len(data); from++ {
		switch b := data[from]; {
		case b == '\n':
			c.next++
		case b == ']' && c.inList:
			c.inList = false
		case b != ' ' && b != '\t' && b != '\r' && b != ',':
			break skip
		}
	}
	c.line = c.next
	rest := data[from:]
	switch {
	case len(rest) == 0 && atEOF && c.inList:
		return 0, nil, io.ErrUnexpectedEOF
	case len(rest) == 0:
		return from, nil, nil
	case rest[0] == '[' && !c.inList && !c.byLine:
		c.inList = true
		return from + 1, rest[:1], nil
	}
	n := valueEnd(rest)
	if c.byLine {
		n = lineEnd(rest, atEOF)
	}
	switch {
	case n == tooDeep:
		return 0, nil, errTooDeep
	case n == unfinished && atEOF:
		return 0, nil, errors.New("broken JSON (the row never ends); fix or remove this row")
	case n == unfinished:
		return from, nil, nil
	}
	c.next += bytes.Count(rest[:n], []byte("\n"))
	return from + n, rest[:n], nil
}

var errTooDeep = fmt.Errorf("the JSON is nested deeper than the limit of %d", maxDepth)

const (
	unfinished = -1
	tooDeep    = -2
)

// valueEnd returns the length of the JSON value that text starts with. For a
// broken one it stops somewhere, and leaves the verdict to json.Valid.
func valueEnd[T string | []byte](text T) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				switch text[i] {
				case '\\':
					i++
				case '\n':
					return i + 1
				}
			}
			if i < len(text) && depth == 0 {
				return i + 1
			}
		case '{', '[':
			if depth++; depth > maxDepth {
				return tooDeep
			}
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1
			} else if depth < 0 {
				return max(i, 1)
			}
		case ',', ' ', '\t', '\r', '\n':
			if depth == 0 {
				return i
			}
		}
	}
	return unfinished
}

// members yields the keys and values of a valid JSON object, as they are
// written, or the indices and values of an array.
func members(text string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		rest := text[1:]
		take := func() string {
			for rest[0] <= ' ' || rest[0] == ',' || rest[0] == ':' {
				rest = rest[1:]
			}
			if rest[0] == '}' || rest[0] == ']' {
				return ""
			}
			n := valueEnd(rest)
			if n < 0 {
				return ""
			}
			value := rest[:n]
			rest = rest[n:]
			return value
		}
		for i, value := 0, take(); value != ""; i, value = i+1, take() {
			var key string
			if text[0] == '{' {
				key, value = unquote(value), take()
			} else {
				key = strconv.Itoa(i)
			}
			if value == "" || !yield(key, value) {
				return
			}
		}
	}
}

func unquote(value string) string {
	if !strings.Contains(value, `\`) {
		return value[1 : len(value)-1]
	}
	var text string
	_ = json.Unmarshal([]byte(value), &text) // it is a valid string
	return text
}

func jsonCell(value string) Cell {
	switch value[0] {
	case '"':
		return Cell{Text: unquote(value)}
	case '{', '[':
		return Cell{Text: value, Kind: JSON}
	case 't', 'f':
		return Cell{Text: value, Kind: Bool}
	case 'n', 'N': // NaN is how pandas marks a missing value
		return Cell{Kind: Null}
	}
	if strings.HasSuffix(value, "Infinity") {
		return Cell{Text: value}
	}
	return Cell{Text: value, Kind: Number}
}

func (c Cell) child(name string) Cell {
	if c.Kind == JSON {
		for key, value := range members(c.Text) {
			if key == name {
				return jsonCell(value)
			}
		}
	}
	return Cell{Kind: Null}
}

// appendJSON writes a cell as a JSON value. Unlike json.Marshal it allocates
// nothing and leaves <, > and & readable.
func appendJSON(out []byte, c Cell) []byte {
	switch c.Kind {
	case Null:
		return append(out, "null"...)
	case Number, Bool, JSON:
		return append(out, c.Text...)
	}
	out = append(out, '"')
	for _, b := range []byte(strings.ToValidUTF8(c.Text, "\ufffd")) {
		switch {
		case b == '"' || b == '\\':
			out = append(out, '\\', b)
		case b == '\n':
			out = append(out, `\n`...)
		case b < ' ':
			out = fmt.Appendf(out, `\u%04x`, b)
		default:
			out = append(out, b)
		}
	}
	return append(out, '"')
}
