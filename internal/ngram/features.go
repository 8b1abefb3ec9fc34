package ngram

import (
	"math/bits"
	"slices"
	"sync/atomic"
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

// classified holds classify's answers for the characters met so far, since Unicode's tables are slow.
var classified [0x20000]atomic.Uint32

// A reader turns texts into rows of a table.
type reader struct {
	buckets uint64
	tokens  []token
	chars   []uint32
	rows    []uint32
}

type token struct {
	hash       uint64
	start, end uint32 // in the reader's chars
}

const (
	multiplier = 0x9e3779b97f4a7c15
	// Only so many characters of a token give n-grams, so it has under 256 rows.
	longestToken = 100
)

// split finds a text's tokens. A character that is repeated counts twice at most.
func (r *reader) split(text string) {
	r.chars = decode(slices.Grow(r.chars[:0], len(text))[:len(text)], text)
	// The processor cannot predict where a token ends, so that is found by
	// arithmetic, and the token at hand is written again for each character.
	tokens := r.tokens[:cap(r.tokens)]
	var hash, before, start, n uint64
	for i, char := range r.chars {
		kind := uint64(char & 7)
		starts := (kind ^ before + 7) >> 3
		if n += starts & ((before + 7) >> 3); n >= uint64(len(tokens)) {
			tokens = append(tokens, make([]token, 1+n)...)
		}
		hash = (hash&(starts-1) + uint64(char)) * multiplier
		start += (uint64(i) - start) & -starts
		t := &tokens[n]
		t.hash, t.start, t.end = hash, uint32(start), uint32(i+1)
		before = kind + (kind+1)>>2 // A sign is unlike even the next sign.
	}
	r.tokens = tokens[:n+(before+7)>>3]
}

func (r *reader) isWord(t token) bool { return r.chars[t.start]&7 != mark }

func (r *reader) row(hash uint64) uint32 { return uint32(hash * multiplier >> 32 * r.buckets >> 32) }

// within appends the rows of a token: its own, and those of every three and four
// characters of it and its two edges. Beside so many, its own counts twice.
func (r *reader) within(rows []uint32, t token) []uint32 {
	const edge, three = 1, 1<<48 - 1
	rows = append(rows, r.row(t.mixed()), r.row(t.mixed()))
	chars := r.chars[t.start:][:t.length()]
	if len(chars) == 1 {
		return rows
	}
	// The window holds the last four characters, in 16 bits each.
	window := (edge<<16^uint64(chars[0]>>3))<<16 ^ uint64(chars[1]>>3)
	rows = append(rows, r.row(window))
	for _, char := range chars[2:] {
		window = window<<16 ^ uint64(char>>3)
		rows = append(rows, r.row(window&three), r.row(window))
	}
	window = window<<16 ^ edge
	return append(rows, r.row(window&three), r.row(window))
}

// mixed lets the hash's high bits, which are its best, reach the low ones.
func (t token) mixed() uint64 { return t.hash ^ t.hash>>29 }

// size is the number of rows within the token.
func (t token) size() int { return 2*t.length() + min(t.length()-1, 1) }

func (t token) length() int { return min(int(t.end-t.start), longestToken) }

// pair returns the row of a token after another. It too counts twice.
func (r *reader) pair(previous, t token) uint32 {
	return r.row(bits.RotateLeft64(previous.hash, 21) + t.mixed() + 1<<63)
}

// read sets rows to all those of a text.
func (r *reader) read(text string) {
	r.split(text)
	rows, previous := r.rows[:0], token{}
	for _, t := range r.tokens {
		pair := r.pair(previous, t)
		rows, previous = append(r.within(rows, t), pair, pair), t
	}
	r.rows = rows
}

// decode returns, in chars, what classify gives for each character of a text.
func decode(chars []uint32, text string) []uint32 {
	n := 0
	var last, beforeLast uint32
	for at := 0; at < len(text); at++ {
		r := rune(text[at])
		if r&0xe0 == 0xc0 && at+1 < len(text) && text[at+1]&0xc0 == 0x80 {
			r, at = r&0x1f<<6|rune(text[at+1]&0x3f), at+1
		} else if r >= utf8.RuneSelf {
			var size int
			r, size = utf8.DecodeRuneInString(text[at:])
			at += size - 1
		}
		var char uint32
		if uint(r) >= uint(len(classified)) {
			char = classify(r)
		} else if char = classified[r].Load(); char == 0 {
			char = classify(r)
			classified[r].Store(char)
		}
		if (char^last)|(char^beforeLast) != 0 {
			chars[n], last, beforeLast = char, char, last
			n++
		}
	}
	return chars[:n]
}
