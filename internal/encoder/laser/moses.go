package laser

import (
	_ "embed"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// mosesData has a line for each class of characters and for each language's
// abbreviations; see gen_moses.py.
//
//go:embed moses.txt
var mosesData string

func mosesLine(key string) (string, bool) {
	_, rest, found := strings.Cut(mosesData, "\n"+key+"\t")
	line, _, _ := strings.Cut(rest, "\n")
	return line, found
}

// A moses is the tokenizer of the Moses translation system, for one language.
type moses struct {
	rules                    rules
	hasLetter, startsInLower *regexp.Regexp
	// abbreviations keep their dot: always if true, or else before a number.
	abbreviations map[string]bool
}

func newMoses(lang string) *moses {
	classes := map[string]string{}
	for _, name := range []string{"letter", "digit", "number", "lower", "hangul"} {
		classes[name], _ = mosesLine(name)
	}
	letter, number := classes["letter"], classes["number"]
	if lang == "ko" {
		letter += classes["hangul"]
	}
	m := &moses{
		hasLetter: regexp.MustCompile("[" + letter + "]"), startsInLower: regexp.MustCompile("^[" + classes["lower"] + "]"),
		abbreviations: map[string]bool{},
		rules: rules{
			matching("", "[^"+letter+classes["digit"]+" .'`,-]", " $0 "),
			matching("..", `\.{2,}`, " $0 "),
			matching(",", "([^"+number+"]),", "$1 , "), matching(",", ",([^"+number+"])", " , $1"), matching(",", "(["+number+"]),$", "$1 , "),
		},
	}
	apostrophe := func(before, after, with string) {
		m.rules = append(m.rules, matching("'", fmt.Sprintf("([%s])'([%s])", before, after), "$1"+with+"$2"))
	}
	switch other := "^" + letter; lang {
	case "en":
		apostrophe(other, other, " ' ")
		apostrophe(other+number, letter, " ' ")
		apostrophe(letter, other, " ' ")
		apostrophe(letter, letter, " '")
		apostrophe(number, "s", " '")
	case "fr", "it":
		apostrophe(other, other, " ' ")
		apostrophe(other, letter, " ' ")
		apostrophe(letter, other, " ' ")
		apostrophe(letter, letter, "' ")
	default:
		m.rules = append(m.rules, literal("'", " ' "))
	}
	words, ok := mosesLine("@" + lang)
	if !ok {
		words, _ = mosesLine("@en")
	}
	for word := range strings.FieldsSeq(words) {
		word, beforeNumber := strings.CutSuffix(word, "#")
		m.abbreviations[word] = !beforeNumber
	}
	return m
}

// tokenize puts spaces between the tokens of a text.
func (m *moses) tokenize(text string) string {
	text = strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || '\x1c' <= r && r < ' ' {
			return ' '
		} else if r < ' ' {
			return -1
		}
		return r
	}, text))
	words := strings.Fields(m.rules.apply(text))
	for i, word := range words {
		next := ""
		if i+1 < len(words) {
			next = words[i+1]
		}
		if stem, ok := strings.CutSuffix(word, "."); ok && strings.Trim(stem, ".") != "" && !m.keepsDot(stem, next) {
			words[i] = stem + " ."
		}
	}
	text = strings.Join(words, " ")
	if rest, ok := strings.CutSuffix(text, ".'"); ok {
		return rest + " . '"
	}
	return text
}

func (m *moses) keepsDot(stem, next string) bool {
	always, listed := m.abbreviations[stem]
	return always || listed && next != "" && '0' <= next[0] && next[0] <= '9' ||
		strings.Contains(stem, ".") && m.hasLetter.MatchString(stem) || m.startsInLower.MatchString(next)
}
