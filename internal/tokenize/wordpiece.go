package tokenize

import "unicode/utf8"

// wordPiece takes the longest piece that fits, again and again.
type wordPiece struct {
	vocab     trie
	continued node // where the prefix "##" leads
	maxChars  int
	unknown   int32
}

func (m *wordPiece) appendWord(ids []int32, word string, _ *scratch) []int32 {
	if len(word) > m.maxChars && utf8.RuneCountInString(word) > m.maxChars {
		return append(ids, m.unknown)
	}
	start := len(ids)
	for from := m.vocab[0]; word != ""; from = m.continued {
		id, n := m.vocab.longest(from, word)
		if n == 0 {
			return append(ids[:start], m.unknown)
		}
		ids, word = append(ids, id), word[n:]
	}
	return ids
}
