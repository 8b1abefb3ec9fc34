package vectors

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/sentiglot/sentiglot/internal/kernel"
)

// word2vec's binary format is the header of its text, and then each word, a
// space, the word's float32 values and, from most writers, a newline.

// isWord2Vec tells that format from text, by what follows the first word.
func isWord2Vec(head []byte) bool {
	line, body, _ := bytes.Cut(head, []byte("\n"))
	_, dim, ok := parseHeader(line)
	if !ok || dim < 1 || dim > mostDims {
		return false
	}
	line, _, _ = bytes.Cut(body, []byte("\n"))
	if _, _, err := parseLine(nil, line, dim); err == nil {
		return false
	}
	_, values, _ := bytes.Cut(body, []byte(" "))
	// A few rows, since a short one may look like text by chance.
	values = values[:min(len(values), max(4*dim, 64))]
	return bytes.ContainsFunc(values, func(r rune) bool { return r < '\t' || r > '\r' && r < ' ' }) ||
		len(values)-len(bytes.ToValidUTF8(values, nil)) >= min(utf8.UTFMax, len(values)/4+1)
}

func readWord2Vec(data []byte, limit int) (*Space, error) {
	line, rest, _ := bytes.Cut(data, []byte("\n"))
	count, dim, _ := parseHeader(line)
	if err := checkHeader(count, dim); err != nil {
		return nil, err
	}
	if count > len(rest)/(4*dim+1) {
		return nil, fmt.Errorf("the header promises %d words of %d dimensions, more than the file's %d bytes can hold; is it cut off?", count, dim, len(data))
	}
	disagrees := fmt.Errorf("the header promises %d words of %d dimensions, and the rest of the file disagrees", count, dim)
	var words []string
	var starts []int
	// The words past the limit are stepped over too: only the end shows that the header is right.
	for i := range count {
		word, values, _ := bytes.Cut(rest, []byte(" "))
		if len(values) < 4*dim {
			return nil, fmt.Errorf("%w: it ends at word %d; is it cut off?", disagrees, i+1)
		}
		if word = bytes.TrimPrefix(word, []byte("\n")); bytes.IndexByte(word, '\n') >= 0 {
			return nil, fmt.Errorf("%w at word %d", disagrees, i+1)
		}
		if i < first(limit, count) {
			words, starts = append(words, string(word)), append(starts, len(data)-len(values))
		}
		rest = values[4*dim:]
	}
	if len(bytes.TrimLeft(rest, "\r\n")) > 0 {
		return nil, fmt.Errorf("%w: %d bytes are left over", disagrees, len(rest))
	}
	return newSpace(words, dim, dense(func(i int) []float32 { return kernel.Cast[float32](data[starts[i]:][:4*dim]) })), nil
}

func (s *Space) writeWord2Vec(ctx context.Context, w io.Writer) error {
	if err := s.checkWords(" \n"); err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, 1<<20)
	fmt.Fprint(out, s.Len(), s.dim)
	err := writeRows(ctx, out, s.Len(), s.dim, func(dst []float32, i int) {
		fmt.Fprint(out, "\n", s.words[i], " ")
		s.known(dst, i)
	})
	fmt.Fprintln(out)
	return cmp.Or(err, out.Flush())
}
