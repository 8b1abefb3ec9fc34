package tokenize

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A spec is the content of tokenizer.json. Older files are read into one too.
type spec struct {
	AddedTokens   []addedSpec    `json:"added_tokens"`
	Normalizer    *stageSpec     `json:"normalizer"`
	PreTokenizer  *stageSpec     `json:"pre_tokenizer"`
	Model         modelSpec      `json:"model"`
	PostProcessor *processorSpec `json:"post_processor"`
}

type addedSpec struct {
	Content    string `json:"content"`
	SingleWord bool   `json:"single_word"`
	LStrip     bool   `json:"lstrip"`
	RStrip     bool   `json:"rstrip"`
	Normalized bool   `json:"normalized"`
}

// A stageSpec has the fields of every normaliser and pre-tokeniser.
type stageSpec struct {
	Type          string      `json:"type"`
	Normalizers   []stageSpec `json:"normalizers"`
	PreTokenizers []stageSpec `json:"pretokenizers"`

	CleanText    bool  `json:"clean_text"`
	Chinese      bool  `json:"handle_chinese_chars"`
	StripAccents *bool `json:"strip_accents"`
	Lowercase    bool  `json:"lowercase"`

	CharMap    []byte                         `json:"precompiled_charsmap"`
	StripLeft  bool                           `json:"strip_left"`
	StripRight bool                           `json:"strip_right"`
	Pattern    struct{ String, Regex string } `json:"pattern"`
	Content    string                         `json:"content"`

	Replacement    string `json:"replacement"`
	AddPrefixSpace *bool  `json:"add_prefix_space"`
	PrependScheme  string `json:"prepend_scheme"`
	Split          *bool  `json:"split"`
	UseRegex       *bool  `json:"use_regex"`
}

// flatten returns the stages in order, without the sequences that hold them.
func (s *stageSpec) flatten() []*stageSpec {
	if s == nil {
		return nil
	}
	if s.Type != "Sequence" {
		return []*stageSpec{s}
	}
	var stages []*stageSpec
	for _, inner := range slices.Concat(s.Normalizers, s.PreTokenizers) {
		stages = append(stages, inner.flatten()...)
	}
	return stages
}

type processorSpec struct {
	Type       string          `json:"type"`
	Processors []processorSpec `json:"processors"`
	CLS        framingToken    `json:"cls"`
	SEP        framingToken    `json:"sep"`
	Single     []struct {
		SpecialToken, Sequence *struct {
			ID     string `json:"id"`
			TypeID int    `json:"type_id"`
		}
	} `json:"single"`
	SpecialTokens map[string]struct {
		IDs []int32 `json:"ids"`
	} `json:"special_tokens"`
}

// A framingToken is written ["[CLS]", 101].
type framingToken struct {
	content string
	id      *int32 // nil in the older files, where it is an added token's
}

// resolve returns the token's id, or -1.
func (t framingToken) resolve(added map[string]int32) int32 {
	if id, ok := added[t.content]; ok {
		return valueOr(t.id, id)
	}
	return valueOr(t.id, -1)
}

func (t *framingToken) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, &[]any{&t.content, &t.id})
}

type modelSpec struct {
	Type         string     `json:"type"`
	Vocab        vocabulary `json:"vocab"`
	Merges       mergeList  `json:"merges"`
	UnknownToken *string    `json:"unk_token"`
	UnknownID    *int32     `json:"unk_id"`
	Continued    string     `json:"continuing_subword_prefix"`
	EndOfWord    string     `json:"end_of_word_suffix"`
	MaxChars     *int       `json:"max_input_chars_per_word"`
	Dropout      float64    `json:"dropout"`
	FuseUnknown  bool       `json:"fuse_unk"`
	ByteFallback bool       `json:"byte_fallback"`
	IgnoreMerges bool       `json:"ignore_merges"`
}

// A vocabulary is written {"piece": id, ...} or [["piece", score], ...].
type vocabulary struct {
	entries []entry
	scores  []float64 // nil in the first form
}

var (
	errVocabulary     = errors.New("the vocabulary is malformed")
	errVocabularySize = fmt.Errorf("the vocabulary has more than the limit of %d tokens", maxValue-1)
)

func (v *vocabulary) UnmarshalJSON(data []byte) error {
	scored, sc := data[0] == '[', scanner(data)
	*v = vocabulary{entries: make([]entry, 0, min(bytes.Count(data, []byte{'"'})/2, maxValue))}
	for sc.more() {
		piece, ok := sc.text()
		if !ok || !sc.more() {
			return errVocabulary
		}
		id := len(v.entries)
		if id == maxValue-1 {
			return errVocabularySize
		}
		var err error
		if scored {
			var score float64
			score, err = parseScore(sc.literal())
			v.scores = append(v.scores, score)
		} else {
			id, err = strconv.Atoi(sc.literal())
		}
		if err != nil || id < 0 || id >= maxValue {
			return fmt.Errorf("%w at %.40q", errVocabulary, piece)
		}
		v.entries = append(v.entries, entry{piece, int32(id)})
	}
	return nil
}

// parseScore rounds as the reference's JSON parser does: the digits to a float,
// and then the quotient. That is often one unit off in the last place, which
// decides between divisions of a word that would otherwise tie.
func parseScore(s string) (float64, error) {
	const limit = 1e30 // keeps any sum of scores finite
	exact, err := strconv.ParseFloat(s, 64)
	if err != nil || math.Abs(exact) > limit {
		return 0, errVocabulary
	}
	mantissa, power, _ := strings.Cut(strings.ToLower(s), "e")
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(mantissa, "-"), ".")
	digits, err := strconv.ParseUint(whole+fraction, 10, 64)
	exponent, _ := strconv.Atoi(power)
	if exponent -= len(fraction); err != nil || exponent > 0 {
		return exact, nil // no program writes scores like this
	}
	return math.Copysign(float64(digits)/math.Pow10(-exponent), exact), nil
}

// A mergeList is written ["a b", ...] or [["a", "b"], ...].
type mergeList [][2]string

var errMerges = errors.New("the list of merges is malformed")

func (m *mergeList) UnmarshalJSON(data []byte) error {
	paired, sc := bytes.HasPrefix(bytes.TrimSpace(data[1:]), []byte{'['}), scanner(data)
	for *m = (mergeList{}); sc.more(); {
		left, ok := sc.text()
		if ok && !paired {
			if err := m.addLine(left); err != nil {
				return err
			}
			continue
		}
		if !ok || !sc.more() {
			return errMerges
		}
		right, ok := sc.text()
		if !ok {
			return errMerges
		}
		*m = append(*m, [2]string{left, right})
	}
	return nil
}

func (m *mergeList) addLine(line string) error {
	if strings.HasPrefix(line, "#version") {
		return nil
	}
	left, right, ok := strings.Cut(line, " ")
	if !ok {
		return fmt.Errorf("%w at %.40q", errMerges, line)
	}
	*m = append(*m, [2]string{left, right})
	return nil
}

// A scanner reads the strings and numbers of valid JSON, and skips its
// punctuation. Package json takes several times as long over a vocabulary,
// and loses its order.
type scanner string

// more moves to the next value, and reports whether there is one.
func (s *scanner) more() bool {
	for i := range len(*s) {
		switch (*s)[i] {
		case ' ', '\t', '\r', '\n', '[', ']', '{', '}', ',', ':':
		default:
			*s = (*s)[i:]
			return true
		}
	}
	return false
}

// text reads a string, if that is the next value.
func (s *scanner) text() (string, bool) {
	src := string(*s)
	if src[0] != '"' {
		return "", false
	}
	end, escaped := 1, false
	for ; src[end] != '"'; end++ {
		if src[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	*s = (*s)[end+1:]
	if !escaped {
		return src[1:end], true
	}
	var text string
	err := json.Unmarshal([]byte(src[:end+1]), &text)
	return text, err == nil
}

// literal reads what may be a number.
func (s *scanner) literal() string {
	n := 0
	for n < len(*s) && (*s)[n] > ' ' && (*s)[n] != ',' && (*s)[n] != ']' && (*s)[n] != '}' {
		n++
	}
	literal := (*s)[:n]
	*s = (*s)[n:]
	return string(literal)
}
