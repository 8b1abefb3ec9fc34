package shares

import (
	"fmt"

	"github.com/sentiglot/sentiglot/internal/corpus"
	"github.com/sentiglot/sentiglot/internal/dates"
)

// A place names a set of rows.
type place struct {
	groupID int32        // or allGroups
	start   dates.Minute // of a period; dates.None for all time
}

const allGroups = -1

var everywhere = place{allGroups, dates.None}

// maxSets is more than a table can show, and bounds the memory.
const maxSets = 500_000

// A set is the rows that get one estimate. Its slices have a value for each class.
type set struct {
	place
	rows     int
	clusters int       // authors, or else rows
	mean     []float64 // of the model's probabilities
	spread   []float64 // their variance between rows
	variance []float64 // of their mean

	labelled []*labelled
	fit      fit
	shares   []Share
	borrowed bool

	pending []float64 // one author's sum of deviations from the mean
	touched bool      // by that author
}

// places returns the sets that hold a row of a group and a period, the widest first.
func (s *study) places(group int32, start dates.Minute) []place {
	places := []place{everywhere}
	if s.By != nil && group != allGroups {
		places = append(places, place{group, dates.None})
	}
	if start != dates.None {
		for _, p := range places {
			places = append(places, place{p.groupID, start})
		}
	}
	return places
}

func (s *study) makeSets() error {
	var cells []corpus.Cell
	if cells, s.cellOf = s.Cells(); len(cells) > maxSets {
		return fmt.Errorf("the groups and periods make %d cells, and the limit is %d; use fewer groups or longer periods", len(cells), maxSets)
	}
	values := func() []float64 { return make([]float64, len(s.classes)) }
	for _, cell := range cells {
		var owners []*set
		for _, p := range s.places(cell.Group, cell.Period) {
			if s.at[p] == nil {
				s.at[p] = &set{place: p, mean: values(), spread: values(), variance: values(), pending: values()}
				s.sets = append(s.sets, s.at[p])
			}
			s.at[p].rows += cell.Rows
			owners = append(owners, s.at[p])
		}
		s.owners = append(s.owners, owners)
	}
	return nil
}

// tally finds the mean of each set's probabilities, and how sure that is.
func (s *study) tally() {
	width := len(s.Classes)
	sums := make([][2]float64, len(s.owners)*width) // of values and of squares, by cell and class
	for i, cell := range s.cellOf {
		for k, p := range s.Row(i) {
			sum := &sums[int(cell)*width+k]
			sum[0], sum[1] = sum[0]+float64(p), sum[1]+float64(p)*float64(p)
		}
	}
	for i, sum := range sums {
		for _, set := range s.owners[i/width] {
			set.mean[i%width] += sum[0] / float64(set.rows)
			set.spread[i%width] += sum[1] / float64(set.rows)
		}
	}
	if s.Authors > 0 {
		s.tallyAuthors()
	}
	for _, set := range s.sets {
		for k, mean := range set.mean {
			set.spread[k] = max(set.spread[k]-mean*mean, 0)
		}
		n := float64(set.rows)
		for k := range set.variance {
			if authors := float64(set.clusters); authors > 1 {
				set.variance[k] *= authors / (authors - 1) / (n * n)
			} else {
				set.variance[k] = set.spread[k] / max(n-1, 1)
			}
		}
		if set.clusters == 0 {
			set.clusters = set.rows
		}
	}
}

// tallyAuthors adds up the square of each author's sum of deviations. That is
// the variance on which resampling whole authors converges, with no draws.
func (s *study) tallyAuthors() {
	// Copying the rows into the order of their authors spares a cache miss a row.
	width, ends := len(s.Classes), make([]int32, s.Authors+2)
	for _, author := range s.Author {
		ends[author+1]++
	}
	for a := range s.Authors {
		ends[a+1] += ends[a]
	}
	rows := make([]float32, s.Len()*(1+width)) // each one's cell, which maxSets keeps exact, then its probabilities
	for i, author := range s.Author {
		row := rows[int(ends[author])*(1+width):][:1+width]
		row[0] = float32(s.cellOf[i])
		for k, p := range s.Row(i) {
			row[1+k] = p
		}
		ends[author]++
	}
	var touched []*set
	author := 0
	for i := range s.Len() {
		row := rows[i*(1+width):][:1+width]
		for _, set := range s.owners[int(row[0])] {
			if !set.touched {
				set.touched, touched = true, append(touched, set)
			}
			for k, p := range row[1:] {
				set.pending[k] += float64(p) - set.mean[k]
			}
		}
		for int(ends[author]) <= i {
			author++
		}
		if author > 0 && int(ends[author]) > i+1 { // a row with no author is one of its own
			continue
		}
		for _, set := range touched {
			for k, sum := range set.pending {
				set.variance[k], set.pending[k] = set.variance[k]+sum*sum, 0
			}
			set.touched = false
			set.clusters++
		}
		touched = touched[:0]
	}
}
