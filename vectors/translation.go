package vectors

import (
	"context"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/search"
)

// Retrieval says how translations are looked for. The zero value is CSLS on all cores.
type Retrieval struct {
	// Nearest ranks by plain cosine. CSLS marks down the words that are near to
	// everything, for which it compares all the words of one space with all of the other.
	Nearest bool
	Threads int
}

// TranslationScores are the shares of a dictionary's source words that have a
// right translation among the first 1, 5 and 10 found.
type TranslationScores struct {
	At1  float64 `json:"p_at_1"`
	At5  float64 `json:"p_at_5"`
	At10 float64 `json:"p_at_10"`
	// Tested is the number of source words with a known pair, which the shares are of.
	Tested int `json:"tested_words"`
	// Listed is the number of source words in the dictionary.
	Listed int `json:"dictionary_words"`
}

// ScoreTranslation measures how well two aligned spaces translate the words of a dictionary.
func ScoreTranslation(ctx context.Context, source, target *Space, d Dictionary, how Retrieval) (scores TranslationScores, _ error) {
	known, err := d.Known(source, target)
	if err != nil {
		return scores, err
	}
	e, err := search.NewEngine(how.Threads)
	if err != nil {
		return scores, err
	}
	words, translations := known.bySource()
	places := make([]int, len(words))
	for i, word := range words {
		places[i], _ = source.Index(word)
	}
	x, z := search.Set{Len: source.Len(), Dim: source.dim, Read: source.known}, search.Set{Len: target.Len(), Dim: target.dim, Read: target.known}
	best := &search.Ranking{K: 10}
	if !how.Nearest {
		if best.Penalty, err = e.Hubness(ctx, z, x); err != nil {
			return scores, err
		}
	}
	if err := e.Sweep(ctx, e.Left(x.Pick(places), kernel.F32), e.Right(z, kernel.F32), search.Both{Forward: best}); err != nil {
		return scores, err
	}
	within := func(k int) float64 {
		right := 0
		for i, word := range words {
			found := best.Matches(i)
			if slices.ContainsFunc(found[:min(k, len(found))], func(m search.Match) bool { return translations[word][target.words[m.Index]] }) {
				right++
			}
		}
		return float64(right) / float64(len(words))
	}
	untested := map[string]bool{}
	for _, pair := range d {
		untested[fold(pair.Source)] = true
	}
	for _, word := range words {
		delete(untested, fold(word))
		delete(untested, fold(strings.TrimPrefix(word, "▁")))
	}
	return TranslationScores{within(1), within(5), within(10), len(words), len(words) + len(untested)}, nil
}

func (d Dictionary) bySource() (words []string, translations map[string]map[string]bool) {
	translations = map[string]map[string]bool{}
	for _, pair := range d {
		if translations[pair.Source] == nil {
			words, translations[pair.Source] = append(words, pair.Source), map[string]bool{}
		}
		translations[pair.Source][pair.Target] = true
	}
	return words, translations
}
