package tokenize

import (
	"cmp"
	"slices"
	"sync"
	"unicode/utf8"
)

// props is what the reference believes about a character: its grapheme class
// in the low four bits, then flags. Package unicode would give other answers,
// which would also change with the Go release; see gen_tables.py.
type props uint16

const (
	isSpace       props = 16 << iota
	isControl           // BERT's cleaning drops it
	isChinese           // BERT makes it a word of its own
	isPunctuation       // likewise
	isAccent            // a non-spacing mark
	isMark              // any combining mark
	isLetter
	isNumber
	isWord // \w
	isUpper
	hasNormalForm // it decomposes, or is reordered among marks
	isLinker      // it joins Indic consonants
)

// A propertyRun lasts until the next one starts.
type propertyRun struct {
	first rune
	props props
}

type casePair struct{ upper, lower rune }

// basicPlane spares nearly all text the search of propertyRuns.
var basicPlane [1 << 16]props

// fillBasicPlane must run before the first lookup. It is not an init function,
// so that a program pays only if it tokenizes.
var fillBasicPlane = sync.OnceFunc(func() {
	for i, run := range propertyRuns {
		if int(run.first) >= len(basicPlane) {
			break
		}
		cells := basicPlane[run.first:min(int(propertyRuns[i+1].first), len(basicPlane))]
		for j := range cells {
			cells[j] = run.props
		}
	}
})

func propsOf(r rune) props {
	if uint(r) < uint(len(basicPlane)) {
		return basicPlane[r]
	}
	return searchProps(r)
}

func searchProps(r rune) props {
	i, found := slices.BinarySearchFunc(propertyRuns[:], r, func(run propertyRun, r rune) int {
		return cmp.Compare(run.first, r)
	})
	if !found {
		i--
	}
	return propertyRuns[i].props
}

// firstProps returns the properties and length of the first character of s.
func firstProps(s string) (props, int) {
	r, n := utf8.DecodeRuneInString(s)
	return propsOf(r), n
}

// lastProps returns the properties and length of the last character of s.
func lastProps(s string) (props, int) {
	r, n := utf8.DecodeLastRuneInString(s)
	return propsOf(r), n
}

// span returns the length of the longest prefix of s whose characters all have
// props&mask == want. Every stage spends most of its time here.
func span(s string, mask, want props) int {
	for i, r := range s {
		if propsOf(r)&mask != want {
			return i
		}
	}
	return len(s)
}

// appendLower appends the lower case of a character that isUpper.
func appendLower(dst []byte, r rune) []byte {
	switch {
	case r < utf8.RuneSelf:
		return append(dst, byte(r)+'a'-'A')
	case r == 'İ': // the only one that becomes two characters
		return append(dst, "i\u0307"...)
	}
	i, _ := slices.BinarySearchFunc(casePairs[:], r, func(p casePair, r rune) int {
		return cmp.Compare(p.upper, r)
	})
	return utf8.AppendRune(dst, casePairs[i].lower)
}
