// Package label matches class names as people write them: in any letter case,
// in the usual spellings of negative, neutral and positive, or through a
// mapping that the user gives.
package label

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"
)

// The polarity classes, in their order.
const (
	Negative = "negative"
	Neutral  = "neutral"
	Positive = "positive"
)

var polarities = []string{Negative, Neutral, Positive}

// spellings leaves out "n" and "none": corpora disagree on what they mean.
var spellings = sync.OnceValue(func() map[string]string {
	m := map[string]string{}
	for class, words := range map[string]string{
		Negative: `negative neg - negativ negativo negativa négatif négative negatif negatief negativno negativen
			negativan negatywny negatywna negativní negatívny negatív negatiivinen olumsuz негативный негативно
			негатив отрицательный негативний αρνητικό سلبي नकारात्मक 负面 負面 消极 ネガティブ 부정`,
		Neutral: `neutral neu neut neutro neutra neutre neutrale neutralno nevtralno nevtralen neutralan
			neutralny neutralna neutrální neutrálny semleges neutraali nøytral nötr netral нейтральный нейтрально
			неутрално нейтральний ουδέτερο محايد तटस्थ 中性 中立 ニュートラル 중립`,
		Positive: `positive pos + positiv positivo positiva positif positief pozitivno pozitiven pozitivan pozytywny
			pozytywna pozitivní pozitívny pozitív pozitiv pozitif positiivinen olumlu позитивный позитивно позитив
			положительный позитивний θετικό إيجابي सकारात्मक 正面 积极 ポジティブ 긍정`,
	} {
		for word := range strings.FieldsSeq(words) {
			m[Key(word)] = class
		}
	}
	m["neutraal"] = Neutral //nolint:misspell // Dutch
	return m
})

var numberMarks = strings.NewReplacer("−", "-", ",", ".")

// Key returns the form in which two spellings of one label are equal:
// " Pos." gives "pos", and "+1.0" gives "1". A blank label gives "".
func Key(name string) string {
	key := strings.ToLower(strings.TrimSpace(norm.NFKC.String(name)))
	if x, ok := number(numberMarks.Replace(key)); ok {
		if x == 0 {
			return "0" // and not "-0"
		}
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return cmp.Or(strings.TrimSuffix(key, "."), key)
}

func number(s string) (float64, bool) {
	x, err := strconv.ParseFloat(s, 64)
	return x, err == nil && math.Abs(x) < 1e15
}

// IsNumber reports whether a label is a number.
func IsNumber(name string) bool {
	_, ok := number(Key(name))
	return ok
}

// Polarity returns Negative, Neutral or Positive for a word that spells one.
// A number is never enough on its own: see Map.Resolve.
func Polarity(name string) (string, bool) {
	class, ok := spellings()[Key(name)]
	return class, ok
}

// Signs returns -1, 0 or 1 for each name, or nil unless all are polarities.
func Signs(names []string) []int {
	var signs []int
	for _, name := range names {
		class, ok := Polarity(name)
		if !ok {
			return nil
		}
		signs = append(signs, slices.Index(polarities, class)-1)
	}
	return signs
}

// Classes returns the distinct names: polarities first and in their order,
// then numbers by value, then the rest by alphabet.
func Classes(names []string) []string {
	seen := map[string]bool{}
	var classes []string
	for _, name := range names {
		if !seen[name] {
			seen[name] = true
			classes = append(classes, name)
		}
	}
	rank := func(name string) float64 {
		if i := slices.Index(polarities, name); i >= 0 {
			return float64(i) - 2e15
		}
		if x, ok := number(name); ok {
			return x
		}
		return math.Inf(1)
	}
	slices.SortFunc(classes, func(a, b string) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
	})
	return classes
}
