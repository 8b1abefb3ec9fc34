package prepare

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// mask writes every handle as @user and every link as http, as TweetEval does.
func mask(text string) string { return replace(text, "@user", "http") }

// clean does what the code of Robnik-Šikonja et al. (2021) does: it removes
// links, handles and the words RT and FAV, and keeps hashtags, emoji and case.
func clean(text string) string {
	words := strings.Fields(replace(text, "", ""))
	for i, word := range words {
		if bare := strings.TrimFunc(word, func(r rune) bool { return !isWord(r) }); bare == "RT" || bare == "FAV" {
			words[i] = strings.Replace(word, bare, "", 1)
		}
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

func isWord(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsNumber(r) }

// replace puts the given words in place of handles and links. An @ inside a
// word, as in an e-mail address, starts no handle.
func replace(text, handle, link string) string {
	var out strings.Builder
	copied, marks := 0, finder{text: text}
	for i := marks.from(0); i < len(text); i = marks.from(i + 1) {
		c := text[i]
		start, with, ends := i, link, unicode.IsSpace
		if c == '@' {
			with, ends = handle, func(r rune) bool { return !isWord(r) }
		} else if start = linkStart(text, i); start < copied {
			continue
		}
		if before, _ := utf8.DecodeLastRuneInString(text[:start]); c != ':' && before < utf8.RuneSelf && isWord(before) {
			continue
		}
		length := strings.IndexFunc(text[i+1:], ends)
		if length < 0 {
			length = len(text) - i - 1
		}
		if i += length; length > 0 && text[start:i+1] != with {
			out.Grow(len(text) - copied)
			out.WriteString(text[copied:start])
			out.WriteString(with)
			copied = i + 1
		}
	}
	if copied == 0 {
		return text
	}
	out.WriteString(text[copied:])
	return out.String()
}

// A finder finds the bytes that mark handles and links, many times faster than
// a look at each byte would.
type finder struct {
	text string
	past [3]int // each one's last find
}

// from returns the first place from i on that has one, or the text's length.
func (f *finder) from(i int) int {
	for k, c := range [3]byte{'@', ':', '.'} {
		if f.past[k] > i {
			continue
		}
		if f.past[k] = i + 1 + strings.IndexByte(f.text[i:], c); f.past[k] == i {
			f.past[k] = len(f.text) + 1
		}
	}
	return min(f.past[0], f.past[1], f.past[2]) - 1
}

// linkStart returns where the link starts whose first colon or dot is at i, or -1.
func linkStart(text string, i int) int {
	schemes := []string{"www"}
	if strings.HasPrefix(text[i:], "://") {
		schemes = []string{"http", "https"}
	} else if text[i] != '.' || strings.HasPrefix(text[i:], "..") {
		return -1
	}
	for _, scheme := range schemes {
		if start := i - len(scheme); start >= 0 && strings.EqualFold(text[start:i], scheme) {
			return start
		}
	}
	return -1
}

// OnlyNames reports whether a text has links or handles, masked or not, and
// beside them no word or emoji.
func OnlyNames(text string) (named bool) {
	for word := range strings.FieldsSeq(text) {
		if strings.IndexByte(`@hHwWR.,:"'`, word[0]) < 0 { // as for most words
			return false
		}
		rest := replace(word, "", "")
		if word == "http" {
			rest = ""
		} else if strings.ContainsFunc(word, func(r rune) bool { return r >= utf8.RuneSelf }) {
			return false // Words or emoji may follow a link with no space.
		}
		if word != "RT" && strings.ContainsFunc(rest, func(r rune) bool { return !strings.ContainsRune(`.,:"'`, r) }) {
			return false
		}
		named = named || rest != word
	}
	return named
}
