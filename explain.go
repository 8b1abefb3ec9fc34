package sentiglot

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot/internal/tokenize"
)

// An Explanation is a text's result, and the words behind it.
type Explanation struct {
	Result
	// Words is in the order of the text, and empty for a blank one.
	Words []Word
}

// A Word is a word, an emoji or a run of punctuation, and what it did to a result.
type Word struct {
	// Text is the bytes of the original text from Start up to End.
	Text  string `json:"text"`
	Start int    `json:"start"`
	End   int    `json:"end"`
	// Contribution is how far the probability of the result's label falls when
	// the word is deleted. It is negative for a word that speaks against it.
	Contribution float32 `json:"contribution"`
	// Favours is the class whose probability falls furthest.
	Favours string `json:"favours"`
}

// Deleting each word in turn costs the square of a text's length, so a long
// text is cut into passages, and only so many of those are looked into.
const (
	passageWords = 64
	passageBytes = 1024
	maxPassages  = 16
	// explainedAtOnce is about how many passages have their shortened copies in memory.
	explainedAtOnce = 64
)

// A passage is a run of one text's words.
type passage struct {
	of     *Explanation
	text   string
	offset int             // of text in the whole
	words  []tokenize.Span // in the whole
	share  float32         // of the whole's words
	result Result
}

// Explain returns what Predict does, with each word's contribution. It scores a
// text once more for each word. In a text of over 64 words, a word is deleted
// from its own passage, and the fall is weighted by that passage's share of the
// text. Of over 16 passages, those that most favour the label are explained.
func (m *Model) Explain(ctx context.Context, texts []string) ([]Explanation, error) {
	results, err := m.Predict(ctx, texts)
	if err != nil {
		return nil, err
	}
	explanations := make([]Explanation, len(texts))
	var pending []passage
	for i, text := range texts {
		explanations[i].Result = results[i]
		passages, err := m.passages(ctx, text, &explanations[i])
		if err != nil {
			return nil, err
		}
		if pending = append(pending, passages...); len(pending) >= explainedAtOnce || i == len(texts)-1 {
			if err := m.deleteWords(ctx, pending); err != nil {
				return nil, err
			}
			pending = pending[:0]
		}
	}
	return explanations, nil
}

// passages returns the scored passages of a text that are to be explained.
func (m *Model) passages(ctx context.Context, text string, e *Explanation) ([]passage, error) {
	if e.Label == "" {
		return nil, nil
	}
	words := tokenize.Spans(text)
	if len(words) <= passageWords && len(text) <= passageBytes {
		return []passage{{of: e, text: text, words: words, share: 1, result: e.Result}}, nil
	}
	var passages []passage
	var texts []string
	for rest := words; len(rest) > 0; {
		n := passageLen(text, rest)
		start, end := rest[0].Start, rest[n-1].End
		passages = append(passages, passage{of: e, text: text[start:end], offset: start, words: rest[:n], share: float32(n) / float32(len(words))})
		texts, rest = append(texts, text[start:end]), rest[n:]
	}
	results, err := m.Predict(ctx, texts)
	if err != nil {
		return nil, err
	}
	for i := range passages {
		passages[i].result = results[i]
	}
	note := "explained passage by passage"
	if len(passages) > maxPassages {
		note = fmt.Sprintf("explained in %d of %d passages", maxPassages, len(passages))
		slices.SortStableFunc(passages, func(a, b passage) int {
			return cmp.Compare(b.result.Probability(e.Label), a.result.Probability(e.Label))
		})
		passages = passages[:maxPassages]
		slices.SortFunc(passages, func(a, b passage) int { return a.offset - b.offset })
	}
	e.Note = strings.TrimPrefix(e.Note+"; "+note, "; ")
	return passages, nil
}

// passageLen returns how many of the words make the next passage, which ends
// with a sentence or a line if one ends in its second half.
func passageLen(text string, words []tokenize.Span) int {
	most := 1
	for most < min(len(words), passageWords) && words[most].End-words[0].Start <= passageBytes {
		most++
	}
	if most == len(words) {
		return most
	}
	most = min(most, max(len(words)-passageWords/4, most/2+1)) // which leaves the last passage some context
	for n := most; n > most/2; n-- {
		if strings.ContainsAny(text[words[n-1].Start:words[n].Start], ".!?\n。！？؟।") {
			return n
		}
	}
	return most
}

// deleteWords scores the passages without each of their words, and adds the
// words to their explanations.
func (m *Model) deleteWords(ctx context.Context, passages []passage) error {
	var shortened []string
	for _, p := range passages {
		for _, w := range p.words {
			shortened = append(shortened, tokenize.Without(p.text, tokenize.Span{Start: w.Start - p.offset, End: w.End - p.offset}))
		}
	}
	results, err := m.Predict(ctx, shortened)
	if err != nil {
		return err
	}
	labels := m.Labels()
	// With nothing left to judge, every class is as likely as the next.
	probability := func(r Result, class int) float32 {
		if r.Probabilities == nil {
			return 1 / float32(len(labels))
		}
		return r.Probabilities[class]
	}
	falls := make([]float32, len(labels))
	for _, p := range passages {
		for i, w := range p.words {
			for class := range falls {
				falls[class] = p.share * (probability(p.result, class) - probability(results[i], class))
			}
			p.of.Words = append(p.of.Words, Word{
				Text: p.text[w.Start-p.offset : w.End-p.offset], Start: w.Start, End: w.End,
				Contribution: falls[slices.Index(labels, p.of.Label)], Favours: labels[slices.Index(falls, slices.Max(falls))],
			})
		}
		results = results[len(p.words):]
	}
	return nil
}
