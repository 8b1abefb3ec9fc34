package tokenize

import (
	"cmp"
	"slices"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Package norm supplies the data for the normal forms, but not the algorithm:
// it knows characters that the reference does not, and it inserts U+034F into
// a long run of marks.

// A classed is a character with its canonical combining class.
type classed struct {
	r     rune
	class uint8
}

// normalForm appends s in NFD or NFKD, and then composed if compose is set.
func (sc *scratch) normalForm(dst []byte, s string, decomposed norm.Form, compose bool) []byte {
	chars := sc.chars[:0]
	for s != "" {
		// The last ASCII character may take a mark, but the others are final.
		if n := asciiLen(s) - 1; n > 0 {
			dst = append(appendChars(dst, chars, compose), s[:n]...)
			chars, s = chars[:0], s[n:]
		}
		_, n := utf8.DecodeRuneInString(s)
		chars, s = decompose(chars, s[:n], decomposed), s[n:]
	}
	sc.chars = chars
	return appendChars(dst, chars, compose)
}

func asciiLen(s string) int {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return i
		}
	}
	return len(s)
}

// decompose appends the parts of one character.
func decompose(chars []classed, char string, form norm.Form) []classed {
	r, _ := utf8.DecodeRuneInString(char)
	if propsOf(r)&hasNormalForm == 0 {
		return append(chars, classed{r: r})
	}
	if class := propsOf(r) & graphemeClass; class == gLV || class == gLVT {
		// Hangul syllables decompose by arithmetic: 21 vowels, 28 endings.
		n := r - 0xAC00
		chars = append(chars, classed{r: 0x1100 + n/28/21}, classed{r: 0x1161 + n/28%21})
		if class == gLVT {
			chars = append(chars, classed{r: 0x11A7 + n%28})
		}
		return chars
	}
	if parts := form.PropertiesString(char).Decomposition(); parts != nil {
		char = asString(parts)
	}
	for i, part := range char {
		chars = append(chars, classed{part, form.PropertiesString(char[i:]).CCC()})
	}
	return chars
}

// appendChars puts each run of marks in canonical order, and appends the result.
func appendChars(dst []byte, chars []classed, compose bool) []byte {
	for i := 0; i < len(chars); i++ {
		start := i
		for i < len(chars) && chars[i].class != 0 {
			i++
		}
		if i-start > 1 {
			slices.SortStableFunc(chars[start:i], func(a, b classed) int { return cmp.Compare(a.class, b.class) })
		}
	}
	if compose {
		chars = composeChars(chars)
	}
	for _, c := range chars {
		dst = utf8.AppendRune(dst, c.r)
	}
	return dst
}

// composeChars is canonical composition, in place.
func composeChars(chars []classed) []classed {
	out, starter := chars[:0], -1
	for _, c := range chars {
		if last := len(out) - 1; starter >= 0 && (starter == last || out[last].class < c.class) {
			if r, ok := composites()[[2]rune{out[starter].r, c.r}]; ok {
				out[starter].r = r
				continue
			}
		}
		if c.class == 0 {
			starter = len(out)
		}
		out = append(out, c)
	}
	return out
}

// composites maps each pair that composes to the result.
var composites = sync.OnceValue(func() map[[2]rune]rune {
	pairs := map[[2]rune]rune{}
	for i, run := range propertyRuns {
		for r := run.first; run.props&hasNormalForm != 0 && r < propertyRuns[i+1].first; r++ {
			parts := []rune(norm.NFD.String(string(r)))
			if last := len(parts) - 1; last > 0 && norm.NFC.IsNormalString(string(r)) {
				first, _ := utf8.DecodeRuneInString(norm.NFC.String(string(parts[:last])))
				pairs[[2]rune{first, parts[last]}] = r
			}
		}
	}
	return pairs
})
