package wordvec

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"iter"
	"slices"
	"strings"
)

// endOfLine is the word that fastText sees at the end of each text.
const endOfLine = "</s>"

// blockTokens is about the size of a thread's job, and of what is shuffled.
const blockTokens = 1 << 13

// mostWords bounds the distinct words in memory, as it does in fastText.
var mostWords = 22_500_000

// Words yields what lies between the ASCII spaces and NULs of a text.
func Words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start := 0
		for i := range len(text) {
			if c := text[i]; c <= ' ' && (c == ' ' || c == 0 || c-'\t' <= '\r'-'\t') {
				if i > start && !yield(text[start:i]) {
					return
				}
				start = i + 1
			}
		}
		if start < len(text) {
			yield(text[start:])
		}
	}
}

// A Corpus is text that has been read once. Its words are counted in memory,
// and their numbers wait on disk, as varints; 0 is endOfLine.
type Corpus struct {
	dir     string
	spool   *spool
	blocks  []block
	entries []entry // by number
	Tokens  int     // with ends of lines
	// reusedUntil is where in the spool words were last forgotten.
	reusedUntil int64
}

type entry struct {
	word  string
	count int
	// since is where in the spool the number began to mean this word. Before
	// that it meant one that was forgotten for being rare.
	since int64
}

// Read reads a corpus, whose temporary files go in dir.
func Read(ctx context.Context, texts iter.Seq2[string, error], dir string) (*Corpus, error) {
	spool, err := newSpool(dir)
	if err != nil {
		return nil, err
	}
	r := reader{Corpus: &Corpus{dir: dir, spool: spool, entries: []entry{{word: endOfLine}}}, numbers: map[string]uint32{endOfLine: 0}}
	if err := r.read(ctx, texts); err != nil {
		r.Close()
		return nil, err
	}
	return r.Corpus, nil
}

// Close removes the temporary file.
func (c *Corpus) Close() { c.spool.close() }

type reader struct {
	*Corpus
	numbers map[string]uint32
	free    []uint32 // numbers of forgotten words
	data    []byte   // of the next block
	items   int
}

func (r *reader) read(ctx context.Context, texts iter.Seq2[string, error]) error {
	for text, err := range texts {
		if err != nil {
			return err
		}
		blank := true
		for word := range Words(text) {
			if strings.HasPrefix(word, "__label__") {
				continue
			}
			blank = false
			if r.add(r.number(word)); r.items == 2*blockTokens { // a book on one line
				if err := r.flush(); err != nil {
					return err
				}
			}
		}
		if !blank {
			r.add(0)
		}
		if r.items >= blockTokens {
			if err := cmp.Or(r.flush(), ctx.Err()); err != nil {
				return err
			}
		}
	}
	if r.Tokens+r.items == 0 {
		return errors.New("the corpus has no words")
	}
	return r.flush()
}

func (r *reader) number(word string) uint32 {
	n, ok := r.numbers[word]
	if ok {
		return n
	}
	e := entry{word: strings.Clone(word), since: r.spool.size.Load()}
	if last := len(r.free) - 1; last >= 0 {
		n, r.free = r.free[last], r.free[:last]
		r.entries[n] = e
	} else {
		n, r.entries = uint32(len(r.entries)), append(r.entries, e)
	}
	r.numbers[e.word] = n
	return n
}

func (r *reader) add(n uint32) {
	r.entries[n].count++
	r.data = binary.AppendUvarint(r.data, uint64(n))
	r.items++
}

func (r *reader) flush() error {
	if r.items == 0 {
		return nil
	}
	b, err := r.spool.write(r.data, r.items)
	r.blocks, r.Tokens = append(r.blocks, b), r.Tokens+r.items
	r.data, r.items = r.data[:0], 0
	if len(r.numbers) > mostWords {
		r.forget()
	}
	return err
}

// forget drops the rarest words, a quarter of all or more.
func (r *reader) forget() {
	r.reusedUntil = r.spool.size.Load()
	for count := 1; len(r.numbers) > mostWords/4*3; count++ {
		for n, e := range r.entries {
			if n > 0 && e.count == count {
				delete(r.numbers, e.word)
				r.entries[n], r.free = entry{}, append(r.free, uint32(n))
			}
		}
	}
}

// frequent returns the numbers of the words seen at least minCount times, which
// is positive, the commonest first.
func (c *Corpus) frequent(minCount int) (numbers []uint32) {
	for n, e := range c.entries {
		if e.count >= minCount {
			numbers = append(numbers, uint32(n))
		}
	}
	slices.SortFunc(numbers, func(a, b uint32) int {
		return cmp.Or(cmp.Compare(c.entries[b].count, c.entries[a].count), cmp.Compare(a, b))
	})
	return numbers
}

// lines yields the lines of a block as numbers, without forgotten words. A
// line includes its 0, if it ends in the block, and is valid until the next.
func (c *Corpus) lines(b block, data []byte) iter.Seq[[]uint32] {
	// Looking at entries costs a cache miss, and is needed only after forgetting.
	reused := c.reusedUntil > b.offset
	return func(yield func([]uint32) bool) {
		var line []uint32
		for len(data) > 0 {
			n, size := binary.Uvarint(data)
			if data = data[size:]; !reused || c.entries[n].since <= b.offset {
				line = append(line, uint32(n))
			}
			if n == 0 || len(data) == 0 {
				if !yield(line) {
					return
				}
				line = line[:0]
			}
		}
	}
}
