// Package tokenize turns text into the token ids that Hugging Face tokenizers
// gives for the same files.
//
// Compile parses a checkpoint's files once, into a block that can be kept on
// disk. Load makes a Tokenizer that works straight from that block. A text goes
// through the reference's stages in the reference's order: added tokens
// (added.go), the normaliser (normalize.go), the pre-tokeniser (split.go) and
// the model (wordpiece.go, unigram.go, bpe.go).
//
// SentencePiece (sentencepiece.go) follows the library of that name instead.
package tokenize

import (
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/sentiglot/sentiglot/internal/prepare"
)

// A Tokenizer is safe for concurrent use.
type Tokenizer struct {
	raw, normalized addedSet
	steps           []step
	split           splitter
	model           model

	prefix, suffix []int32
	size           int
	unknown        int32
}

type model interface {
	// appendWord appends the ids of a word, which is not empty.
	appendWord(ids []int32, word string, sc *scratch) []int32
}

// scratch is the working memory of one call.
type scratch struct {
	valid      []byte
	normalized [2][]byte
	chars      []classed
	part       []byte
	paths      []path
	found      []path
	symbols    []symbol
	queue      minHeap
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// maxPooledText keeps one huge text from pinning its working memory.
const maxPooledText = 1 << 20

func (sc *scratch) release(text string) {
	if len(text) <= maxPooledText {
		scratches.Put(sc)
	}
}

// Load returns the tokenizer in a block from Compile. The block must be aligned
// to 8 bytes and stay unchanged while the tokenizer is in use. Load checks the
// block's structure but does not read the large tables, so it cannot notice
// damage inside them.
func Load(block []byte) (*Tokenizer, error) {
	h, err := readHeader(block)
	if err != nil {
		return nil, err
	}
	fillBasicPlane()
	r := &blockReader{block: block}
	added := func(a addedHeader) addedSet {
		return newAddedSet(view[node](r, a.Index, 1), view[addedToken](r, a.Tokens, 0))
	}
	t := &Tokenizer{
		raw: added(h.Raw), normalized: added(h.Normalized), steps: h.Steps, split: h.Split,
		prefix: h.Prefix, suffix: h.Suffix, size: h.Size, unknown: h.Unknown,
	}
	for i, st := range t.steps {
		if st.Op == opPattern {
			t.steps[i].pattern = prepare.Pattern(st.Old)
			r.damaged = r.damaged || t.steps[i].pattern == nil
		}
		if st.Op == opCharMap {
			t.steps[i].charMap = newCharMap(view[dartsUnit](r, st.Units, 1), asString(view[byte](r, st.Replacements, 0)))
		}
	}
	switch vocab := trie(view[node](r, h.Vocab, 1)); h.Model {
	case "WordPiece":
		t.model = &wordPiece{vocab, vocab.walk(h.Continued), h.MaxChars, h.Unknown}
	case "Unigram":
		t.model = &unigram{vocab, view[float64](r, h.Scores, 1), h.Unknown, h.UnknownScore}
	case "BPE":
		t.model = &bpe{vocab, view[int32](r, h.ByteIDs, 256), view[merge](r, h.Merges, 1)}
	}
	if r.damaged || t.model == nil {
		return nil, errBlock
	}
	return t, nil
}

// Append appends the ids of text, without those of Frame. It never truncates or
// pads. Each byte that is not valid UTF-8 reads as U+FFFD.
func (t *Tokenizer) Append(ids []int32, text string) []int32 {
	sc := scratches.Get().(*scratch)
	if !utf8.ValidString(text) {
		sc.valid = sc.valid[:0]
		for _, r := range text {
			sc.valid = utf8.AppendRune(sc.valid, r)
		}
		text = asString(sc.valid)
	}
	ids = t.raw.append(ids, text, func(ids []int32, s string) []int32 {
		return t.normalized.append(ids, normalize(t.steps, s, sc), func(ids []int32, s string) []int32 {
			return t.appendWords(ids, s, sc)
		})
	})
	sc.release(text)
	return ids
}

// Frame returns the ids that go before and after those of one text. The caller
// must not change them.
func (t *Tokenizer) Frame() (prefix, suffix []int32) {
	return slices.Clip(t.prefix), slices.Clip(t.suffix)
}

// Size returns the highest id plus one.
func (t *Tokenizer) Size() int { return t.size }

// Unknown returns the id that the model gives to what it cannot spell, or -1 if
// it has none.
func (t *Tokenizer) Unknown() int32 { return t.unknown }
