package tokenize

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/sentiglot/sentiglot/internal/prepare"
)

// A step is one pass of the normaliser over the text.
type step struct {
	Op       operation
	Drop     props  // opEdit: characters to remove
	Edit     props  // opEdit: any of isSpace, isChinese and isUpper
	Compose  bool   // opNFD, opNFKD
	Old, New string // opReplace and opPattern; opSqueeze has only New

	Units, Replacements section // opCharMap
	charMap             *charMap
	pattern             *regexp.Regexp // opPattern
}

type operation uint8

const (
	opEdit operation = iota
	opNFD
	opNFKD
	opCharMap
	opTrimLeft
	opTrimRight
	opReplace
	opSqueeze // replaces each run of two or more spaces
	opPattern // replaces each match of a prepare.Pattern
)

// normalize returns s after all the steps. The result lasts until the next
// call with the same scratch.
func normalize(steps []step, s string, sc *scratch) string {
	for i := range steps {
		buf := &sc.normalized[i%2]
		*buf = steps[i].apply((*buf)[:0], s, sc)
		s = asString(*buf)
	}
	return s
}

// mostGrowth bounds the product of the steps' growth, which a chain of them would make exponential.
const mostGrowth = 10_000

// growth is the most by which the file's own replacements in a step multiply a text's length.
func (st *step) growth() float64 {
	longest := len(st.New)
	switch st.Op {
	case opReplace:
		return max(1, float64(longest)/float64(len(st.Old)))
	case opPattern:
		if slices.ContainsFunc(prepare.SocialRules, func(r prepare.Rule) bool { return r.Stated() == st.Old && r.With == st.New }) {
			return 1
		}
	case opCharMap:
		for replacement := range strings.SplitSeq(st.charMap.replacements, "\x00") {
			longest = max(longest, len(replacement))
		}
	default:
	}
	return max(1, float64(longest))
}

func (st *step) apply(dst []byte, s string, sc *scratch) []byte {
	switch st.Op {
	case opEdit:
		return edit(dst, s, st.Drop, st.Edit)
	case opNFD:
		return sc.normalForm(dst, s, norm.NFD, st.Compose)
	case opNFKD:
		return sc.normalForm(dst, s, norm.NFKD, st.Compose)
	case opCharMap:
		return st.charMap.normalize(dst, s)
	case opTrimLeft:
		return append(dst, strings.TrimLeftFunc(s, unicode.IsSpace)...)
	case opTrimRight:
		return append(dst, strings.TrimRightFunc(s, unicode.IsSpace)...)
	case opReplace:
		return appendReplaced(dst, s, st.Old, st.New)
	case opPattern:
		return append(dst, st.pattern.ReplaceAllLiteralString(s, st.New)...)
	default:
		return squeeze(dst, s, st.New)
	}
}

// edit removes the characters that have a flag in drop. By the flags in change,
// it turns white space into ' ', puts spaces round Chinese, and lowers case.
func edit(dst []byte, s string, drop, change props) []byte {
	copied := 0
	for i, r := range s {
		p := propsOf(r) & (drop | change)
		if p == 0 || r == ' ' {
			continue
		}
		dst = append(dst, s[copied:i]...)
		_, n := utf8.DecodeRuneInString(s[i:])
		copied = i + n
		switch {
		case p&drop != 0:
		case p&isSpace != 0:
			dst = append(dst, ' ')
		case p&isChinese != 0:
			dst = append(utf8.AppendRune(append(dst, ' '), r), ' ')
		default:
			dst = appendLower(dst, r)
		}
	}
	return append(dst, s[copied:]...)
}

func appendReplaced(dst []byte, s, old, with string) []byte {
	for {
		before, after, found := strings.Cut(s, old)
		if dst = append(dst, before...); !found {
			return dst
		}
		dst, s = append(dst, with...), after
	}
}

func squeeze(dst []byte, s, with string) []byte {
	for {
		before, after, found := strings.Cut(s, "  ")
		if dst = append(dst, before...); !found {
			return dst
		}
		dst, s = append(dst, with...), strings.TrimLeft(after, " ")
	}
}
