package tokenize

import (
	"math"
	"slices"
	"unicode/utf8"
)

// unigram finds the most probable division of a word into pieces (Viterbi).
// Ties are common, as in "!!!!!", so the order and precision of the sums are
// the reference's.
type unigram struct {
	vocab        trie
	scores       []float64 // by id
	unknown      int32
	unknownScore float64
}

// unknownPenalty is how much worse than the worst piece an unknown character is.
const unknownPenalty = 10

// A path is the best division of some prefix of the word, by its last piece.
type path struct {
	score  float64
	id     int32
	length int32
}

func (m *unigram) appendWord(ids []int32, word string, sc *scratch) []int32 {
	best := viterbi(m.vocab, m.scores, m.unknown, m.unknownScore, word, sc)
	first := len(ids)
	for end := len(word); end > 0; end -= int(best[end].length) {
		// A run of unknown characters is one token.
		if id := best[end].id; id != m.unknown || len(ids) == first || ids[len(ids)-1] != id {
			ids = append(ids, id)
		}
	}
	slices.Reverse(ids[first:])
	return ids
}

// viterbi returns the best path to each byte of a word, with sums of the scores' precision.
func viterbi[F float32 | float64](vocab trie, scores []F, unknown int32, unknownScore F, word string, sc *scratch) []path {
	best := slices.Grow(sc.paths[:0], len(word)+1)[:len(word)+1]
	sc.paths = best
	for i := range best {
		best[i] = path{score: math.Inf(-1)}
	}
	best[0].score = 0

	for start := 0; start < len(word); {
		_, size := utf8.DecodeRuneInString(word[start:])
		before, known := F(best[start].score), false
		n := vocab[0]
		for i := start; i < len(word); i++ {
			var ok bool
			if n, ok = vocab.child(n, word[i]); !ok {
				break
			}
			if id := n.value(); id >= 0 {
				length := i + 1 - start
				known = known || length == size
				best[i+1].improve(float64(before+scores[id]), id, length)
			}
		}
		if !known {
			best[start+size].improve(float64(before+unknownScore), unknown, size)
		}
		start += size
	}
	return best
}

func (p *path) improve(score float64, id int32, length int) {
	if score > p.score {
		*p = path{score, id, int32(length)}
	}
}
