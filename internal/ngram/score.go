package ngram

// A scorer adds rows up in whole numbers, so the order makes no difference, and
// the sums of tokens that it met lately can stand in for their rows.
type scorer struct {
	*Model
	reader
	quads int
	// Each entry of recent is a token's hash, whose last bit says if it is a word
	// that was learned, and then its sum.
	recent []uint64
	pairs  []uint32
	lanes  []uint64
	sum    []float32

	words, learned uint64 // in the text
}

const (
	// recentBits makes room for the tokens of most of a language's running text.
	recentBits = 14
	// More bytes than this could overflow a lane.
	laneRows = 257
)

// Scorer returns a function, for one goroutine at a time, that gives a text's
// logits and reports whether any of its words was learned, and at least half.
func (m *Model) Scorer() func(logits []float32, text string) (some, most bool) {
	q := m.quads()
	s := &scorer{Model: m, buckets: uint64(m.Buckets), quads: q, lanes: make([]uint64, q), sum: make([]float32, 4*q)}
	return s.score
}

func (s *scorer) score(logits []float32, text string) (some, most bool) {
	if s.recent == nil { // A core that is never used costs nothing.
		s.recent = make([]uint64, (1+s.quads)<<recentBits)
	}
	s.split(text)
	clear(s.sum)
	rows := 0
	s.words, s.learned = 0, 0
	for rest, previous := s.tokens, (token{}); len(rest) > 0; {
		n, size := 0, 0
		for s.pairs = s.pairs[:0]; n < len(rest) && size+rest[n].size()+2 <= laneRows; n++ {
			s.pairs, previous, size = append(s.pairs, s.pair(previous, rest[n])), rest[n], size+rest[n].size()+2
		}
		s.add(rest[:n], size)
		rest, rows = rest[n:], rows+size
	}
	s.apply(logits, s.sum, s.scale*unit(rows))
	return s.learned > 0, 2*s.learned >= s.words
}

// add adds the rows within tokens, and those of their pairs, to the sum.
func (s *scorer) add(tokens []token, rows int) {
	recent, lanes, width := s.recent, s.lanes, 1+s.quads
	for q := range lanes {
		lanes[q] = 2 * addRows(s.table[q:], s.quads, s.pairs)
	}
	for _, t := range tokens {
		entry := recent[int(t.hash>>(64-recentBits))*width:][:width]
		word := s.isWord(t)
		if entry[0]|1 != t.hash|1 {
			entry[0], s.rows = t.hash&^1, s.within(s.rows[:0], t)
			if place, set := s.mask(t); word && *place&set == set {
				entry[0]++
			}
			for q := range lanes {
				entry[1+q] = addRows(s.table[q:], s.quads, s.rows)
			}
		}
		if s.learned += entry[0] & 1; word {
			s.words++
		}
		for q := range lanes {
			lanes[q] += entry[1+q]
		}
	}
	for q, four := range lanes {
		for i, shift := range [4]int{0, 32, 16, 48} {
			s.sum[4*q+i] += float32(int(four>>shift&0xffff) - 128*rows)
		}
	}
}

// addRows adds up four bytes of each row at once: the first, third, second and
// fourth, in lanes of 16 bits.
func addRows(table []uint32, stride int, rows []uint32) (lanes uint64) {
	for _, row := range rows {
		quad := uint64(table[int(row)*stride])
		lanes += (quad | quad<<24) & 0x00ff00ff00ff00ff
	}
	return lanes
}
