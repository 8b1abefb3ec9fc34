package vectors

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/sentiglot/sentiglot/internal/atomicfile"
	"github.com/sentiglot/sentiglot/internal/kernel"
)

// Save writes the space in the format that the path's ending names:
//
//	.bin         a fastText model, with any n-grams
//	.w2v.bin     word2vec's binary format
//	.vec, .txt   text, with the vocabulary's vectors alone
//
// A further .gz compresses it. A space of pieces also writes its SentencePiece
// model, to the path with ".model" added. Files appear whole or not at all.
func (s *Space) Save(ctx context.Context, path string) error {
	write, err := writerFor(path)
	if err != nil {
		return err
	}
	file, err := atomicfile.Create(path)
	if err != nil {
		return err
	}
	defer file.Discard()
	if strings.HasSuffix(strings.ToLower(path), ".gz") {
		zipped := gzip.NewWriter(file)
		if err = write(s, ctx, zipped); err == nil {
			err = zipped.Close()
		}
	} else {
		err = write(s, ctx, file)
	}
	if err != nil {
		return err
	} else if s.pieces == nil {
		return file.Commit()
	}
	model, err := atomicfile.Create(path + modelEnding)
	if err != nil {
		return err
	}
	defer model.Discard()
	if _, err := model.Write(s.pieceModel); err != nil {
		return err
	}
	return atomicfile.CommitAll(model, file)
}

// CheckName returns the error that Save would give for the path's ending, so
// that it need not wait for the end of long work.
func CheckName(path string) error {
	_, err := writerFor(path)
	return err
}

func writerFor(path string) (func(*Space, context.Context, io.Writer) error, error) {
	switch name := strings.TrimSuffix(strings.ToLower(path), ".gz"); {
	case strings.HasSuffix(name, ".w2v.bin"):
		return (*Space).writeWord2Vec, nil
	case strings.HasSuffix(name, ".bin"):
		return (*Space).writeFastText, nil
	case strings.HasSuffix(name, ".vec"), strings.HasSuffix(name, ".txt"):
		return (*Space).WriteText, nil
	}
	return nil, fmt.Errorf("%s: end the name in .bin for a fastText model, .vec for text, or .w2v.bin for word2vec's binary format", path)
}

// writeRows writes what row leaves in a vector of zeros, for each of n rows.
func writeRows(ctx context.Context, out *bufio.Writer, n, dim int, row func(dst []float32, i int)) error {
	dst := make([]float32, dim)
	for i := range n {
		if i%1024 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		clear(dst)
		row(dst, i)
		if _, err := out.Write(kernel.Cast[byte](dst)); err != nil {
			return err
		}
	}
	return nil
}

// checkWords refuses a vocabulary in which a word has one of the given bytes.
func (s *Space) checkWords(forbidden string) error {
	for _, word := range s.words {
		if strings.ContainsAny(word, forbidden) {
			return fmt.Errorf("this format cannot hold the word %q", word)
		}
	}
	return nil
}
