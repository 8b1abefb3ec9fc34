package tokenize

import (
	"errors"
	"fmt"
	"slices"
)

func (c *compiler) setModel(s *modelSpec) error {
	// Early files leave the type to be told from the fields.
	switch c.Model = s.Type; {
	case s.Type != "":
	case s.Merges != nil:
		c.Model = "BPE"
	case s.Vocab.scores != nil:
		c.Model = "Unigram"
	case s.MaxChars != nil:
		c.Model = "WordPiece"
	}
	set := map[string]func(*modelSpec) error{
		"WordPiece": c.setWordPiece, "Unigram": c.setUnigram, "BPE": c.setBPE,
	}[c.Model]
	switch n := len(s.Vocab.entries); {
	case n == 0 || n >= maxValue:
		return fmt.Errorf("the vocabulary has %d pieces", n)
	case set == nil:
		return unsupported("the model %q", c.Model)
	case (c.Model == "Unigram") != (s.Vocab.scores != nil):
		return errVocabulary
	case c.Model == "BPE" && !c.Split.ByteLevel:
		return unsupported("the model BPE without the pre-tokenizer ByteLevel")
	case c.Model != "BPE" && c.Split.ByteLevel:
		return unsupported("the model %s with the pre-tokenizer ByteLevel", c.Model)
	case s.ByteFallback:
		return unsupported("the option byte_fallback")
	}

	var distinct int
	c.vocab, distinct = newTrie(s.Vocab.entries)
	c.nextID, c.Unknown = int32(max(distinct, len(s.Vocab.scores))), -1
	for _, e := range s.Vocab.entries {
		c.Size = max(c.Size, int(e.value)+1)
	}
	if s.UnknownToken != nil {
		c.Unknown = c.vocab.get(*s.UnknownToken)
	}
	return set(s)
}

func (c *compiler) setWordPiece(s *modelSpec) error {
	if c.Unknown < 0 {
		return fmt.Errorf("the vocabulary lacks the unknown token %q", valueOr(s.UnknownToken, ""))
	}
	c.Vocab, c.Continued, c.MaxChars = put(&c.block, c.vocab), s.Continued, valueOr(s.MaxChars, 100)
	return nil
}

func (c *compiler) setUnigram(s *modelSpec) error {
	scores := s.Vocab.scores
	if c.Unknown = valueOr(s.UnknownID, -1); c.Unknown < 0 || int(c.Unknown) >= len(scores) {
		return errors.New("the model Unigram has no valid unk_id")
	}
	c.Vocab, c.Scores, c.UnknownScore = put(&c.block, c.vocab), put(&c.block, scores), slices.Min(scores)-unknownPenalty
	return nil
}

func (c *compiler) setBPE(s *modelSpec) error {
	switch {
	case s.Dropout != 0:
		return unsupported("BPE with dropout")
	case s.Continued != "":
		return unsupported("BPE with continuing_subword_prefix")
	case s.EndOfWord != "":
		return unsupported("BPE with end_of_word_suffix")
	}
	m := bpe{byteIDs: make([]int32, 256), merges: newMergeTable(len(s.Merges))}
	alphabet := byteAlphabet()
	for r, b := range alphabet {
		if m.byteIDs[b] = c.vocab.get(string(r)); m.byteIDs[b] < 0 && s.UnknownToken != nil {
			if s.FuseUnknown || c.Unknown < 0 {
				return unsupported("BPE that lacks some bytes, with fuse_unk or without its unknown token,")
			}
			m.byteIDs[b] = c.Unknown
		}
	}
	for i, pair := range s.Merges {
		left, right, id := c.vocab.get(pair[0]), c.vocab.get(pair[1]), c.vocab.get(pair[0]+pair[1])
		if min(left, right, id) < 0 {
			return fmt.Errorf("the merge of %.40q and %.40q is not in the vocabulary", pair[0], pair[1])
		}
		*m.merges.slot(left, right) = merge{left, right, uint32(i + 1), id}
	}

	var words []entry
	var ids []int32
	var sc scratch
	for _, e := range s.Vocab.entries {
		word, ok := spell(e.key, alphabet)
		if !ok {
			continue
		}
		if s.IgnoreMerges {
			words = append(words, entry{word, e.value})
		} else if ids = m.appendMerged(ids[:0], word, &sc); len(ids) == 1 {
			words = append(words, entry{word, ids[0]})
		}
	}
	m.words, _ = newTrie(words)
	c.Vocab, c.ByteIDs, c.Merges = put(&c.block, m.words), put(&c.block, m.byteIDs), put(&c.block, m.merges)
	return nil
}

// byteAlphabet maps the characters of a byte-level vocabulary to their bytes.
// The visible ones of Latin-1 stand for themselves, and the rest follow U+00FF.
func byteAlphabet() map[rune]byte {
	alphabet, next := map[rune]byte{}, rune(256)
	for b := range rune(256) {
		if '!' <= b && b <= '~' || b >= '¡' && b != '\u00ad' {
			alphabet[b] = byte(b)
		} else {
			alphabet[next] = byte(b)
			next++
		}
	}
	return alphabet
}

// spell returns the bytes that a piece stands for, if it is in the alphabet.
func spell(piece string, alphabet map[rune]byte) (string, bool) {
	word := make([]byte, 0, len(piece))
	for _, r := range piece {
		b, ok := alphabet[r]
		if !ok {
			return "", false
		}
		word = append(word, b)
	}
	return asString(word), true
}
