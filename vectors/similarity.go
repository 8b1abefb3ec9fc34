package vectors

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sentiglot/sentiglot/internal/search"
)

// A Similarity is people's judgement of how alike two words are, on any scale.
type Similarity struct {
	First, Second string
	Score         float64
}

// SimilarityScores are correlations between judgements and cosines.
type SimilarityScores struct {
	Spearman float64 `json:"spearman"`
	Pearson  float64 `json:"pearson"`
	Pairs    int     `json:"pairs"`
	// Tested pairs have two vectors, which may be built from n-grams or pieces.
	Tested       int `json:"tested_pairs"`
	InVocabulary int `json:"pairs_in_vocabulary"`
}

// ScoreSimilarity measures how well cosines follow people's judgements. The first
// word of each pair is looked up in a and the second in b, which is a itself for
// a set in one language.
func ScoreSimilarity(a, b *Space, set []Similarity) (SimilarityScores, error) {
	scores := SimilarityScores{Pairs: len(set)}
	e, err := search.NewEngine(1)
	if err = cmp.Or(err, a.Comparable(b)); err != nil {
		return scores, err
	}
	var firsts, seconds []string
	for _, s := range set {
		firsts, seconds = append(firsts, s.First), append(seconds, s.Second)
	}
	x, xListed := a.lookUp(firsts)
	y, yListed := b.lookUp(seconds)
	var judged, cosines []float64
	for i, s := range set {
		if x[i] == nil || y[i] == nil {
			continue
		}
		e.Unit(x[i])
		e.Unit(y[i])
		judged, cosines = append(judged, s.Score), append(cosines, float64(e.Dot(x[i], y[i])))
		if xListed[i] && yListed[i] {
			scores.InVocabulary++
		}
	}
	if scores.Tested = len(judged); scores.Tested < 3 {
		return scores, fmt.Errorf("only %d of the %d pairs have vectors, too few for a correlation", scores.Tested, len(set))
	}
	scores.Spearman, scores.Pearson = correlation(ranks(judged), ranks(cosines)), correlation(judged, cosines)
	if math.IsNaN(scores.Spearman + scores.Pearson) {
		return scores, errors.New("there is no correlation, as the scores or the cosines are all the same")
	}
	return scores, nil
}

// ranks gives equal values the mean of their places.
func ranks(values []float64) []float64 {
	sorted, ranked := slices.Sorted(slices.Values(values)), make([]float64, len(values))
	for i, v := range values {
		from, _ := slices.BinarySearch(sorted, v)
		to, _ := slices.BinarySearch(sorted, math.Nextafter(v, math.Inf(1)))
		ranked[i] = float64(from+to) / 2
	}
	return ranked
}

func correlation(x, y []float64) float64 {
	var meanX, meanY, xx, xy, yy float64
	for i := range x {
		meanX, meanY = meanX+x[i], meanY+y[i]
	}
	for i := range x {
		a, b := x[i]-meanX/float64(len(x)), y[i]-meanY/float64(len(x))
		xx, xy, yy = xx+a*a, xy+a*b, yy+b*b
	}
	return xy / math.Sqrt(xx*yy)
}
