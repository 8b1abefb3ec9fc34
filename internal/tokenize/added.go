package tokenize

import (
	"strings"
	"unicode"
)

// An addedToken is found in the text before the model sees it, like "[MASK]".
type addedToken struct {
	id                  int32
	singleWord          bool // it counts only with no word character on either side
	trimLeft, trimRight bool // it swallows the white space on that side
	_                   byte // padding would leave the block's bytes undefined
}

// An addedSet finds added tokens, leftmost and then longest.
type addedSet struct {
	index  trie // into tokens
	tokens []addedToken
	starts byteSet
}

func newAddedSet(index trie, tokens []addedToken) addedSet {
	set := addedSet{index: index, tokens: tokens}
	for c := range 256 {
		if _, ok := index.child(index[0], byte(c)); ok {
			set.starts.add(byte(c))
		}
	}
	return set
}

// append appends the ids of the tokens in s, and leaves the text between them
// to the function between.
func (a *addedSet) append(ids []int32, s string, between func([]int32, string) []int32) []int32 {
	done := 0
	for i := 0; i < len(s) && len(a.tokens) > 0; {
		if !a.starts.has(s[i]) {
			i++
			continue
		}
		which, n := a.index.longest(a.index[0], s[i:])
		start := i
		if i += max(n, 1); n == 0 {
			continue
		}
		token := a.tokens[which]
		if token.singleWord {
			before, _ := lastProps(s[:start])
			if after, _ := firstProps(s[i:]); (before|after)&isWord != 0 {
				continue
			}
		}
		// A token can start inside white space that the last one swallowed.
		gap := s[min(done, start):start]
		if token.trimLeft {
			gap = strings.TrimRightFunc(gap, unicode.IsSpace)
		}
		ids = append(between(ids, gap), token.id)
		if token.trimRight {
			done = max(done, i)
			done += span(s[done:], isSpace, isSpace)
		} else {
			done = i
		}
	}
	return between(ids, s[done:])
}
