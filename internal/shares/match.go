package shares

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/sentiglot/sentiglot/internal/dataset"
	"github.com/sentiglot/sentiglot/internal/dates"
)

// correct finds the labelled rows in the corpus, and estimates every set.
func (s *study) correct(sample *Sample) error {
	counts := sample.counts
	s.result.Counts.Labels = &counts
	rows, err := s.match(sample)
	if err != nil {
		return err
	}
	counts.Used, counts.NotFound = len(rows), len(sample.rows)-len(rows)
	if len(rows) < 3 {
		return fmt.Errorf("only %d of the labelled rows can be used; label a hundred or more, from pick --for validation", len(rows))
	}
	for _, l := range rows {
		for _, p := range s.places(l.groupID, l.start) {
			if set := s.at[p]; set != nil {
				set.labelled = append(set.labelled, l)
			}
		}
	}
	s.weighted = sample.weighted
	unseen := s.balance()
	s.estimateAll()
	if unseen {
		s.at[everywhere].borrowed = true
	}
	return nil
}

// match gives each labelled row its probabilities and its place, and returns
// those that have both.
func (s *study) match(sample *Sample) (rows []*labelled, err error) {
	problems := s.placeByColumns(sample.rows)
	if err := s.find(sample.rows); err != nil {
		return nil, err
	}
	var unscored []*labelled
	var texts []string
	for _, l := range sample.rows {
		switch {
		case l.row >= 0:
		case l.key.Row > 0 || l.groupID == noGroup: // it was picked from other rows than these
			continue
		case problems[l.origin.Source] != nil:
			return nil, problems[l.origin.Source]
		case l.probabilities == nil:
			unscored, texts = append(unscored, l), append(texts, l.text)
		}
		rows = append(rows, l)
	}
	if sample.Score != nil && texts != nil {
		scores, err := sample.Score(texts)
		if err != nil {
			return nil, err
		}
		for i, l := range unscored {
			l.probabilities = scores[i].Probabilities
		}
	} else if len(unscored) > len(rows)/10 { // a spreadsheet may have changed a few
		return nil, unscored[0].origin.Errorf("this text is not in the corpus, so it has no score (nor have %d more)\n"+
			"run predict on this file with the corpus's model, and pass its output as --labelled", len(unscored)-1)
	}
	if rows = slices.DeleteFunc(rows, func(l *labelled) bool { return l.probabilities == nil }); len(rows) == 0 {
		return nil, errors.New("none of the labelled rows is from this corpus; were they picked from another file?")
	}
	return rows, nil
}

// find looks for each labelled row in the corpus: at the row that its key
// names, or else among those with its text.
func (s *study) find(rows []*labelled) error {
	if s.Texts == nil {
		return nil
	}
	copies, pending := map[uint64][]int{}, []*labelled{}
	for _, l := range rows {
		if i, ok := slices.BinarySearch(s.Number, int32(l.key.Row-1)); ok && s.Text[i] == l.key.Text {
			l.probabilities = nil
			s.adopt(l, i)
			continue
		} else if l.key.Row == 0 {
			l.key.Text = dataset.HashText(l.text)
		}
		copies[l.key.Text], pending = nil, append(pending, l)
	}
	for i := 0; i < s.Len() && len(pending) > 0; i++ {
		if list, ok := copies[s.Text[i]]; ok {
			copies[s.Text[i]] = append(list, i)
		}
	}
	rng, compared, differ := rand.New(rand.NewPCG(1, 2)), 0, 0
	for _, l := range pending {
		list := copies[l.key.Text]
		if list == nil {
			continue
		}
		if l.probabilities == nil {
			l.probabilities = s.Row(list[0])
		} else if len(list) == 1 {
			if compared++; math.Abs(float64(l.probabilities[0]-s.Row(list[0])[0])) > 0.05 {
				differ++
			}
		}
		// Of a repeated text, take a copy at random that has the row's group and period.
		first := rng.IntN(len(list))
		for n := range list {
			if i := list[(first+n)%len(list)]; (l.groupID == allGroups || l.groupID == s.Group[i]) && (l.start == dates.None || l.start == s.Period(i)) {
				s.adopt(l, i)
				break
			}
		}
		if l.row < 0 && l.key.Row > 0 { // a spreadsheet has changed its cells
			s.adopt(l, list[first])
		}
	}
	if differ > max(compared/5, 2) {
		return fmt.Errorf("%s gives the same texts other probabilities than the corpus; score both with one model, or delete its p_ columns", rows[0].origin.Source.Name)
	}
	return nil
}

func (s *study) adopt(l *labelled, row int) {
	if l.row, l.place = row, (place{s.Group[row], s.Period(row)}); l.probabilities == nil {
		l.probabilities = s.Row(row)
	}
	if s.Author != nil {
		l.author = s.Author[row]
	}
}
