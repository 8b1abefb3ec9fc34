package tokenize

import "strings"

// A splitter is the pre-tokeniser: it cuts text into the words that the model
// sees. It divides text by Divide, then treats each part by Metaspace or by
// ByteLevel, if either is set.
type splitter struct {
	Divide    division
	Metaspace string // what stands for a space
	ByteLevel bool
	Prefix    bool // the part starts with a space, given one if need be
	Cut       bool // the part is cut again, at spaces or by GPT-2's pattern
}

type division uint8

const (
	divideNever       division = iota
	divideSpaces               // WhitespaceSplit
	dividePunctuation          // BertPreTokenizer: each punctuation mark stands alone too
	divideWords                // Whitespace: \w+|[^\w\s]+
)

// next returns the first part of s, which is empty only if there is none, and
// what follows it.
func (d division) next(s string) (part, rest string) {
	if d == divideNever {
		return s, ""
	}
	if s = s[span(s, isSpace, isSpace):]; s == "" {
		return "", ""
	}
	var n int
	switch d {
	case divideSpaces:
		n = span(s, isSpace, 0)
	case dividePunctuation:
		if n = span(s, isSpace|isPunctuation, 0); n == 0 {
			_, n = firstProps(s)
		}
	default:
		p, _ := firstProps(s)
		n = span(s, isSpace|isWord, p&isWord)
	}
	return s[:n], s[n:]
}

// appendWords appends the ids of normalised text that has no added tokens.
func (t *Tokenizer) appendWords(ids []int32, text string, sc *scratch) []int32 {
	for {
		var part string
		switch part, text = t.split.Divide.next(text); {
		case part == "":
			return ids
		case t.split.Metaspace != "":
			ids = t.appendMetaspace(ids, part, sc)
		case t.split.ByteLevel:
			ids = t.appendByteLevel(ids, part, sc)
		default:
			ids = t.model.appendWord(ids, part, sc)
		}
	}
}

func (t *Tokenizer) appendMetaspace(ids []int32, s string, sc *scratch) []int32 {
	space, buf := t.split.Metaspace, sc.part[:0]
	if t.split.Prefix && s[0] != ' ' && !strings.HasPrefix(s, space) {
		buf = append(buf, space...)
	}
	sc.part = appendReplaced(buf, s, " ", space)
	for s = asString(sc.part); s != ""; {
		n := len(s)
		if i := strings.Index(s[1:], space); i >= 0 && t.split.Cut {
			n = 1 + i
		}
		ids, s = t.model.appendWord(ids, s[:n], sc), s[n:]
	}
	return ids
}

func (t *Tokenizer) appendByteLevel(ids []int32, s string, sc *scratch) []int32 {
	if t.split.Prefix && s[0] != ' ' {
		sc.part = append(append(sc.part[:0], ' '), s...)
		s = asString(sc.part)
	}
	for s != "" {
		n := len(s)
		if t.split.Cut {
			n = gpt2WordLen(s)
		}
		ids, s = t.model.appendWord(ids, s[:n], sc), s[n:]
	}
	return ids
}

// gpt2WordLen returns the length of the match at the start of s of
//
//	's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+
func gpt2WordLen(s string) int {
	lead := 0
	switch {
	case s[0] == '\'':
		for _, ending := range [...]string{"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"} {
			if strings.HasPrefix(s, ending) {
				return len(ending)
			}
		}
	case s[0] == ' ' && len(s) > 1:
		lead = 1
	}
	const kind = isSpace | isLetter | isNumber
	if p, _ := firstProps(s[lead:]); p&isSpace == 0 {
		return lead + span(s[lead:], kind, p&kind)
	}
	n := span(s, isSpace, isSpace)
	if _, last := lastProps(s[:n]); n < len(s) && n > last {
		return n - last
	}
	return n
}
