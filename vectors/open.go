package vectors

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"

	"github.com/edsrzf/mmap-go"
	"github.com/klauspost/compress/gzip"
)

// Open reads a file of vectors, whose format it tells from the contents:
// fastText's .bin, .ftz and .vec, word2vec's binary and text, or GloVe's text.
// The file may be gzipped, or be the first in a tar archive. Binary files are
// mapped, and must not change until the space is closed.
//
// BPEmb is two files in one folder, under their published names. Either opens both.
func Open(ctx context.Context, path string) (*Space, error) { return OpenFirst(ctx, path, 0) }

// OpenFirst is Open, but keeps only the first n words in the vocabulary, and
// reads no more of a text file than those need. With n 0 it keeps all.
func OpenFirst(ctx context.Context, path string, n int) (*Space, error) {
	path, err := vectorsOfModel(path)
	if err != nil {
		return nil, err
	}
	s, err := readFile(ctx, path, n)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == path {
		err = pathErr.Err
	} else if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errCutOff
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	s.files = []string{path}
	if err := s.findPieces(path); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

var (
	errCutOff = errors.New("the file is cut off; copy or download it again")
	errFormat = errors.New("not word vectors in a format of fastText, word2vec or GloVe")
)

// headSize is enough of a file to tell its format.
const headSize = 1 << 16

func readFile(ctx context.Context, path string, limit int) (*Space, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	r, packed, err := unpack(ctx, file)
	if err != nil {
		return nil, err
	}
	head, err := r.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	var parse func(data []byte, limit int) (*Space, error)
	switch {
	case isFastText(head):
		parse = readFastText
	case isWord2Vec(head):
		parse = readWord2Vec
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return nil, errors.New("this is a zip archive; unpack it and name one of its files")
	case bytes.HasPrefix(head, []byte("version https://git-lfs")):
		return nil, errors.New(`this is a Git LFS pointer; fetch the file with "git lfs pull"`)
	default:
		return readText(r, limit)
	}

	remove := func() {}
	if packed || !info.Mode().IsRegular() {
		if file, err = os.CreateTemp("", "sentiglot-"); err != nil {
			return nil, err
		}
		defer file.Close()
		remove = func() { os.Remove(file.Name()) }
		remove() // now, where the system allows it, and otherwise once it is unmapped
		if _, err = io.Copy(file, r); err != nil {
			file.Close()
			remove()
			return nil, err
		}
	}
	data, err := mmap.Map(file, mmap.RDONLY, 0)
	if err != nil {
		return nil, err
	}
	release := sync.OnceValue(func() error { defer remove(); return data.Unmap() })
	s, err := parse(data, limit)
	if err != nil {
		return nil, errors.Join(err, release())
	}
	s.release = release
	return s, nil
}

// unpack looks through gzip and tar, and reports whether there was either.
func unpack(ctx context.Context, file io.Reader) (r *bufio.Reader, packed bool, err error) {
	raw := &source{ctx: ctx, r: file}
	r = bufio.NewReaderSize(raw, headSize)
	if head, _ := r.Peek(2); string(head) == "\x1f\x8b" { // an error comes again
		unzipped, err := gzip.NewReader(r)
		if err != nil {
			return nil, false, err
		}
		r, packed = bufio.NewReaderSize(&source{ctx: ctx, r: unzipped, packed: raw}, headSize), true
	}
	const tarMagic = 257
	if head, _ := r.Peek(tarMagic + 6); len(head) < tarMagic || string(head[tarMagic:]) != "ustar\x00" && string(head[tarMagic:]) != "ustar " || bytes.IndexByte(head, 0) < 0 {
		return r, packed, nil
	}
	for archive := tar.NewReader(r); ; {
		member, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil, false, errors.New("the archive holds no file")
		} else if err != nil {
			return nil, false, err
		}
		if member.Typeflag == tar.TypeReg && !strings.HasPrefix(path.Base(member.Name), ".") { // macOS adds hidden ones
			// Reading on to the end has gzip compare its checksum.
			return bufio.NewReaderSize(io.MultiReader(archive, drain{r}), headSize), true, nil
		}
	}
}

// A source is a reader that obeys a context, repeats its first error, and
// refuses to unpack out of all proportion.
type source struct {
	ctx    context.Context
	r      io.Reader
	packed *source // what r unpacks, or nil
	count  int64
	err    error
}

func (s *source) Read(p []byte) (n int, _ error) {
	// Floats barely shrink. A small model with 800 MB of empty buckets does.
	const mostRatio, free = 200, 4 << 30
	if s.packed != nil && s.count > free+mostRatio*s.packed.count {
		s.err = fmt.Errorf("it unpacks to more than %d times its size; if it is sound, unpack it first", mostRatio)
	}
	if s.err = cmp.Or(s.err, s.ctx.Err()); s.err == nil {
		n, s.err = s.r.Read(p)
		s.count += int64(n)
	}
	return n, s.err
}

// A drain reads to the end, and yields nothing but a failure.
type drain struct{ r io.Reader }

func (d drain) Read([]byte) (int, error) {
	_, err := io.Copy(io.Discard, d.r)
	return 0, cmp.Or(err, io.EOF)
}
