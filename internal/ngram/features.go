package ngram

import (
	"sync"
	"unicode"
	"unicode/utf8"
)

// A model's file holds only rows of a table, so nothing here may change.

// The kinds of character. A token is a run of letters, a run of marks, or one sign.
const (
	space = iota
	letter
	mark // ASCII punctuation
	sign // an emoji, an ideograph or any other symbol
)

// classify returns a character in the form that is hashed, times 8, plus its kind.
func classify(r rune) uint32 {
	kind := uint32(sign)
	switch {
	case r == '’' || r == '\'':
		r, kind = '\'', letter
	case 0x1f300 <= r && r < 0x1fb00: // emoji, which the tables below would take long to rule out
	case unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector):
		kind = space
	case unicode.IsDigit(r):
		r, kind = '0', letter
	case unicode.In(r, unicode.L, unicode.M) && !unicode.Is(unicode.Han, r):
		r, kind = unicode.ToLower(r), letter
	case r < utf8.RuneSelf:
		kind = mark
	}
	return uint32(r)<<3 | kind
}

// common holds classify's answers for the alphabets.
var common = sync.OnceValue(func() (table *[0x1000]uint32) {
	table = new([0x1000]uint32)
	for r := range table {
		table[r] = classify(rune(r))
	}
	return table
})

// A reader turns texts into rows of a table.
type reader struct {
	buckets uint64
	rows    []uint32
	words   []uint32 // the hashes of the tokens, but for marks
}

// read sets rows to those of a text's tokens, of each pair of neighbours, and of
// every three and four characters within a token and its two edges. A character
// that is repeated counts twice at most.
func (r *reader) read(text string) {
	const (
		multiplier = 0x9e3779b97f4a7c15
		edge       = 1
		three      = 1<<48 - 1
	)
	table, rows, words, buckets := common(), r.rows[:0], r.words[:0], r.buckets
	row := func(hash uint64) uint32 { return uint32(hash * multiplier >> 32 * buckets >> 32) }
	next := func(at int) (char uint32, end int) {
		if at >= len(text) {
			return space, at + 1
		} else if text[at] < utf8.RuneSelf {
			return table[text[at]], at + 1
		}
		return decode(table, text, at)
	}
	var previous uint64
	for char, at := next(0); at <= len(text); {
		kind := char & 7
		if kind == space {
			char, at = next(at)
			continue
		}
		// The window holds the last four characters, in 16 bits each.
		window, token, repeats := edge<<16^uint64(char>>3), uint64(char), 0
		for before := char; ; before = char {
			if char, at = next(at); char&7 != kind || kind == sign {
				break
			}
			if repeats++; char != before {
				repeats = 0
			}
			if repeats > 1 {
				continue
			}
			window, token = window<<16^uint64(char>>3), token*multiplier+uint64(char)
			if rows = append(rows, row(window&three)); window > three {
				rows = append(rows, row(window))
			}
		}
		if window = window<<16 ^ edge; window > three {
			rows = append(rows, row(window&three), row(window))
		}
		token *= multiplier
		token ^= token >> 29
		// Tokens and pairs are few beside the n-grams, so each counts twice.
		alone, pair := row(token), row(previous*0xff51afd7ed558ccd+token+1<<63)
		if rows, previous = append(rows, alone, alone, pair, pair), token; kind != mark {
			words = append(words, uint32(token*multiplier>>32))
		}
	}
	r.rows, r.words = rows, words
}

// decode classifies a character beyond ASCII, and returns its end.
func decode(table *[0x1000]uint32, text string, at int) (char uint32, end int) {
	r, size := utf8.DecodeRuneInString(text[at:])
	if int(r) < len(table) {
		return table[r], at + size
	}
	return classify(r), at + size
}
