package wordvec

import "unicode/utf8"

// Grams says which character n-grams of a word count, and into how many
// buckets they are hashed. With no buckets there are none.
type Grams struct{ Min, Max, Buckets int }

// Append appends the bucket of each n-gram of "<word>", as fastText finds them.
func (g Grams) Append(buckets []int32, word string) []int32 {
	if g.Buckets == 0 || word == endOfLine {
		return buckets
	}
	var room [64]byte
	text := append(append(append(room[:0], '<'), word...), '>')
	for start := range text {
		if !utf8.RuneStart(text[start]) {
			continue
		}
		hash := uint32(2166136261)
		for end, n := start, 1; end < len(text) && n <= g.Max; n++ {
			for first := true; end < len(text) && (first || !utf8.RuneStart(text[end])); first, end = false, end+1 {
				hash = (hash ^ uint32(int8(text[end]))) * 16777619 // FNV-1a, but of signed bytes
			}
			if n >= g.Min && (n > 1 || start > 0 && end < len(text)) {
				buckets = append(buckets, int32(hash%uint32(g.Buckets)))
			}
		}
	}
	return buckets
}
