package wordvec

import (
	"cmp"
	"container/heap"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// Reserved are the pieces with which a SentencePiece vocabulary begins.
var Reserved = []string{"<unk>", "<s>", "</s>"}

// longestPiece is SentencePiece's limit, in characters.
const longestPiece = 16

// Fold prepares text as BPEmb does: in lower case, with 0 for every digit.
func Fold(text string) string {
	if strings.ContainsAny(text, "İΣ") { // whose lower case, in Python, is not one fixed letter
		text = cases.Lower(language.Und).String(text)
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return '0'
		}
		return unicode.ToLower(r)
	}, text)
}

// A pair is two neighbouring pieces.
type pair [2]int32

// A tally is how often a pair occurs, and in which runs it has done so.
type tally struct {
	count int
	runs  []int32
	risen bool // it is in merger.risen
}

// A merger learns byte-pair merges.
type merger struct {
	texts  []string // of each piece
	ids    map[string]int32
	runs   [][]int32 // stretches of words, as pieces
	counts []int     // of each run
	pairs  map[pair]*tally
	queue  candidates
	risen  []pair // pairs that have become more common since they were queued
}

// learnPieces returns at most size pieces, in SentencePiece's order: Reserved,
// the merged pieces as they were learned, and the characters. A character or a
// pair must occur minCount times.
func learnPieces(ctx context.Context, c *Corpus, size, minCount int) ([]string, error) {
	letters, runs := map[string]int{}, map[string]int{}
	for _, e := range c.entries[1:] {
		if e.count == 0 {
			continue
		}
		for _, run := range splitKinds("▁" + e.word) {
			runs[run] += e.count
			for _, r := range run {
				letters[string(r)] += e.count
			}
		}
	}
	alphabet := slices.SortedFunc(maps.Keys(letters), func(a, b string) int { return cmp.Or(letters[b]-letters[a], cmp.Compare(a, b)) })
	alphabet = slices.DeleteFunc(alphabet, func(letter string) bool { return letters[letter] < minCount })
	if len(alphabet) < 2 {
		return nil, fmt.Errorf("the corpus is too small: no character occurs %d times; add text or lower the minimum count", minCount)
	}
	// Rare characters leave at least half of the room to merges.
	alphabet = alphabet[:min(len(alphabet), (size-len(Reserved))/2)]

	m := &merger{texts: alphabet, ids: map[string]int32{}, pairs: map[pair]*tally{}}
	for id, letter := range alphabet {
		m.ids[letter] = int32(id)
	}
	for run, count := range runs {
		m.add(run, count)
	}
	for len(Reserved)+len(m.texts) < size && ctx.Err() == nil {
		best, count := m.commonest()
		if count < minCount {
			break
		}
		m.merge(best)
	}
	return slices.Concat(Reserved, m.texts[len(alphabet):], alphabet), ctx.Err()
}

// splitKinds cuts a word between letters, digits and other characters, so
// that no piece mixes them. A mark stays with what it follows, and the space in
// front with what follows it. A stretch too long for a word is cut as well,
// since each merge in it takes time in proportion to its length.
func splitKinds(word string) (runs []string) {
	const longest = 256
	start, last := 0, 0
	for i, r := range word {
		kind := 1
		switch {
		case r == '▁':
			kind = 0
		case unicode.IsMark(r) || unicode.Is(unicode.Join_Control, r):
			kind = last
		case unicode.IsLetter(r):
			kind = 2
		case unicode.IsDigit(r):
			kind = 3
		}
		if i > 0 && (r == '▁' || kind != last && last != 0 || i-start >= longest) {
			runs, start = append(runs, word[start:i]), i
		}
		last = kind
	}
	return append(runs, word[start:])
}

// add adds a run, cut at the characters that are too rare to be pieces.
func (m *merger) add(text string, count int) {
	var run []int32
	for _, r := range text + " " {
		if id, ok := m.ids[string(r)]; ok {
			run = append(run, id)
			continue
		}
		if len(run) > 1 {
			m.runs, m.counts = append(m.runs, run), append(m.counts, count)
			for i := range run[1:] {
				m.raise(pair{run[i], run[i+1]}, int32(len(m.runs)-1))
			}
		}
		run = nil
	}
}

// raise counts one more occurrence of a pair in a run.
func (m *merger) raise(p pair, run int32) {
	t := m.pairs[p]
	if t == nil {
		t = new(tally)
		m.pairs[p] = t
	}
	if !t.risen {
		t.risen, m.risen = true, append(m.risen, p)
	}
	if t.count += m.counts[run]; len(t.runs) == 0 || t.runs[len(t.runs)-1] != run {
		t.runs = append(t.runs, run)
	}
}

// commonest returns the best pair to merge and its count, which is 0 if there is none.
func (m *merger) commonest() (pair, int) {
	for _, p := range m.risen {
		t := m.pairs[p]
		if t.risen = false; utf8.RuneCountInString(m.texts[p[0]])+utf8.RuneCountInString(m.texts[p[1]]) <= longestPiece {
			heap.Push(&m.queue, candidate{p, t.count})
		}
	}
	m.risen = m.risen[:0]
	for len(m.queue) > 0 {
		c := heap.Pop(&m.queue).(candidate)
		if now := m.pairs[c.pair].count; now == c.count {
			return c.pair, now
		} else if now > 0 {
			heap.Push(&m.queue, candidate{c.pair, now})
		}
	}
	return pair{}, 0
}

func (m *merger) merge(p pair) {
	text := m.texts[p[0]] + m.texts[p[1]]
	id, ok := m.ids[text]
	if !ok {
		id, m.texts = int32(len(m.texts)), append(m.texts, text)
		m.ids[text] = id
	}
	t := m.pairs[p]
	for _, r := range t.runs {
		run, merged := m.runs[r], m.runs[r][:0]
		for i := 0; i < len(run); i++ {
			if i+1 == len(run) || (pair{run[i], run[i+1]}) != p {
				merged = append(merged, run[i])
				continue
			}
			if len(merged) > 0 {
				before := merged[len(merged)-1]
				m.pairs[pair{before, p[0]}].count -= m.counts[r]
				m.raise(pair{before, id}, r)
			}
			if i+2 < len(run) {
				m.pairs[pair{p[1], run[i+2]}].count -= m.counts[r]
				m.raise(pair{id, run[i+2]}, r)
			}
			merged = append(merged, id)
			i++
		}
		m.runs[r] = merged
	}
	t.count, t.runs = 0, nil
}

// A candidate is a pair with its count when it was queued.
type candidate struct {
	pair  pair
	count int
}

// candidates is a heap with the commonest on top.
type candidates []candidate

func (c candidates) Len() int      { return len(c) }
func (c candidates) Swap(i, j int) { c[i], c[j] = c[j], c[i] }
func (c *candidates) Push(x any)   { *c = append(*c, x.(candidate)) }

func (c candidates) Less(i, j int) bool {
	return cmp.Or(c[j].count-c[i].count, slices.Compare(c[i].pair[:], c[j].pair[:])) < 0
}

func (c *candidates) Pop() any {
	last := (*c)[len(*c)-1]
	*c = (*c)[:len(*c)-1]
	return last
}
