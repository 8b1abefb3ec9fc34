package vectors

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/wordvec"
)

const (
	fastTextMagic   = 793712314
	fastTextVersion = 12
	// longestGram bounds the work for each character of a word. fastText's default is 6.
	longestGram = 256
)

// The numbers by which a file names its loss and its model.
const (
	negativeSampling, lastLoss           = 2, 4
	cbowModel, skipgramModel, supervised = 1, 2, 3
)

// fastTextArgs are a model's settings, as its file holds them.
type fastTextArgs struct {
	Dim, Window, Epochs, MinCount, Negatives, WordGrams, Loss, Model int32
	Buckets, MinN, MaxN, UpdateRate                                  int32
	Sample                                                           float64
}

// fastText is what a model has beyond words and their rows. The rows of its
// buckets follow those of the words.
type fastText struct {
	args   fastTextArgs
	words  int // in the file, of which the space may know only the first
	counts []int64
	tokens int64
	// kept gives a pruned model's remaining buckets their places. It is nil if
	// the model is whole.
	kept   map[int32]int32
	output rows // nil if it is not one row for each word
}

func (a *fastTextArgs) grams() wordvec.Grams {
	return wordvec.Grams{Min: int(a.MinN), Max: int(a.MaxN), Buckets: int(a.Buckets)}
}

// addGrams adds the rows of a word's n-grams to dst, and returns their number.
func (s *Space) addGrams(dst []float32, word string) (n int) {
	f := s.fastText
	var room [64]int32
	for _, bucket := range f.args.grams().Append(room[:0], word) {
		place, ok := bucket, true
		if f.kept != nil {
			place, ok = f.kept[bucket]
		}
		if ok {
			s.rows.add(dst, f.words+int(place))
			n++
		}
	}
	return n
}

// A cursor reads through a binary file. After its first failure it yields zeros.
type cursor struct {
	rest []byte
	err  error
}

func (c *cursor) read(values ...any) {
	for _, v := range values {
		if n, err := binary.Decode(c.rest, binary.LittleEndian, v); err != nil || c.err != nil {
			c.err = cmp.Or(c.err, errCutOff)
		} else {
			c.rest = c.rest[n:]
		}
	}
}

// take returns n things of the given positive size, or nil if they are not there.
func (c *cursor) take(n, size int64, what string) (data []byte) {
	if c.err == nil && (n < 0 || n > int64(len(c.rest))/size) {
		c.err = fmt.Errorf("the header promises %d %s, more than the remaining %d bytes can hold; is the file cut off?", n, what, len(c.rest))
	}
	if c.err == nil {
		data, c.rest = c.rest[:n*size], c.rest[n*size:]
	}
	return data
}

// require fails unless the file is as it should be.
func (c *cursor) require(ok bool, format string, args ...any) {
	if c.err == nil && !ok {
		c.err = fmt.Errorf("damaged fastText model: "+format, args...)
	}
}

func hasMagic(data []byte) bool {
	return len(data) >= 4 && binary.LittleEndian.Uint32(data) == fastTextMagic
}

// isFastText also knows the files from before 2017, which begin with their settings.
func isFastText(head []byte) bool {
	var args fastTextArgs
	(&cursor{rest: head}).read(&args)
	return hasMagic(head) || args.Loss >= 1 && args.Loss <= lastLoss && args.Model >= 1 && args.Model <= supervised
}

func readFastText(data []byte, limit int) (*Space, error) {
	c, f, modern := &cursor{rest: data}, new(fastText), hasMagic(data)
	var magic, version, entries, words, labels int32
	if modern {
		if c.read(&magic, &version); version > fastTextVersion {
			return nil, fmt.Errorf("this fastText model is of version %d, and the newest known is %d", version, fastTextVersion)
		}
	}
	a, pruned := &f.args, int64(-1)
	if c.read(a, &entries, &words, &labels, &f.tokens); modern {
		c.read(&pruned)
	}
	if a.Model == supervised && version < fastTextVersion {
		a.MaxN = 0
	}
	c.require(a.Dim >= 1 && a.Dim <= mostDims, "%d dimensions", a.Dim)
	c.require(a.Buckets >= 0 && a.MaxN <= longestGram, "n-grams of up to %d characters in %d buckets", a.MaxN, a.Buckets)
	c.require(words >= 1 && labels >= 0 && entries-words == labels, "%d entries for %d words and %d labels", entries, words, labels)
	const afterWord = 10 // a NUL, the count and the type
	ahead := *c
	if ahead.take(int64(entries), afterWord, "words"); ahead.err != nil {
		return nil, ahead.err
	}
	f.words = int(words)
	var vocabulary []string
	for i := range int(entries) {
		end := bytes.IndexByte(c.rest, 0)
		if end < 0 || len(c.rest) < end+afterWord {
			return nil, errCutOff
		}
		if c.rest[end+afterWord-1] != 0 && i < f.words {
			return nil, fmt.Errorf("damaged fastText model: entry %d of its %d words is not a word", i+1, words)
		}
		if i < first(limit, f.words) {
			vocabulary, f.counts = append(vocabulary, string(c.rest[:end])), append(f.counts, int64(binary.LittleEndian.Uint64(c.rest[end+1:])))
		}
		c.rest = c.rest[end+afterWord:]
	}
	buckets := int64(a.Buckets)
	if pruned >= 0 {
		f.kept, buckets = map[int32]int32{}, pruned
		for pair := range slices.Chunk(kernel.Cast[int32](c.take(pruned, 8, "buckets")), 2) {
			c.require(pair[1] >= 0 && int64(pair[1]) < pruned, "bucket %d has no row", pair[0])
			f.kept[pair[0]] = pair[1]
		}
	}

	var quantized, outputQuantized bool
	if modern {
		c.read(&quantized)
	}
	input := c.matrix(quantized, int64(words)+buckets, int(a.Dim))
	if modern {
		c.read(&outputQuantized)
	}
	if a.Model == supervised {
		c.matrix(quantized && outputQuantized, int64(labels), int(a.Dim))
	} else {
		f.output = c.matrix(quantized && outputQuantized, int64(words), int(a.Dim))
	}
	if c.err != nil {
		return nil, c.err
	}
	s := newSpace(vocabulary, int(a.Dim), input)
	s.fastText = f
	return s, nil
}

// matrix reads a matrix that must have the given shape.
func (c *cursor) matrix(quantized bool, height int64, dim int) rows {
	var hasNorms bool
	if quantized {
		c.read(&hasNorms)
	}
	var shape [2]int64
	c.read(&shape)
	c.require(shape == [2]int64{height, int64(dim)}, "a matrix is %d by %d where the header promises %d by %d", shape[0], shape[1], height, dim)
	if quantized {
		return c.quantized(height, dim, hasNorms)
	}
	return denseOf(kernel.Cast[float32](c.take(height, 4*int64(dim), "rows")), dim)
}

// writeFastText writes an unsupervised model. A space that has no n-grams
// becomes one with no buckets.
func (s *Space) writeFastText(ctx context.Context, w io.Writer) error {
	if err := s.checkWords("\x00"); err != nil {
		return err
	}
	f := fastText{words: s.Len(), counts: slices.Repeat([]int64{1}, s.Len()), tokens: int64(s.Len())}
	f.args = fastTextArgs{Dim: int32(s.dim), Window: 1, Epochs: 1, MinCount: 1, Negatives: 1, WordGrams: 1, UpdateRate: 100, Sample: 1}
	if s.fastText != nil {
		f = *s.fastText
	}
	if f.kept != nil {
		return errors.New("a pruned fastText model can be written only as .vec or .w2v.bin")
	}
	if f.output == nil {
		f.args.Loss, f.args.Model, f.output = negativeSampling, skipgramModel, dense(func(int) []float32 { return nil })
	}
	if s.Len()+int(f.args.Buckets) > math.MaxInt32 {
		return errors.New("too many words and buckets for a fastText model")
	}

	out := bufio.NewWriterSize(w, 1<<20)
	put := func(values ...any) {
		for _, v := range values {
			_ = binary.Write(out, binary.LittleEndian, v) // an error comes again from Flush
		}
	}
	n, height := s.Len(), s.Len()+int(f.args.Buckets)
	put([]int32{fastTextMagic, fastTextVersion}, f.args, []int32{int32(n), int32(n), 0}, f.tokens, int64(-1))
	for i, word := range s.words {
		put([]byte(word), false, f.counts[i], false)
	}
	put(false, int64(height), int64(s.dim))
	err := writeRows(ctx, out, height, s.dim, func(dst []float32, i int) {
		if i >= n {
			i += f.words - n
		}
		s.rows.add(dst, i)
	})
	put(false, int64(n), int64(s.dim))
	return cmp.Or(err, writeRows(ctx, out, n, s.dim, f.output.add), out.Flush())
}
