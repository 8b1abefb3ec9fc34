package wordvec

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/sentiglot/sentiglot/internal/kernel"
)

// A FastText is a trained fastText model.
type FastText struct {
	Words  []string
	Counts []int64
	// RowOf gives the row of Input for each word and then each bucket, or -1
	// for a bucket that no word uses.
	RowOf         []int32
	Input, Output Table

	// Word w is the weighted sum of the rows[starts[w]:starts[w+1]] of Input,
	// which stand for sizes[w] of fastText's.
	starts  []int
	rows    []int32
	weights []float32
	sizes   []float32

	tokens []token // by number in the corpus
	noise  alias
}

// A token is a word, and the chance in 2^32 that training looks at it.
type token struct {
	word int32
	keep uint32
}

// TrainFastText trains by skip-gram or CBOW, with negative sampling.
func TrainFastText(ctx context.Context, c *Corpus, s *Settings) (*FastText, error) {
	m := &FastText{tokens: make([]token, len(c.entries))}
	for w, n := range c.frequent(s.MinCount) {
		e := c.entries[n]
		m.Words, m.Counts = append(m.Words, e.word), append(m.Counts, int64(e.count))
		rarity := s.Sample * float64(c.Tokens) / float64(e.count)
		m.tokens[n] = token{int32(w), uint32(min(math.Sqrt(rarity)+rarity, 1) * math.MaxUint32)}
	}
	if len(m.Words) < 2 {
		return nil, fmt.Errorf("the corpus is too small: no word occurs %d times; add text or lower the minimum count", s.MinCount)
	}
	m.noise = newAlias(m.Counts)
	width := kernel.RoundUp(s.Dim, kernel.WordLanes)
	m.Input, m.Output = newTable(m.assignRows(s.Grams), width), newTable(len(m.Words), width)
	m.Input.randomize(s.Dim, 1/float32(s.Dim), newRandom(s.Seed, 0))

	err := s.epochs(ctx, c.spool, c.blocks, func(stream int) func(block, []byte, float64, float64) {
		l := newLearner(m, s, stream)
		return func(b block, data []byte, before, after float64) {
			step := (after - before) / float64(b.items)
			for line := range c.lines(b, data) {
				l.learn(line, float32(s.Rate*(1-before)))
				before += step * float64(len(line))
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return m, m.Input.check()
}

// assignRows lays out Input, and returns its number of rows. Buckets that occur
// in exactly the same words get the same updates, so they share a row; most
// n-grams of a long word share the word's own. Sets of words are told apart by
// the sum of a random number for each.
func (m *FastText) assignRows(grams Grams) int {
	var slots []int32 // each word and its buckets, numbered as in RowOf
	starts := []int{0}
	sets := make([]uint64, len(m.Words)+grams.Buckets)
	r := newRandom(0, 0)
	for w, word := range m.Words {
		slots = grams.Append(append(slots, int32(w-len(m.Words))), word)
		mark := r.next()
		for i := starts[w]; i < len(slots); i++ {
			slots[i] += int32(len(m.Words))
			sets[slots[i]] += mark
		}
		starts = append(starts, len(slots))
	}

	m.RowOf, m.starts = slices.Repeat([]int32{-1}, len(sets)), []int{0}
	rowOfSet := make(map[uint64]int32, 4*len(m.Words))
	var members []float32 // how many slots share each row
	for _, slot := range slots {
		if m.RowOf[slot] >= 0 {
			continue
		}
		row, ok := rowOfSet[sets[slot]]
		if !ok {
			row, members = int32(len(members)), append(members, 0)
			rowOfSet[sets[slot]] = row
		}
		m.RowOf[slot] = row
		members[row]++
	}

	// One slot of each row speaks for it, as often as the word has that n-gram.
	speaker := make([]int32, len(members))
	for _, slot := range slots {
		speaker[m.RowOf[slot]] = slot
	}
	for w := range m.Words {
		own := slots[starts[w]:starts[w+1]]
		for _, slot := range own {
			if row := m.RowOf[slot]; speaker[row] == slot {
				m.rows, m.weights = append(m.rows, row), append(m.weights, members[row]/float32(len(own)))
			}
		}
		m.starts, m.sizes = append(m.starts, len(m.rows)), append(m.sizes, float32(len(own)))
	}
	return len(members)
}

// An alias draws words in proportion to the square roots of their counts, by
// Walker's method. It fits in the cache, as fastText's 40 MB table does not.
type alias []struct {
	below uint32 // the chance in 2^32 of this word and not the other
	other int32
}

func newAlias(counts []int64) alias {
	a, shares := make(alias, len(counts)), make([]float64, len(counts))
	var sum float64
	for _, count := range counts {
		sum += math.Sqrt(float64(count))
	}
	var under, over []int32
	sort := func(w int32) {
		if shares[w] < 1 {
			under = append(under, w)
		} else {
			over = append(over, w)
		}
	}
	for w, count := range counts {
		a[w].other, shares[w] = int32(w), math.Sqrt(float64(count))*float64(len(counts))/sum
		sort(int32(w))
	}
	for ; len(under) > 0 && len(over) > 0; under = under[1:] {
		small, large := under[0], over[len(over)-1]
		a[small].below, a[small].other = uint32(shares[small]*math.MaxUint32), large
		shares[large] -= 1 - shares[small]
		over = over[:len(over)-1]
		sort(large)
	}
	return a
}

func (a alias) draw(x uint64) int32 {
	w := int32(x >> 32 * uint64(len(a)) >> 32)
	e := a[w]
	if uint32(x) >= e.below {
		w = e.other
	}
	return w
}
