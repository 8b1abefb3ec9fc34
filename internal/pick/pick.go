// Package pick chooses the rows that a person is to label.
package pick

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/sentiglot/sentiglot/internal/corpus"
	"github.com/sentiglot/sentiglot/internal/dataset"
	"github.com/sentiglot/sentiglot/internal/dates"
	"github.com/sentiglot/sentiglot/table"
)

// A Choice is one row of a corpus.
type Choice struct {
	Index  int
	Weight float64 // the rows that it stands for; 0 in a sample for training
}

// shuffled returns the corpus's rows in a random order. Each purpose has its
// own, so that one seed does not give both the same rows.
func shuffled(c *corpus.Corpus, seed uint64, purpose string) []int {
	return rand.New(rand.NewPCG(seed, dataset.HashText(purpose))).Perm(c.Len())
}

// ForValidation draws n rows at random, equally many from each cell of the
// corpus as far as their sizes allow, and returns them with the number of
// cells. A larger n with the same seed gives the same rows and more. They come
// in random order, so the first so many are a fair sample too.
func ForValidation(c *corpus.Corpus, n int, seed uint64) (choices []Choice, strata int, err error) {
	cells, of := c.Cells()
	if n = min(n, c.Len()); n < len(cells) {
		return nil, 0, fmt.Errorf("the groups and periods make %d strata, and each needs a row at least\nraise -n, or use fewer groups or longer periods", len(cells))
	}
	quotas := allocate(cells, n, c.Time != "")
	taken := make([]int, len(cells))
	for _, i := range shuffled(c, seed, dataset.Validation) {
		if cell := of[i]; taken[cell] < quotas[cell] {
			taken[cell]++
			choices = append(choices, Choice{i, float64(cells[cell].Rows) / float64(quotas[cell])})
		}
	}
	// Large strata filled first.
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(choices), func(i, j int) { choices[i], choices[j] = choices[j], choices[i] })
	return choices, len(cells), nil
}

// allocate deals n rows out to the cells in turn, largest first. Rows with no
// date matter only to the totals, so they get no more than their proportion.
func allocate(cells []corpus.Cell, n int, timed bool) []int {
	quotas, open, total := make([]int, len(cells)), make([]int, len(cells)), 0
	for i, cell := range cells {
		open[i], total = i, total+cell.Rows
	}
	slices.SortStableFunc(open, func(a, b int) int { return cmp.Compare(cells[b].Rows, cells[a].Rows) })
	for left := n; left > 0; {
		for _, i := range open[:min(left, len(open))] {
			quotas[i], left = quotas[i]+1, left-1
		}
		open = slices.DeleteFunc(open, func(i int) bool {
			return quotas[i] == cells[i].Rows || timed && cells[i].Period == dates.None && quotas[i]*total >= n*cells[i].Rows
		})
	}
	return quotas
}

// AtRandom returns up to n rows at random for training, no two with one text
// and none with a text whose hash is in exclude.
func AtRandom(c *corpus.Corpus, n int, seed uint64, exclude map[uint64]bool) (choices []Choice) {
	seen := map[uint64]bool{}
	for _, i := range shuffled(c, seed, dataset.Training) {
		if len(choices) == n {
			break
		} else if hash := c.Text[i]; !seen[hash] && !exclude[hash] {
			seen[hash], choices = true, append(choices, Choice{Index: i})
		}
	}
	return choices
}

// Fetch returns the chosen rows as they are to be written.
func Fetch(c *corpus.Corpus, choices []Choice, purpose string) ([]table.Picked, error) {
	var wanted []int
	for _, choice := range choices {
		wanted = append(wanted, choice.Index)
	}
	rows, err := c.Fetch(wanted)
	var picked []table.Picked
	for i, row := range rows {
		key := dataset.Key{Text: c.Text[wanted[i]], Row: int(c.Number[wanted[i]]) + 1}
		picked = append(picked, table.Picked{Row: row, Text: c.Texts[row.Source], Purpose: purpose, Key: key.Format(purpose), Weight: choices[i].Weight})
	}
	return picked, err
}
