package sentiglot

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sentiglot/sentiglot/internal/testenv"
)

// Each of these must come back as one word, at its place in the original bytes,
// although normalisation composes, expands or drops parts of them.
var awkwardWords = []string{
	"good", "cafe\u0301", "e\u0323\u0302t", "ﬁne", "½", "ﷺ", "İyi", "Straße", "ｇｏｏｄ", "한국어", "\u1112\u1161\u11ab", "अच्छा",
	"好", "😂", "👍🏽", "👨‍👩‍👧", "🇸🇮", "❤️", "1️⃣", "…", "㍿", "\xff",
}

func TestExplainOffsets(t *testing.T) {
	m, r := open(t, testenv.TinyCheckpoint(t)), rand.New(rand.NewPCG(3, 4))
	var texts []string
	var want [][]Word
	for _, length := range []int{1, 2, 30, 64, 65, 200} {
		text, words := "\ufeff ", []Word(nil)
		for range length {
			word := awkwardWords[r.IntN(len(awkwardWords))]
			words = append(words, Word{Text: word, Start: len(text), End: len(text) + len(word)})
			text += word + []string{" ", "\u00a0", "\r\n", "\u3000", " \t "}[r.IntN(5)]
		}
		texts, want = append(texts, text), append(want, words)
	}
	for i, e := range must(m.Explain(t.Context(), texts)) {
		if !slices.EqualFunc(e.Words, want[i], func(a, b Word) bool { return a.Text == b.Text && a.Start == b.Start && a.End == b.End }) {
			t.Errorf("%q:\n got %v\nwant %v", texts[i], e.Words, want[i])
		}
	}
}

func TestContributionsAreDeletions(t *testing.T) {
	m := open(t, testenv.TinyCheckpoint(t))
	got := must(m.Explain(t.Context(), []string{" ", "not bad, really", "alone"}))
	results := must(m.Predict(t.Context(), []string{"not bad, really", "bad, really", "not , really", "not bad really", "not bad,"}))
	if got[0].Words != nil || got[0].Note != "empty text" || !reflect.DeepEqual(got[1].Result, results[0]) || len(got[1].Words) != 4 {
		t.Fatalf("got %+v", got)
	}
	label := results[0].Label
	for i, w := range got[1].Words {
		fall := func(class string) float32 {
			return float32(results[0].Probability(class)) - float32(results[1+i].Probability(class))
		}
		if w.Contribution != fall(label) || slices.ContainsFunc(m.Labels(), func(class string) bool { return fall(class) > fall(w.Favours) }) {
			t.Errorf("%+v: deleting it lowers %s by %v", w, label, fall(label))
		}
	}
	if e := got[2]; e.Words[0].Contribution != slices.Max(e.Probabilities)-float32(1.0/3) {
		t.Errorf("a lone word is not measured from even odds: %+v", e)
	}
}

func TestExplainBoundsLongTexts(t *testing.T) {
	m := open(t, testenv.TinyCheckpoint(t))
	got := must(m.Explain(t.Context(), []string{strings.Repeat("a b c. ", 2000), "a" + strings.Repeat(" ", 5000) + strings.Repeat("b", 5000)}))
	if e := got[0]; len(e.Words) != maxPassages*passageWords || !strings.HasSuffix(e.Note, "windows; explained in 16 of 125 passages") {
		t.Errorf("%d words, with the note %q", len(e.Words), e.Note)
	}
	if e := got[1]; len(e.Words) != 2 || e.Words[1].Start != 5001 {
		t.Errorf("%d words, with the note %q", len(e.Words), e.Note)
	}
}
