package laser

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/sentiglot/sentiglot/internal/tokenize"
)

// A Tokenizer appends the ids of a text, without End. It is safe for concurrent use.
type Tokenizer func(ids []int32, text string) []int32

// First returns LASER1's tokenizer for a language, as the package
// laserembeddings has it, from the contents of the files of codes and vocabulary.
func (e *Encoder) First(codes, vocabulary []byte, lang string) (Tokenizer, error) {
	if slices.Contains([]string{"zh", "cmn", "wuu", "yue", "ja"}, lang) {
		return nil, fmt.Errorf("for the language %s LASER1 needs a word segmenter, which sentiglot lacks; use LASER2", lang)
	}
	bpe, err := tokenize.ReadFastBPE(string(codes), string(vocabulary))
	if err != nil {
		return nil, err
	}
	punctuation, moses := punctuationRules(lang, ""), newMoses(lang)
	return func(ids []int32, text string) []int32 {
		text = moses.tokenize(punctuation.apply(valid(text)))
		if lang == "el" {
			text = greekLetters.Replace(greekPairs.apply(text))
		}
		for word := range strings.FieldsSeq(lower(text)) {
			bpe.Divide(word, func(piece string) { ids = append(ids, e.id(piece)) })
		}
		return ids
	}, nil
}

// Second returns LASER2's tokenizer, as the package laser_encoders has it, from
// the contents of the SentencePiece model. It is the same for every language.
func (e *Encoder) Second(model []byte) (Tokenizer, error) {
	sp, err := tokenize.ReadSentencePiece(model)
	if err != nil {
		return nil, err
	}
	punctuation := punctuationRules("en", " ")
	return func(ids []int32, text string) []int32 {
		text = strings.Map(func(r rune) rune {
			if !unicode.IsGraphic(r) && !unicode.Is(unicode.Z, r) { // category C
				return ' '
			}
			return r
		}, text)
		for _, piece := range sp.Pieces(lower(strings.TrimSpace(punctuation.apply(text)))) {
			ids = append(ids, e.id(piece)) // The checkpoint numbers the pieces in its own way.
		}
		return ids
	}, nil
}

// valid writes U+FFFD for each byte that is not UTF-8.
func valid(text string) string { return strings.Map(func(r rune) rune { return r }, text) }

// lower is Python's str.lower, in which two letters depend on more than a table.
func lower(text string) string {
	if strings.ContainsAny(text, "Σİ") {
		return cases.Lower(language.Und).String(text)
	}
	return strings.ToLower(text)
}

// LASER1 reads Greek in Latin letters. Capitals with accents stay as they are.
var (
	greekPairs = rules{
		literal("γκ", "gk"), literal("γξ", "gch"), literal("γγ", "ng"), literal("Μπ", "b"), literal("μπ", "b"), literal("Ου", "oy"), literal("ου", "oy"),
	}
	greekLetters = func() *strings.Replacer {
		var pairs []string
		for entry := range strings.FieldsSeq("a:Ααά v:Ββ g:Γγ d:Δδ e:Εεέϵ z:Ζζ i:ΗηήΙιίϊΐ th:Θθ k:Κκ l:Λλ m:Μμ n:Νν x:Ξξ " +
			"o:ΟοόΩωώ p:Ππ r:Ρρϱ s:Σσς t:Ττ u:Υυ y:ύϋΰ f:Φφ ch:Χχ ps:Ψψ") {
			latin, letters, _ := strings.Cut(entry, ":")
			for _, letter := range letters {
				pairs = append(pairs, string(letter), latin)
			}
		}
		return strings.NewReplacer(pairs...)
	}()
)
