package svm

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A model's file holds only its terms, so nothing here may change.

// The markers stand for what a tweet has besides words. No word has a space in it.
const (
	link        = " link"
	user        = " user"
	hashtag     = " hashtag"
	stock       = " stock"
	capitals    = " capitals"
	exaggerated = " exaggerated"
	happy       = " happy"
	sad         = " sad"
	ending      = " last" // before another, for what a text ends in
)

type face struct{ text, marker string }

// faces holds the emoticons by their first byte, the longest first.
var faces = sync.OnceValue(func() (table *[utf8.RuneSelf][]face) {
	table = new([utf8.RuneSelf][]face)
	for _, group := range []face{
		{`:) :-) :-)) :D :-D :o) :] :3 :> =] =) 8) :} :^) xD XD 8D =D =3 :') :'-) :* ;) ;-) ;] ;D :P :-P :p :-p =p xp XP :b \o/ <3`, happy},
		{`:( :-( :c :< :[ :-[ :{ ;( :@ >:( :'( :'-( D: DX v.v :O :-O :o O_O o_O O_o o_o :/ :-/ :\ =/ >.< -_- -.- :| :-| :X :# %) </3`, sad},
	} {
		for text := range strings.FieldsSeq(group.text) {
			table[text[0]] = append(table[text[0]], face{text, group.marker})
		}
	}
	for _, list := range table {
		slices.SortStableFunc(list, func(a, b face) int { return len(b.text) - len(a.text) })
	}
	return table
})

// lengths holds, for 2, 4, ... 512, the markers of a longer text and of any other.
var lengths = sync.OnceValue(func() (markers [][2]string) {
	for n := 2; n <= 512; n *= 2 {
		markers = append(markers, [2]string{fmt.Sprint(" >", n), fmt.Sprint(" <=", n)})
	}
	return markers
})

func inWord(r rune) bool {
	if r < utf8.RuneSelf {
		return 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9' || r == '_'
	}
	return unicode.In(r, unicode.L, unicode.Nd, unicode.Mc)
}

func startsWord(text string) bool {
	r, _ := utf8.DecodeRuneInString(text)
	return inWord(r)
}

// run returns the length in bytes of the characters at the start that pass a test.
func run(text string, test func(rune) bool) int {
	for i, r := range text {
		if !test(r) {
			return i
		}
	}
	return len(text)
}

// A scanner finds the tokens of Mozetič et al. (2016) in one pass.
type scanner struct {
	emit                      func(token []byte)
	token                     []byte
	stock, capitals, squeezed bool
}

func (s *scanner) mark(parts ...string) {
	s.token = s.token[:0]
	for _, part := range parts {
		s.token = append(s.token, part...)
	}
	s.emit(s.token)
}

// scan emits a text's words and markers, then its flags, then its length.
func (s *scanner) scan(text string) {
	text = strings.TrimSpace(text)
	units, marker := len(text), ""
	if run(text, func(r rune) bool { return r < utf8.RuneSelf }) < len(text) {
		text, units = withoutAccents(text)
	}
	s.stock, s.capitals, s.squeezed = false, false, false
	for rest := text; rest != ""; {
		n := 1
		if rest[0] != ' ' {
			if n, marker = s.next(rest); marker != "" {
				s.mark(marker)
			}
			if marker == link {
				units += len("__URL__") - utf8.RuneCountInString(rest[:n])
			}
		}
		rest = rest[n:]
	}
	for i, raised := range [3]bool{s.squeezed, s.stock, s.capitals} {
		if raised {
			s.mark([3]string{exaggerated, stock, capitals}[i])
		}
	}
	if strings.HasSuffix(text, "!") || strings.HasSuffix(text, "?") {
		s.mark(ending, text[len(text)-1:])
	} else if marker == happy || marker == sad {
		s.mark(ending, marker)
	}
	for i, markers := range lengths() {
		if units > 2<<i {
			s.mark(markers[0])
		} else {
			s.mark(markers[1])
		}
	}
}

// withoutAccents also returns the length of the result in UTF-16.
func withoutAccents(text string) (_ string, units int) {
	text = strings.Map(func(r rune) rune {
		if r >= 0x300 && unicode.Is(unicode.Mn, r) {
			return -1
		}
		units += utf16.RuneLen(r)
		return r
	}, norm.NFD.String(text))
	return text, units
}

// next takes the first thing in a text, and returns its length and any marker for it.
func (s *scanner) next(text string) (n int, marker string) {
	c := text[0]
	if c < utf8.RuneSelf {
		for _, f := range faces()[c] {
			rest, ok := strings.CutPrefix(text, f.text)
			if !ok {
				continue
			}
			end := rune(f.text[len(f.text)-1])
			if runsOn := startsWord(rest) && (inWord(end) || end == '@' || end == '#'); !runsOn {
				return len(f.text), f.marker
			}
		}
	}
	switch {
	case c == 'h' && strings.HasPrefix(text, "http"), c == 'w' && strings.HasPrefix(text, "www."):
		return run(text, func(r rune) bool { return !unicode.IsSpace(r) }), link
	case c == '@' && startsWord(text[1:]):
		return 1 + run(text[1:], inWord), user
	case c == '#' && startsWord(text[1:]):
		return 1 + run(text[1:], inWord), hashtag
	case c == '$' && startsWord(text[1:]):
		first, _ := utf8.DecodeRuneInString(text[1:])
		s.stock = s.stock || unicode.IsLetter(first)
		return s.word(text[:1+run(text[1:], inWord)]), ""
	case c == '!' || c == '?':
		n = run(text, func(r rune) bool { return r == rune(c) })
		return n, " " + text[:min(n, 2)]
	case startsWord(text):
		return s.word(text[:run(text, inWord)]), ""
	}
	first, size := utf8.DecodeRuneInString(text)
	if n = run(text, func(r rune) bool { return r == first }); c == '.' && n > 3 {
		return n, " ...."
	} else if n < 3*size {
		return size, ""
	}
	s.squeezed = true
	return n - size, "" // The last may start a face.
}

// word emits a word in lower case if it has two letters, and returns its length.
func (s *scanner) word(text string) int {
	token, letters, upper := s.token[:0], 0, 0
	var last, beforeLast rune
	for _, r := range text {
		if 'A' <= r && r <= 'Z' {
			r, upper = r+'a'-'A', upper+1
		} else if r >= utf8.RuneSelf {
			r = unicode.ToLower(r)
		}
		if r == last && last == beforeLast {
			s.squeezed = true
			continue
		}
		if token, last, beforeLast = utf8.AppendRune(token, r), r, last; r >= 'a' && (r <= 'z' || unicode.IsLetter(r)) {
			letters++
		}
	}
	s.token = token
	if s.capitals = s.capitals || upper == len(text) && upper >= 4; letters >= 2 {
		s.emit(s.token)
	}
	return len(text)
}
