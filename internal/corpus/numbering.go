package corpus

import "math/bits"

// A numbering gives hashes the numbers 1, 2, 3 in the order that they come, and
// 0 to 0. They need no hashing again, which makes it twice as fast as a map.
type numbering struct {
	slots []slot // a power of two, at most half full
	count int
}

// A slot keeps its hash in halves, so as to take 12 bytes and not 16.
type slot struct {
	low, high uint32
	number    int32
}

func (n *numbering) number(hash uint64) int32 {
	if hash == 0 {
		return 0
	}
	n.reserve(n.count + 1)
	s := n.find(uint32(hash), uint32(hash>>32))
	if s.number == 0 {
		n.count++
		*s = slot{uint32(hash), uint32(hash >> 32), int32(n.count)}
	}
	return s.number
}

func (n *numbering) find(low, high uint32) *slot {
	for at := low; ; at++ {
		if s := &n.slots[int(at)&(len(n.slots)-1)]; s.number == 0 || s.low == low && s.high == high {
			return s
		}
	}
}

func (n *numbering) reserve(count int) {
	if 2*count <= len(n.slots) {
		return
	}
	old := n.slots
	n.slots = make([]slot, 2<<bits.Len(uint(count)))
	for _, s := range old {
		if s.number != 0 {
			*n.find(s.low, s.high) = s
		}
	}
}

// Repeats counts the rows whose text is that of an earlier one.
func (c *Corpus) Repeats() int {
	if c.Texts == nil {
		return 0
	}
	var texts numbering
	texts.reserve(c.Len())
	for _, hash := range c.Text {
		texts.number(hash)
	}
	return c.Len() - texts.count
}
