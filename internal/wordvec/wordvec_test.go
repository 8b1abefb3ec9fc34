package wordvec

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sentiglot/sentiglot/internal/kernel"
)

func corpusOf(t *testing.T, texts []string) *Corpus {
	c, err := Read(t.Context(), func(yield func(string, error) bool) {
		slices.Values(texts)(func(text string) bool { return yield(text, nil) })
	}, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

// babble returns texts of ten words, each of a few of the given letters.
func babble(n int, letters string) (texts []string) {
	r := rand.New(rand.NewPCG(1, 2))
	for range n {
		var text []byte
		for range 10 {
			for range 1 + r.IntN(6) {
				text = append(text, letters[r.IntN(len(letters))])
			}
			text = append(text, ' ')
		}
		texts = append(texts, string(text))
	}
	return texts
}

func TestForgettingKeepsTheRestInPlace(t *testing.T) {
	defer func(n int) { mostWords = n }(mostWords)
	mostWords = 4000
	texts := babble(5000, "abcdefghij")
	c, at, counts := corpusOf(t, texts), 0, map[uint32]int{}
	for _, b := range c.blocks {
		data, _ := c.spool.read(nil, b)
		for line := range c.lines(b, data) {
			for _, n := range line {
				word := c.entries[n].word
				if counts[n]++; n > 0 && word != "" && !slices.Contains(strings.Fields(texts[at]), word) {
					t.Fatalf("%q is not in %q", word, texts[at])
				}
			}
			at++
		}
	}
	for _, n := range c.frequent(1) {
		if e := c.entries[n]; counts[n] != e.count || len(e.word) == 1 && e.count != strings.Count(" "+strings.ReplaceAll(strings.Join(texts, ""), " ", "  "), " "+e.word+" ") {
			t.Fatalf("%q is counted %d times and read %d", e.word, e.count, counts[n])
		}
	}
	if c.reusedUntil == 0 || len(c.entries) > mostWords+blockTokens {
		t.Errorf("%d words are held", len(c.entries))
	}
}

func TestAliasDrawsBySquareRoot(t *testing.T) {
	a, r, drawn := newAlias([]int64{2500, 900, 100, 81, 1}), newRandom(1, 0), [5]float64{}
	for range 1_000_000 {
		drawn[a.draw(r.next())] += 1e-6
	}
	for w, want := range []float64{0.5, 0.3, 0.1, 0.09, 0.01} {
		if math.Abs(drawn[w]-want) > 0.002 {
			t.Errorf("word %d has the share %.4f, want %v", w, drawn[w], want)
		}
	}
}

// Shared rows must behave as fastText's separate ones, with colliding buckets
// and repeated n-grams too.
func TestSharedRows(t *testing.T) {
	for _, buckets := range []int{7, 100, 100_000} {
		m, grams, path := &FastText{Words: []string{endOfLine, "jajajaja", "jaja", "mañana", "mañanas", "a"}}, Grams{3, 6, buckets}, kernel.Paths()[0]
		m.Input = newTable(m.assignRows(grams), 8)
		m.Input.randomize(8, 1, 1)
		separate := map[int]float32{}
		for slot, row := range m.RowOf {
			if row >= 0 {
				separate[slot] = m.Input.Row(int(row))[0]
			}
		}
		for turn := range 3 * len(m.Words) {
			w := turn % len(m.Words)
			slots, want, got := append(grams.Append(nil, m.Words[w]), int32(w-len(m.Words))), float32(0), make([]float32, 8)
			for _, slot := range slots {
				want += separate[int(slot)+len(m.Words)] / float32(len(slots))
			}
			rows := m.rows[m.starts[w]:m.starts[w+1]]
			if path.Gather(got, m.Input.Values, rows, m.weights[m.starts[w]:]); math.Abs(float64(got[0]-want)) > 1e-4 {
				t.Fatalf("%d buckets, turn %d: %q is %v, want %v", buckets, turn, m.Words[w], got[0], want)
			}
			got[0] = 0.1
			path.Scatter(got, m.Input.Values, rows)
			for _, slot := range slots {
				separate[int(slot)+len(m.Words)] += 0.1
			}
		}
	}
}

// Each merge must be of a pair that a fresh count finds commonest.
func TestMergesAreGreedy(t *testing.T) {
	m := &merger{texts: []string{"a", "b", "c"}, ids: map[string]int32{"a": 0, "b": 1, "c": 2}, pairs: map[pair]*tally{}}
	for i, word := range strings.Fields(strings.Join(babble(60, "aaabbc"), "")) {
		m.add(word, 1+i%3)
	}
	for merges := 0; ; merges++ {
		counts := map[pair]int{{}: 0}
		for r, run := range m.runs {
			for i := range run[1:] {
				counts[pair{run[i], run[i+1]}] += m.counts[r]
			}
		}
		best, count := m.commonest()
		if most := slices.Max(slices.Collect(maps.Values(counts))); count != most || counts[best] != most {
			t.Fatalf("merge %d is of a pair counted %d times that occurs %d, and the most is %d", merges, count, counts[best], most)
		} else if most == 0 {
			return
		}
		m.merge(best)
	}
}

func TestSplitKinds(t *testing.T) {
	if got, want := fmt.Sprint(splitKinds("▁#año00!!नमस्ते▁x")), "[▁# año 00 !! नमस्ते ▁x]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestCooccurrencesThroughDisk(t *testing.T) {
	defer func(n int) { mostCells = n }(mostCells)
	mostCells = 100
	texts := babble(3000, "abcdefghijklmnopqrst")
	c, want := corpusOf(t, texts), map[pair]float64{}
	spelling := make([][]int32, len(c.entries))
	for n := 1; n < len(spelling); n++ {
		spelling[n] = []rune(c.entries[n].word)
	}
	for _, text := range texts {
		letters := []rune(strings.ReplaceAll(text, " ", ""))
		for i, a := range letters {
			for j := i + 1; j < len(letters) && j <= i+4; j++ {
				want[pair{min(a, letters[j]), max(a, letters[j])}] += 1 / float64(j-i)
			}
		}
	}
	blocks, err := cooccurrences(t.Context(), c, spelling, c.spool, &Settings{Window: 4, Threads: 3})
	for _, b := range blocks {
		data, _ := c.spool.read(nil, b)
		for i := range b.items {
			got := cellAt(data, i)
			if p := (pair{got.a, got.b}); math.Abs(float64(got.count)-want[p]) > 1e-3 {
				t.Fatalf("%c has the count %v, want %v", p, got.count, want[p])
			}
			delete(want, pair{got.a, got.b})
		}
	}
	if err != nil || len(want) > 0 {
		t.Errorf("%d cells are missing: %v", len(want), err)
	}
}
