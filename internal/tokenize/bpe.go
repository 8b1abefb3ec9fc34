package tokenize

import "math/bits"

// bpe is byte-level byte-pair encoding: it starts from a word's bytes and
// joins the neighbours of lowest rank until none are left.
type bpe struct {
	words   trie    // the words that end as one token, which most do
	byteIDs []int32 // -1 for a byte to drop
	merges  mergeTable
}

type merge struct {
	left, right int32
	rank        uint32 // from 1; 0 means that the pair does not merge
	id          int32
}

// A mergeTable is a hash table with linear probing. Its length is a power of
// two, and it is never full.
type mergeTable []merge

func newMergeTable(merges int) mergeTable {
	return make(mergeTable, 2<<bits.Len(uint(merges)))
}

// slot returns the pair's merge, or the empty slot where it belongs.
func (t mergeTable) slot(left, right int32) *merge {
	const goldenRatio = 0x9E3779B97F4A7C15
	for i := uint((uint64(left)<<24 ^ uint64(right)) * goldenRatio >> 36); ; i++ {
		if m := &t[i&uint(len(t)-1)]; m.rank == 0 || m.left == left && m.right == right {
			return m
		}
	}
}

// A symbol is a token in a linked list, with its merge with the next one.
type symbol struct {
	id, prev, next int32
	start, end     int32 // its bytes, for the models that need them
	rank           uint32
	merged         int32
}

func (m *bpe) appendWord(ids []int32, word string, sc *scratch) []int32 {
	if id := m.words.get(word); id >= 0 {
		return append(ids, id)
	}
	return m.appendMerged(ids, word, sc)
}

func (m *bpe) appendMerged(ids []int32, word string, sc *scratch) []int32 {
	sc.symbols = sc.symbols[:0]
	for i := range len(word) {
		if id := m.byteIDs[word[i]]; id >= 0 {
			sc.symbols = append(sc.symbols, symbol{id: id})
		}
	}
	for _, s := range sc.mergeSymbols(m.merges.find) {
		ids = append(ids, s.id)
	}
	return ids
}

func (t mergeTable) find(left, right *symbol) (rank uint32, id int32) {
	m := t.slot(left.id, right.id)
	return m.rank, m.id
}

// mergeSymbols joins the neighbours of lowest rank, the leftmost first, until
// none are left, and returns what remains. find gives a pair's rank, which is
// 0 if it does not merge, and the id that it merges into.
func (sc *scratch) mergeSymbols(find func(left, right *symbol) (rank uint32, id int32)) []symbol {
	symbols, queue := sc.symbols, sc.queue[:0]
	end := int32(len(symbols))
	pair := func(at int32) {
		s := &symbols[at]
		if s.rank = 0; s.next == end {
			return
		}
		if s.rank, s.merged = find(s, &symbols[s.next]); s.rank != 0 {
			queue = queue.push(uint64(s.rank)<<32 | uint64(at))
		}
	}
	for at := range end {
		symbols[at].prev, symbols[at].next = at-1, at+1
		pair(at)
	}
	for len(queue) > 0 {
		rank, at := uint32(queue[0]>>32), int32(queue[0])
		queue = queue.pop()
		s := &symbols[at]
		if s.rank != rank {
			continue // one of the two has merged with another since
		}
		right := &symbols[s.next]
		s.id, s.end, s.next, right.rank = s.merged, right.end, right.next, 0
		if s.next != end {
			symbols[s.next].prev = at
		}
		if pair(at); s.prev >= 0 {
			pair(s.prev)
		}
	}
	sc.queue = queue
	n := 0
	for at := int32(0); at != end; at = symbols[at].next {
		symbols[n] = symbols[at]
		n++
	}
	return symbols[:n]
}

// A minHeap has its least item first. Package heap would allocate on each push.
type minHeap []uint64

func (h minHeap) push(x uint64) minHeap {
	i := len(h)
	for h = append(h, x); i > 0 && x < h[(i-1)/2]; i = (i - 1) / 2 {
		h[i] = h[(i-1)/2]
	}
	h[i] = x
	return h
}

func (h minHeap) pop() minHeap {
	last := len(h) - 1
	x, i := h[last], 0
	for child := 1; child < last; child = 2*i + 1 {
		if h[child+1] < h[child] {
			child++
		}
		if x <= h[child] {
			break
		}
		h[i], i = h[child], child
	}
	h[i] = x
	return h[:last]
}
