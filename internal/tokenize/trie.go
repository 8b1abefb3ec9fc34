package tokenize

import (
	"cmp"
	"math/bits"
	"slices"
)

// A trie maps strings to values below maxValue. It is a double array: the child
// of node n by byte c is at n.base^c if that slot is labelled c. No two nodes
// share a base, so the label is proof enough. The root is at 0.
type trie []node

type node struct {
	base uint32 // 0 for a leaf
	tag  uint32 // (value+1)<<9 | occupied | label
}

const (
	occupied = 1 << 8
	maxValue = 1<<23 - 1
)

// value returns the value of the string that leads to n, or -1.
func (n node) value() int32 { return int32(n.tag>>9) - 1 }

func (t trie) child(n node, c byte) (node, bool) {
	i := uint(n.base ^ uint32(c))
	if i >= uint(len(t)) {
		return node{}, false
	}
	return t[i], t[i].tag&(occupied|0xff) == occupied|uint32(c)
}

// walk returns the node that s leads to, or else a leaf with no value.
func (t trie) walk(s string) node {
	n := t[0]
	for i := range len(s) {
		var ok bool
		if n, ok = t.child(n, s[i]); !ok {
			return node{}
		}
	}
	return n
}

// get returns the value of s, or -1.
func (t trie) get(s string) int32 { return t.walk(s).value() }

// longest returns the value and length of the longest prefix of s that leads
// from n to a value. The length is 0 if there is none.
func (t trie) longest(n node, s string) (value int32, length int) {
	for i := range len(s) {
		var ok bool
		if n, ok = t.child(n, s[i]); !ok {
			break
		}
		if v := n.value(); v >= 0 {
			value, length = v, i+1
		}
	}
	return value, length
}

type entry struct {
	key   string
	value int32
}

// newTrie returns the trie of entries, and how many distinct keys it has. Of
// equal keys the last wins.
func newTrie(entries []entry) (t trie, keys int) {
	type job struct {
		at    uint32
		depth int
		group []sortKey // the entries below the node
	}
	all := make([]sortKey, len(entries))
	size := 0
	for i, e := range entries {
		all[i] = sortKey(i)
		size += len(e.key)
	}
	// Vocabularies need about a node for each three bytes.
	slots := slotTable{nodes: make(trie, 0, size/2)}
	slots.grow()
	slots.blocks[0].usedSlots.add(0)
	slots.blocks[0].usedBases.add(0)

	spare := make([]sortKey, len(all))
	var labels []byte
	for jobs := []job{{group: all}}; len(jobs) > 0; {
		j := jobs[len(jobs)-1]
		jobs = jobs[:len(jobs)-1]
		for i, k := range j.group {
			j.group[i] = newSortKey(k.index(), entries[k.index()].key, j.depth)
		}
		sortGroup(j.group, spare)

		if ends := countFirst(j.group, endOfKey); ends > 0 {
			slots.nodes[j.at].tag |= uint32(entries[j.group[ends-1].index()].value+1) << 9
			j.group = j.group[ends:]
			keys++
		}
		first := len(jobs)
		for labels = labels[:0]; len(j.group) > 0; {
			next := j.group[0].next()
			n := countFirst(j.group, next)
			labels = append(labels, byte(next-1))
			jobs = append(jobs, job{depth: j.depth + 1, group: j.group[:n]})
			j.group = j.group[n:]
		}
		if len(labels) > 0 {
			base := slots.place(labels)
			slots.nodes[j.at].base = base
			for i, c := range labels {
				jobs[first+i].at = base ^ uint32(c)
			}
		}
	}
	return slots.nodes, keys
}

// A sortKey is an entry's index under its next byte plus one, or endOfKey.
type sortKey uint32

const endOfKey = 0

func newSortKey(index int, key string, depth int) sortKey {
	if depth == len(key) {
		return sortKey(index)
	}
	return (sortKey(key[depth])+1)<<23 | sortKey(index)
}

func (k sortKey) index() int { return int(k & maxValue) }
func (k sortKey) next() int  { return int(k >> 23) }

func countFirst(group []sortKey, next int) int {
	n := 0
	for n < len(group) && group[n].next() == next {
		n++
	}
	return n
}

// sortGroup sorts keys whose indexes are in order already.
func sortGroup(group, spare []sortKey) {
	if len(group) < 48 {
		slices.SortFunc(group, cmp.Compare)
		return
	}
	var starts [258]int32
	for _, k := range group {
		starts[k.next()+1]++
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	for _, k := range group {
		spare[starts[k.next()]] = k
		starts[k.next()]++
	}
	copy(group, spare)
}

// A slotTable finds room for nodes. The children of one node lie in one block
// of 256 slots.
type slotTable struct {
	nodes  trie
	blocks []slotBlock
}

type slotBlock struct{ usedSlots, usedBases byteSet }

type byteSet [4]uint64

func (s *byteSet) add(c byte)      { s[c>>6] |= 1 << (c & 63) }
func (s *byteSet) has(c byte) bool { return s[c>>6]&(1<<(c&63)) != 0 }

func (s *slotTable) grow() {
	s.nodes = append(s.nodes, make(trie, 256)...)
	s.blocks = append(s.blocks, slotBlock{})
}

// place occupies a slot for each label, and returns their base. It tries only
// the last few blocks, which bounds its time and keeps a word's nodes close.
func (s *slotTable) place(labels []byte) uint32 {
	for i := max(0, len(s.blocks)-4); ; i++ {
		if i == len(s.blocks) {
			s.grow()
		}
		if low, ok := s.blocks[i].take(labels); ok {
			base := uint32(i)<<8 | uint32(low)
			for _, c := range labels {
				s.nodes[base^uint32(c)].tag = occupied | uint32(c)
			}
			return base
		}
	}
}

func (b *slotBlock) take(labels []byte) (base byte, ok bool) {
	for word, used := range b.usedSlots {
		for free := ^used; free != 0; free &= free - 1 {
			base := byte(word<<6|bits.TrailingZeros64(free)) ^ labels[0]
			taken := func(c byte) bool { return b.usedSlots.has(base ^ c) }
			if b.usedBases.has(base) || slices.ContainsFunc(labels[1:], taken) {
				continue
			}
			b.usedBases.add(base)
			for _, c := range labels {
				b.usedSlots.add(base ^ c)
			}
			return base, true
		}
	}
	return 0, false
}
