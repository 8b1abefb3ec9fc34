package server

import (
	"context"
	"sort"
	"strings"
	"unicode/utf8"
)

// truncation is what a TEI request wants done with a text that is longer than
// the model's window. If it does not say, all of the text is read, as in predict.
type truncation struct {
	Truncate  *bool     `json:"truncate"`
	Direction direction `json:"truncation_direction"`
}

// A direction is the end of a text that is cut off.
type direction struct{ left bool }

func (d *direction) UnmarshalJSON(data []byte) error {
	switch string(data) {
	case `"left"`, `"Left"`, `"right"`, `"Right"`, `null`:
		d.left = strings.Contains(string(data), "eft")
		return nil
	}
	return invalid("`truncation_direction` must be left or right")
}

// fit returns what the model is to read of a text, and its number of tokens.
func (s *server) fit(ctx context.Context, text string, t truncation) (string, int, error) {
	window, n := s.about.Window, s.model.Tokens(text)
	switch {
	case t.Truncate == nil || window == 0 || n <= window:
		return text, n, nil
	case !*t.Truncate:
		return "", 0, invalid("Input validation error: `inputs` must have less than %d tokens. Given: %d", window, n)
	}
	keep := func(size int) string {
		for ; size > 0; size-- {
			if start := len(text) - size; t.Direction.left && utf8.RuneStart(text[start]) {
				return text[start:]
			} else if !t.Direction.left && utf8.RuneStart(text[size]) {
				return text[:size]
			}
		}
		return ""
	}
	overflows := func(size int) bool { return ctx.Err() != nil || s.model.Tokens(keep(size)) > window }
	most := window // bytes: doubling them first spares the search most of a book
	for most < len(text) && !overflows(most) {
		most *= 2
	}
	text = keep(sort.Search(min(most, len(text)), overflows) - 1)
	return text, s.model.Tokens(text), ctx.Err()
}
