package wordvec

import (
	"slices"

	"github.com/sentiglot/sentiglot/internal/kernel"
)

// longestLine is the most words that fastText takes at once.
const longestLine = 1024

// A row that another core wrote last, or that has left the cache, costs more
// than the arithmetic on it. So each negative that is drawn stays in a pool for
// several uses. The pool is walked in a circle, which keeps those uses about ten
// words apart and leaves the negatives of any one word independent. The two
// numbers have no common factor, so that every place is drawn afresh in turn.
const poolSize, poolUses = 255, 8

// A learner is one thread of fastText's training.
//
// fastText adds each step to every row of a word, which moves their mean by
// that same step. So a learner reads a word's rows once, moves only the mean,
// and adds the sum of the steps to the rows when it is done with the word.
type learner struct {
	*FastText
	*Settings
	random random
	pool   [poolSize]int32
	turn   uint

	line []int32 // the words that subsampling kept
	// Each word of the line has a window, and the targets[ends[i]:ends[i+1]]
	// that it is to score. They are drawn beforehand so that they can be fetched.
	windows []window
	ends    []int
	targets []int32
	signs   []float32

	hidden, grad []float32
	// For CBOW, the mean and the steps of each word that a window can reach,
	// in rings, and the rows and weights of one window in those.
	means, steps Table
	near         []int32
	shares       []float32
}

// A window holds the positions from lo up to, but without, hi.
type window struct{ lo, hi int }

func newLearner(m *FastText, s *Settings, stream int) *learner {
	width, ring := m.Input.Width, 2*s.Window+1
	l := &learner{
		FastText: m, Settings: s, random: newRandom(s.Seed, stream),
		hidden: make([]float32, width), grad: make([]float32, width),
		means: newTable(ring, width), steps: newTable(ring, width),
	}
	for i := range l.pool {
		l.pool[i] = l.noise.draw(l.random.next())
	}
	return l
}

func (l *learner) learn(numbers []uint32, rate float32) {
	l.line = l.line[:0]
	for _, n := range numbers {
		if t := l.tokens[n]; uint32(l.random.next()) < t.keep {
			l.line = append(l.line, t.word)
		}
	}
	for line := range slices.Chunk(l.line, longestLine) {
		if len(line) < 2 {
			continue
		}
		l.fetch(line[0])
		if l.plan(line); l.CBOW {
			l.bagOfWords(line, rate)
		} else {
			l.skipGram(line, rate)
		}
	}
}

func (l *learner) plan(line []int32) {
	l.windows, l.ends, l.targets, l.signs = l.windows[:0], append(l.ends[:0], 0), l.targets[:0], l.signs[:0]
	for i, word := range line {
		radius := 1 + int(l.random.next()>>32*uint64(l.Window)>>32)
		w := window{max(i-radius, 0), min(i+radius+1, len(line))}
		if l.CBOW {
			l.aim(word)
		} else {
			for j := w.lo; j < w.hi; j++ {
				if j != i {
					l.aim(line[j])
				}
			}
		}
		for len(l.signs)%kernel.Targets != 0 {
			l.targets, l.signs = append(l.targets, l.targets[len(l.targets)-1]), append(l.signs, 0)
		}
		l.windows, l.ends = append(l.windows, w), append(l.ends, len(l.signs))
	}
	l.targets = append(l.targets, l.targets[len(l.targets)-kernel.Targets:]...) // for Contrast to fetch
	l.Path.Fetch(l.Output.Values, l.Output.Width, l.targets[:kernel.Targets])
}

// aim adds a true word and its negatives to the targets.
func (l *learner) aim(word int32) {
	targets, signs, turn := l.targets, l.signs, l.turn
	targets, signs = append(targets, word), append(signs, 1)
	for left := l.Negatives; left > 0; turn++ {
		other := &l.pool[turn%poolSize]
		if turn%poolUses == 0 {
			*other = l.noise.draw(l.random.next())
		}
		if *other != word {
			targets, signs = append(targets, *other), append(signs, -1)
			left--
		}
	}
	l.targets, l.signs, l.turn = targets, signs, turn
}

func (l *learner) rowsOf(word int32) []int32 { return l.rows[l.starts[word]:l.starts[word+1]] }

func (l *learner) fetch(word int32) { l.Path.Fetch(l.Input.Values, l.Input.Width, l.rowsOf(word)) }

// mean sets dst to the vector of the line's i-th word, and fetches the next's.
func (l *learner) mean(dst []float32, line []int32, i int) {
	l.Path.Gather(dst, l.Input.Values, l.rowsOf(line[i]), l.weights[l.starts[line[i]]:])
	if i+1 < len(line) {
		l.fetch(line[i+1])
	}
}

// contrast scores hidden against the i-th word's targets, and sets grad.
func (l *learner) contrast(i int, rate float32) {
	l.Path.Contrast(l.hidden, l.grad, l.Output.Values, l.targets[l.ends[i]:], l.signs[l.ends[i]:l.ends[i+1]], rate)
}

func (l *learner) skipGram(line []int32, rate float32) {
	for i, word := range line {
		l.mean(l.hidden, line, i)
		l.contrast(i, rate)
		l.Path.Scatter(l.grad, l.Input.Values, l.rowsOf(word))
	}
}

func (l *learner) bagOfWords(line []int32, rate float32) {
	ring := len(l.means.Values) / l.means.Width
	entered, left := 0, 0
	for i, w := range l.windows {
		for ; entered < min(i+l.Window+1, len(line)); entered++ {
			l.mean(l.means.Row(entered%ring), line, entered)
			clear(l.steps.Row(entered % ring))
		}
		l.near, l.shares = l.near[:0], l.shares[:0]
		var rows float32
		for j, slot := w.lo, w.lo%ring; j < w.hi; j, slot = j+1, slot+1 {
			if slot == ring {
				slot = 0
			}
			if size := l.sizes[line[j]]; j != i {
				l.near, l.shares, rows = append(l.near, int32(slot)), append(l.shares, size), rows+size
			}
		}
		for j := range l.shares {
			l.shares[j] /= rows
		}
		l.Path.Gather(l.hidden, l.means.Values, l.near, l.shares)
		l.contrast(i, rate)
		l.Path.Scatter(l.grad, l.means.Values, l.near)
		l.Path.Scatter(l.grad, l.steps.Values, l.near)
		for ; left < entered && (left <= i-l.Window || i == len(line)-1); left++ {
			l.Path.Scatter(l.steps.Row(left%ring), l.Input.Values, l.rowsOf(line[left]))
		}
	}
}
