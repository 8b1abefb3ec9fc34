package align

import (
	"context"
	"slices"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/search"
)

// Evidence is what can be told of an alignment with no dictionary, from the most
// frequent words. A search that has failed still ends with high cosines, since it
// fits one cloud over the other, so these measure what it did not optimise.
type Evidence struct {
	// Sound is the verdict: Structure or Spellings is high enough.
	Sound bool `json:"sound"`
	// Structure is Neighbors times Lead, the latter up to 1.5. Either alone can
	// deceive: any map keeps neighbours in few dimensions, and has a lead in many.
	Structure float64 `json:"structure"`
	// Neighbors is the share, above chance, of a word's ten nearest in its own
	// language whose matches are among the ten nearest of its match.
	Neighbors float64 `json:"neighbors_kept"`
	// Lead is the first match's lead over the second, as a share of the second's over the tenth.
	Lead float64 `json:"lead"`
	// Spellings is the share of the spellings common to both sides that match
	// themselves, or 0 if there are few.
	Spellings float64 `json:"spellings_matched"`
}

const (
	examinedWords = 5000
	// Each bound lies between the values of right and wrong alignments; docs/alignment.md has them.
	soundStructure = 0.17
	soundSpellings = 0.25
	fewSpellings   = 20
)

// examine sets the job's evidence to that for the map w.
func (j *job) examine(ctx context.Context, w matrix) error {
	x, z := first(j.x, examinedWords), first(j.z, examinedWords)
	if j.own[0] == nil {
		for side, m := range []matrix{x, z} {
			j.own[side] = &search.Ranking{K: 1 + search.Neighbourhood} // the word itself is one
			if err := j.Sweep(ctx, j.Left(search.Rows(m), kernel.F32), j.Right(search.Rows(m), kernel.F32), search.Both{Forward: j.own[side]}); err != nil {
				return err
			}
		}
	}
	mapped := padded(x.Rows, x.Cols)
	j.transform(mapped, x, w)
	best, nearest, err := j.CSLS(ctx, j.Left(search.Rows(mapped), kernel.F32), j.Right(search.Rows(z), kernel.F32), 1)
	if err != nil {
		return err
	}
	e := &Evidence{Neighbors: neighborsKept(mutual(best, examinedWords), j.own), Lead: (lead(nearest.Forward) + lead(nearest.Backward)) / 2}
	if alike := j.spelledAlike(examinedWords); len(alike.source) >= fewSpellings {
		e.Spellings = float64(len(candidate{best: best}.right(alike))) / float64(len(alike.source))
	}
	e.Structure = e.Neighbors * min(e.Lead, 1.5)
	e.Sound = e.Structure >= soundStructure || e.Spellings >= soundSpellings
	j.evidence = e
	return nil
}

func neighborsKept(pairs pairing, own [2]*search.Ranking) float64 {
	matchOf := map[int]int{}
	for k, source := range pairs.source {
		matchOf[source] = pairs.target[k]
	}
	var kept, all float64
	for source, target := range matchOf {
		around := own[1].Matches(target)
		for _, neighbor := range own[0].Matches(source) {
			if match, ok := matchOf[neighbor.Index]; ok && neighbor.Index != source {
				if all++; slices.ContainsFunc(around, func(m search.Match) bool { return m.Index == match }) {
					kept++
				}
			}
		}
	}
	chance := search.Neighbourhood / float64(own[1].Len()-1)
	if all == 0 || chance >= 1 {
		return 0
	}
	return max(0, (kept/all-chance)/(1-chance))
}

func lead(nearest *search.Ranking) float64 {
	var ahead, behind float64
	for i := range nearest.Len() {
		if m := nearest.Matches(i); len(m) > 2 {
			ahead, behind = ahead+float64(m[0].Score-m[1].Score), behind+float64(m[1].Score-m[len(m)-1].Score)
		}
	}
	return ahead / max(behind, 1e-6)
}
