package shares

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/sentiglot/sentiglot/internal/dates"
)

// balance checks that the sample is spread over groups and periods as a random
// one would be. If not, and it came with no weights, it was stratified by hand
// and is given them. It reports whether a large part has no labels at all.
func (s *study) balance() (unseen bool) {
	whole := s.at[everywhere]
	for _, level := range []struct {
		name  string
		holds func(place) bool
	}{
		{"group", func(p place) bool { return p.groupID != allGroups && p.start == dates.None }},
		{"period", func(p place) bool { return p.groupID == allGroups && p.start != dates.None }},
	} {
		parts := slices.DeleteFunc(slices.Clone(s.sets), func(set *set) bool { return !level.holds(set.place) })
		var rows, labels, chiSquare, tested, empty float64
		for _, part := range parts {
			rows, labels = rows+float64(part.rows), labels+float64(len(part.labelled))
		}
		if labels == 0 {
			continue
		}
		for _, part := range parts {
			expected := labels * float64(part.rows) / rows
			if expected >= 5 {
				chiSquare, tested = chiSquare+math.Pow(float64(len(part.labelled))-expected, 2)/expected, tested+1
			}
			if part.labelled == nil && expected > 10 {
				empty++
			}
		}
		if empty > 0 {
			unseen = true
			s.note("Large %ss with no labels at all: %.0f. The overall shares suppose that the model errs there as it does elsewhere.", level.name, empty)
		}
		if s.weighted || tested == 0 || (distuv.ChiSquared{K: tested}).Survival(chiSquare) > 1e-4 {
			continue
		}
		s.note("The labels are spread over the %ss unlike a random sample, so they are weighted by each %[1]s's size.", level.name)
		s.balanced = true
		for _, part := range parts {
			_, _, total, _ := part.sampleMeans()
			for _, l := range part.labelled {
				l.weight *= labels * float64(part.rows) / rows / total
			}
		}
	}
	if gap := s.unsampled(); gap > 0 && !unseen {
		unseen = true
		s.note("%d rows in one stretch have no labels at all; were they added after pick drew its sample? The shares suppose that the model errs there as it does elsewhere.", gap)
	}
	_, model, _, effective := whole.sampleMeans()
	for k, mean := range whole.mean {
		if math.Abs(model[k]-mean) > 4.5*math.Sqrt(whole.spread[k]/effective+whole.variance[k])+1e-6 {
			s.note("The model scores the labelled rows unlike the corpus, so they seem to be no random sample of it, and the correction cannot be trusted. pick --for validation draws one.")
			break
		}
	}
	return unseen
}

// unsampled returns the longest run of rows with no label, if that is too long
// for pick to have drawn from them, or else 0. Other samples may rightly be the
// first rows of a shuffled corpus.
func (s *study) unsampled() (gap int) {
	rows := []int{-1, s.Len()}
	var total, heaviest float64
	for _, l := range s.at[everywhere].labelled {
		if l.key.Row == 0 {
			return 0
		}
		rows, total, heaviest = append(rows, l.row), total+l.weight, max(heaviest, l.weight)
	}
	slices.Sort(rows)
	for i := range rows[1:] {
		gap = max(gap, rows[i+1]-rows[i]-1)
	}
	// Even the most thinly sampled stratum should have had this many labels there.
	if expected := float64(gap) / float64(s.Len()) * total / heaviest; expected < 20 {
		return 0
	}
	return gap
}
