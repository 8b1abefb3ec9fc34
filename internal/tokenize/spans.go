package tokenize

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Span is the bytes of a text from Start up to End.
type Span struct{ Start, End int }

// A wordKind says how a character forms words.
type wordKind int

const (
	gap wordKind = iota
	letter
	sign // punctuation
	picture
	han
	hiragana
	katakana
	unspaced // the alphabets of South-East Asia
)

// unspacedRun is about how many characters, with their marks, a Thai word has.
const unspacedRun = 4

// wholeWord matches what is one word despite its punctuation: a link, an
// address, or a face such as :D.
var wholeWord = regexp.MustCompile(`^(?:(?i:https?://|www\.)[!-~]+|[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|(?:[:;=][-']?[DPpOoSs3]+|</?3+)\b)`)

// Spans finds the words of a text as a reader sees them, whatever a model's
// tokens are. An emoji is a word, and so is a run of punctuation. Without a
// dictionary, a word is one Han character, a run of either kana, or a few
// characters of Thai and its like. No span divides a grapheme cluster.
func Spans(text string) []Span {
	fillBasicPlane()
	var spans []Span
	for at := 0; at < len(text); {
		end := at + graphemeLen(text[at:])
		if kind := wordKindOf(text[at:]); kind != gap {
			end = at + wordLen(text[at:], kind)
			spans = append(spans, Span{at, end})
		}
		at = end
	}
	return spans
}

// wordLen returns the length of the word that s starts with.
func wordLen(s string, kind wordKind) int {
	first := s[:graphemeLen(s)]
	end := len(first)
	if whole := len(wholeWord.FindString(s)); whole > 0 {
		for end < whole {
			end += graphemeLen(s[end:])
		}
		return end
	}
	if tagStarts(s) {
		kind = letter
	}
	for count := 1; end < len(s); count++ {
		next := s[end:][:graphemeLen(s[end:])]
		joins := wordKindOf(next) == kind
		switch kind {
		case letter:
			joins = joins || joinsLetters(s[:end], next, s[end+len(next):])
		case sign:
			joins = joins && !tagStarts(s[end:])
		case picture:
			joins = next == first
		case han:
			joins = false
		case hiragana, katakana:
			joins = joins || next == "ー"
		case unspaced:
			// Thai and Lao write some vowels before their consonant.
			last, _ := utf8.DecodeLastRuneInString(s[:end])
			joins = joins && (count < unspacedRun || count == unspacedRun && unicode.Is(unicode.Logical_Order_Exception, last))
		}
		if !joins {
			break
		}
		end += len(next)
	}
	return end
}

// tagStarts reports whether s starts with a handle or a hashtag.
func tagStarts(s string) bool { return (s[0] == '@' || s[0] == '#') && wordKindOf(s[1:]) == letter }

// joinsLetters reports whether mark is inside a word, as in don't and 3.5.
func joinsLetters(before, mark, after string) bool {
	if mark == "." || mark == "," || mark == ":" {
		last, _ := utf8.DecodeLastRuneInString(before)
		next, _ := utf8.DecodeRuneInString(after)
		return unicode.IsDigit(last) && unicode.IsDigit(next)
	}
	return strings.ContainsAny(mark, "'’-*\u00ad") && wordKindOf(after) == letter
}

// wordKindOf returns the kind of the first character of s.
func wordKindOf(s string) wordKind {
	r, _ := utf8.DecodeRuneInString(s)
	switch class := propsOf(r) & graphemeClass; {
	case s == "" || unicode.IsSpace(r) || class == gControl:
		return gap
	case class == gPictograph || class == gRegional:
		return picture
	case !unicode.In(r, unicode.L, unicode.M, unicode.N) && r != '_':
		return sign
	case unicode.Is(unicode.Han, r):
		return han
	case unicode.Is(unicode.Hiragana, r):
		return hiragana
	case unicode.Is(unicode.Katakana, r):
		return katakana
	case unicode.In(r, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar):
		return unspaced
	}
	return letter
}

// Without returns a text less one of its spans, as if that had never been
// written: no space is doubled, and no two words run together.
func Without(text string, s Span) string {
	fillBasicPlane()
	before, after := text[:s.Start], text[s.End:]
	trimmed := strings.TrimRightFunc(before, unicode.IsSpace)
	last, _ := utf8.DecodeLastRuneInString(before)
	switch {
	case trimmed == "":
		return before + strings.TrimLeftFunc(after, unicode.IsSpace)
	case wordKindOf(after) == gap:
		return trimmed + after
	case wordKindOf(string(last)) == letter && wordKindOf(after) == letter:
		return before + " " + after
	}
	return before + after
}
