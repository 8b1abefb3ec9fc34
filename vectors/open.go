package vectors

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"

	"github.com/sentiglot/sentiglot/internal/atomicfile"
)

// Open reads a file of vectors, whose format it tells from the contents.
func Open(ctx context.Context, path string) (*Space, error) { return OpenFirst(ctx, path, 0) }

// OpenFirst is Open, but keeps only the first n words in the vocabulary, and
// reads no more of a file than those need. With n 0 it keeps all.
func OpenFirst(ctx context.Context, path string, n int) (*Space, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	buffered := bufio.NewReader(file)
	var r io.Reader = buffered
	if start, _ := buffered.Peek(2); string(start) == "\x1f\x8b" {
		if r, err = gzip.NewReader(r); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	s, err := readText(ctx, r, n)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	s.files = []string{path}
	return s, nil
}

// Save writes the space to a file, which appears whole or not at all.
func (s *Space) Save(ctx context.Context, path string) error {
	return atomicfile.Write(path, func(w io.Writer) error { return s.WriteText(ctx, w) })
}
