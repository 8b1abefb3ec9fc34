package vectors

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// A Pair is a word and one of its translations.
type Pair struct{ Source, Target string }

// A Dictionary lists a word once for each of its translations.
type Dictionary []Pair

// Known returns the pairs of which both words are in their vocabularies, spelled
// as they are there. A word that is missing stands for the first that differs
// from it only in case. It is an error if the spaces differ in dimension, if no
// pair is known, or if the dictionary evidently runs from target to source.
func (d Dictionary) Known(source, target *Space) (Dictionary, error) {
	if err := source.Comparable(target); err != nil {
		return nil, err
	}
	words := make([]string, 0, 2*len(d))
	for _, pair := range d {
		words = append(words, pair.Source, pair.Target)
	}
	inSource, inTarget := source.find(words), target.find(words)
	var known Dictionary
	backward := 0
	for i := 0; i < len(words); i += 2 {
		if inSource[i] >= 0 && inTarget[i+1] >= 0 {
			known = append(known, Pair{source.words[inSource[i]], target.words[inTarget[i+1]]})
		}
		if inSource[i+1] >= 0 && inTarget[i] >= 0 {
			backward++
		}
	}
	switch {
	case backward > 2*len(known):
		return nil, fmt.Errorf("the dictionary runs the other way: %d of its pairs are in the vocabularies, and %d if reversed; swap the source and the target", len(known), backward)
	case len(d) == 0:
		return nil, errors.New("the dictionary is empty")
	case known == nil:
		return nil, fmt.Errorf("none of the dictionary's %d pairs is in the vocabularies (the first is %.40q, %.40q); check its languages", len(d), d[0].Source, d[0].Target)
	}
	return known, nil
}

// Comparable returns an error unless both spaces have words, and vectors of one length.
func (s *Space) Comparable(other *Space) error {
	switch a, b := cmp.Or(cmp.Or(s.Files()...), "the first space"), cmp.Or(cmp.Or(other.Files()...), "the second"); {
	case s.dim != other.dim:
		return fmt.Errorf("%s has %d dimensions and %s has %d; they must have the same", a, s.dim, b, other.dim)
	case s.Len() == 0 || other.Len() == 0:
		return fmt.Errorf("%s has %d words and %s has %d", a, s.Len(), b, other.Len())
	}
	return nil
}

// find is match, but among pieces it prefers the one that starts a word: "▁ford"
// is the word, and "ford" the end of "Stratford".
func (s *Space) find(words []string) []int {
	places := s.match(words)
	if s.pieces == nil {
		return places
	}
	starts := make([]string, len(words))
	for i, word := range words {
		starts[i] = "▁" + word
	}
	for i, place := range s.match(starts) {
		if place >= 0 && words[i] != "" {
			places[i] = place
		}
	}
	return places
}

// match returns each word's place in the vocabulary, or else that of the first
// word that differs only in case or in how its accents are encoded, or else -1.
func (s *Space) match(words []string) []int {
	places, missing := make([]int, len(words)), map[string][]int{}
	for i, word := range words {
		var ok bool
		if places[i], ok = s.Index(word); !ok {
			key := fold(word)
			places[i], missing[key] = -1, append(missing[key], i)
		}
	}
	for place := 0; place < s.Len() && len(missing) > 0; place++ {
		key := fold(s.words[place])
		for _, i := range missing[key] {
			places[i] = place
		}
		delete(missing, key)
	}
	return places
}

func fold(word string) string { return strings.ToLower(norm.NFC.String(word)) }

// lookUp returns the words' vectors as find sees them, or else as Vector builds
// them, or else nil, and whether each is in the vocabulary.
func (s *Space) lookUp(words []string) (found [][]float32, listed []bool) {
	for i, place := range s.find(words) {
		word, vector := words[i], make([]float32, s.dim)
		if place >= 0 {
			word = s.words[place]
		}
		build := s.Vector
		if s.pieces != nil && !strings.HasPrefix(word, "▁") { // the word, and not a piece that is spelled like it
			build = s.Mean
		}
		if !build(vector, word) {
			vector = nil
		}
		found, listed = append(found, vector), append(listed, place >= 0)
	}
	return found, listed
}
