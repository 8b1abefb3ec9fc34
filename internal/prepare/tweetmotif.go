package prepare

import (
	"html"
	"strings"
	"unicode"
	"unicode/utf8"
)

// longestWord bounds the time spent on a word: one of more bytes stays whole.
const longestWord = 1000

// tweetTokens divides a text as TweetMotif does (O'Connor et al. 2010), in the
// later form that the CMU ARK tagger uses. Links, numbers, faces and the like
// are tokens of their own, and what lies between them is cut only at spaces.
func tweetTokens(text string) (tokens []string) {
	text = html.UnescapeString(strings.ReplaceAll(text, "&amp;", "&"))
	isSpace := func(r rune) bool { return unicode.IsSpace(r) || r == '\u180e' || 0x1c <= r && r <= 0x1f }
	for field := range strings.FieldsFuncSeq(freeEdges(text, isSpace), isSpace) {
		if len(field) > longestWord || !strings.ContainsFunc(field, func(r rune) bool { return !isLatin(r) }) {
			tokens = append(tokens, field)
			continue
		}
		w, plain := &word{runes: []rune(field)}, 0
		if tokens != nil { // After a space, initials outrank every rule.
			if plain = w.initials(0); plain > 0 {
				tokens = append(tokens, string(w.runes[:plain]))
			}
		}
		for i := plain; i <= len(w.runes); i++ {
			end := w.protected(i)
			if (end > 0 || i == len(w.runes)) && plain < i {
				tokens = append(tokens, string(w.runes[plain:i]))
			}
			if end > 0 {
				tokens, plain, i = append(tokens, string(w.runes[i:end])), end, end-1
			}
		}
	}
	return tokens
}

// freeEdges parts quotes and brackets from the start or end of a word.
func freeEdges(text string, isSpace func(rune) bool) string {
	const edges = `'"“”‘’«»{}()[]*&`
	outside := func(r rune, size int) bool { return size == 0 || isSpace(r) || strings.ContainsRune(":;.,", r) }
	inside := func(r rune, _ int) bool { return isPlain(r) }
	var out strings.Builder
	for at := 0; ; {
		start := strings.IndexAny(text[at:], edges)
		if start < 0 {
			return out.String() + text[at:]
		}
		before, after := text[:at+start], strings.TrimLeft(text[at+start:], edges)
		out.WriteString(before[at:])
		if inside(utf8.DecodeLastRuneInString(before)) && outside(utf8.DecodeRuneInString(after)) {
			out.WriteByte(' ')
		}
		at = len(text) - len(after)
		out.WriteString(text[len(before):at])
		if outside(utf8.DecodeLastRuneInString(before)) && inside(utf8.DecodeRuneInString(after)) {
			out.WriteByte(' ')
		}
	}
}

func isLatin(r rune) bool { return 'a' <= r|0x20 && r|0x20 <= 'z' }
func isPlain(r rune) bool { return isLatin(r) || '0' <= r && r <= '9' }

func among(set string) func(rune) bool {
	return func(r rune) bool { return strings.ContainsRune(set, r) }
}

func plainOr(set string) func(rune) bool {
	return func(r rune) bool { return isPlain(r) || strings.ContainsRune(set, r) }
}

// A word is a stretch of text with no space. Each of its rules takes a place, and
// returns the end of what it finds there, or 0.
type word struct {
	runes   []rune
	eastern []int // see inEastern
}

// at returns a character, or a space beyond either end.
func (w *word) at(i int) rune {
	if i < 0 || i >= len(w.runes) {
		return ' '
	}
	return w.runes[i]
}

func (w *word) is(i int, set string) bool { return strings.ContainsRune(set, w.at(i)) }

// skip returns the end of the run of characters that pass a test.
func (w *word) skip(i int, test func(rune) bool) int {
	for i < len(w.runes) && test(w.runes[i]) {
		i++
	}
	return i
}

// optional steps over one character if it is in a set.
func (w *word) optional(i int, set string) int {
	if w.is(i, set) {
		return i + 1
	}
	return i
}

// run finds a run of characters from one of the sets.
func (w *word) run(i int, sets ...string) int {
	for _, set := range sets {
		if w.is(i, set) {
			return w.skip(i, among(set))
		}
	}
	return 0
}

// spells finds one of some ASCII strings.
func (w *word) spells(i int, choices ...string) int {
	for _, s := range choices {
		n := 0
		for n < len(s) && w.at(i+n) == rune(s[n]) {
			n++
		}
		if n == len(s) {
			return i + n
		}
	}
	return 0
}

func (w *word) boundary(i int) bool { return isWord(w.at(i-1)) != isWord(w.at(i)) }

var rules = []func(*word, int) int{
	(*word).hearts, (*word).link, (*word).address, (*word).time, (*word).thousands, (*word).decimal,
	(*word).western, (*word).mirrored, (*word).easternFace, (*word).eyes, (*word).stare, (*word).arrow,
	(*word).entity, (*word).punctuation, (*word).abbreviation, (*word).ornament, (*word).contraction, (*word).tag,
}

// protected finds what must stay in one piece, by the first rule that applies.
func (w *word) protected(i int) (end int) {
	for n := 0; n < len(rules) && end == 0 && i < len(w.runes); n++ {
		end = rules[n](w, i)
	}
	return end
}

func (w *word) entity(i int) int { return w.spells(i, "&amp;", "&lt;", "&gt;", "&quot;") }

func (w *word) punctuation(i int) int { return w.run(i, `'"“”‘’`, ".?!,…", ":;") }

func (w *word) tag(i int) int {
	if w.is(i, "#@＠") && plainOr("_")(w.at(i+1)) {
		return w.skip(i+1, plainOr("_"))
	}
	return 0
}

// contraction finds a word with an apostrophe after its first character.
func (w *word) contraction(i int) int {
	end := w.skip(i, func(r rune) bool { return r != '.' && r != ',' && r != '?' && r != '"' })
	for j := i + 1; j < end; j++ {
		if r := w.runes[j]; r == '\'' || r == '’' || r == '′' {
			return end
		}
	}
	return 0
}

func (w *word) ornament(i int) int {
	switch private := func(r rune) bool { return 0xe001 <= r && r <= 0xebbb }; {
	case w.spells(i, "--") > 0:
		return w.run(i, "-")
	case w.is(i, "―—~–="):
		return i + 1
	case private(w.at(i)):
		return w.skip(i, private)
	}
	return w.run(i, "♫♪", "★☆", "♥❤♡", "☹☺☻")
}

// dotted returns the end of the letters, each with its dot, that start at i.
func (w *word) dotted(i int) int {
	for isLatin(w.at(i)) && w.at(i+1) == '.' {
		i += 2
	}
	return i
}

func (w *word) endsAbbreviation(i int) bool { return w.is(i, ` “"?!,:;`) || w.entity(i) > 0 }

// initials finds the like of U.S.A with no last dot.
func (w *word) initials(i int) int {
	if end := w.dotted(i); end > i && isLatin(w.at(end)) && w.endsAbbreviation(end+1) {
		return end + 1
	}
	return 0
}

func (w *word) abbreviation(i int) int {
	if !isLatin(w.at(i)) {
		return w.initials(i + 1)
	}
	if end := w.dotted(i); end >= i+4 && w.endsAbbreviation(end) {
		return end
	}
	if !w.boundary(i) {
		return 0
	}
	return w.spells(i+1, titles[w.at(i)|0x20]...)
}

// titles holds the rest of each by its first letter.
var titles = map[rune][]string{'m': {"r.", "rs.", "s."}, 'd': {"r."}, 's': {"r.", "en.", "t."}, 'j': {"r."}, 'r': {"ep."}}

func (w *word) digits(i int) int { return w.skip(i, unicode.IsDigit) }

// groups finds digits, and then up to most further groups of them after a mark.
func (w *word) groups(i int, mark rune, most int) (found int) {
	for end := w.digits(i); end > i && most > 0 && w.at(end) == mark && unicode.IsDigit(w.at(end+1)); most-- {
		end = w.digits(end + 1)
		found = end
	}
	return found
}

func (w *word) time(i int) int { return w.groups(i, ':', 2) }

func (w *word) decimal(i int) int {
	if unicode.Is(unicode.Sc, w.at(i)) {
		i++
	}
	if end := w.groups(i, '.', longestWord); end > 0 {
		return w.optional(end, "%")
	}
	return 0
}

func (w *word) thousands(i int) int {
	for start := i; !unicode.IsDigit(w.at(start - 1)); {
		switch end := w.digits(start); {
		case w.at(end) == ',' && end > start && end <= start+3:
			start = end + 1
		case start > i && end == start+3:
			return end
		default:
			return 0
		}
	}
	return 0
}
