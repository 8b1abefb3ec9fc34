package metrics

import "slices"

// A Vote is the label that one annotator gave to an item, both as indices.
type Vote struct{ Annotator, Label int }

// An Agreement scores the pairs of votes on the same item. Every pair has
// weight 1, as in Mozetič, Grčar and Smailović (2016); Krippendorff's own
// weights differ only for items with more than two votes.
type Agreement struct {
	Pairs int `json:"pairs"`
	AgreementMeasures[Score]
	Intervals AgreementMeasures[Interval] `json:"intervals"` // from resampling pairs
}

// AgreementMeasures are the Measures that treat both sides of a pair alike.
type AgreementMeasures[T any] struct {
	Accuracy     T `json:"accuracy"`
	F1Bar        T `json:"f1_bar"`
	Alpha        T `json:"alpha"`
	AlphaNominal T `json:"alpha_nominal"`
	AlphaOrdinal T `json:"alpha_ordinal"`
}

func symmetric[T any](m Measures[T]) AgreementMeasures[T] {
	return AgreementMeasures[T]{m.Accuracy, m.F1Bar, m.Alpha, m.AlphaNominal, m.AlphaOrdinal}
}

// Agreements separates the pairs from one annotator and from two.
type Agreements struct {
	Self  Agreement `json:"self"`
	Inter Agreement `json:"inter"`
}

// Agree scores the votes on each item, over all pairs and over those in which
// each of the annotators takes part.
func Agree(labels []string, annotators int, items [][]Vote) (all Agreements, each []Agreements) {
	// Pairs are counted from both sides, which gives coincidence matrices.
	type coincidences struct{ self, inter map[[2]int]int }
	counts := make([]coincidences, annotators+1) // the last is everyone's
	for i := range counts {
		counts[i] = coincidences{map[[2]int]int{}, map[[2]int]int{}}
	}
	for _, votes := range items {
		// Tallies keep an item with thousands of votes from costing their square.
		byLabel, byVote := map[int]int{}, map[Vote]int{}
		for _, v := range votes {
			byLabel[v.Label]++
			byVote[v]++
		}
		for v, n := range byVote {
			for other, total := range byLabel {
				own := byVote[Vote{v.Annotator, other}]
				inter := n * (total - own)
				if other == v.Label {
					own-- // a vote makes no pair with itself
				}
				key := [2]int{min(v.Label, other), max(v.Label, other)}
				counts[v.Annotator].self[key] += n * own
				counts[v.Annotator].inter[key] += 2 * inter // the other side counts for its own annotator
				counts[annotators].self[key] += n * own
				counts[annotators].inter[key] += inter
			}
		}
	}
	s := newScale(labels)
	for _, c := range counts {
		each = append(each, Agreements{s.agreement(c.self), s.agreement(c.inter)})
	}
	return each[annotators], each[:annotators]
}

func (s scale) agreement(twice map[[2]int]int) Agreement {
	var pairs []pair
	for key, n := range twice {
		if n > 0 {
			pairs = append(pairs, pair{key[0], key[1], n / 2})
		}
	}
	slices.SortFunc(pairs, func(a, b pair) int { return (a.gold-b.gold)*s.size + a.predicted - b.predicted })
	return Agreement{s.margins(pairs).rows, symmetric(s.measure(pairs)), symmetric(s.intervals(pairs))}
}
