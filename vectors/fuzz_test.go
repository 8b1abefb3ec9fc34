package vectors

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func littleEndian(t testing.TB, values ...any) (data []byte) {
	for _, v := range values {
		var err error
		data, err = binary.Append(data, binary.LittleEndian, v)
		succeed(t, err)
	}
	return data
}

// tinyFastText returns a model of two words as files before 2017 had it, and a
// classifier of them that is quantised and pruned to one bucket.
func tinyFastText(t testing.TB) (old, quantized []byte) {
	args := fastTextArgs{Dim: 1, Loss: negativeSampling, Model: skipgramModel, Buckets: 2, MinN: 1, MaxN: 2}
	words := littleEndian(t, []byte("a\x00"), int64(2), false, []byte("é\x00"), int64(1), false)
	old = littleEndian(t, args, []int32{2, 2, 0}, int64(3), words, []int64{4, 1}, []float32{1, 2, 3, 4}, []int64{2, 1}, []float32{5, 6})

	args.Model = supervised
	quantizer := littleEndian(t, []int32{1, 1, 1, 1}, slices.Repeat([]float32{1, 2}, 128))
	quantized = littleEndian(t, []int32{fastTextMagic, fastTextVersion}, args, []int32{3, 2, 1}, []int64{3, 1},
		words, []byte("__label__x\x00"), int64(1), true, []int32{1, 0},
		true, true, []int64{3, 1}, int32(3), []byte{0, 1, 2}, quantizer, []byte{3, 4, 5}, quantizer,
		false, []int64{1, 1}, float32(1))
	return old, quantized
}

// rewriter returns a function that puts data in a file, always the same one.
func rewriter(f *testing.F) func(t testing.TB, data []byte) (path string) {
	path := filepath.Join(f.TempDir(), "input")
	return func(t testing.TB, data []byte) string {
		os.Remove(path) // Some file systems wait for the disk when a file is cut short.
		succeed(t, os.WriteFile(path, data, 0o600))
		return path
	}
}

func FuzzOpen(f *testing.F) {
	small, rewrite := randomVectors(f, 3, 2), rewriter(f)
	old, quantized := tinyFastText(f)
	word2vec := contents(f, savedAs(f, small, "a.w2v.bin"))
	unzipped, err := gzip.NewReader(bytes.NewReader(archived(f, word2vec)))
	succeed(f, err)
	bareArchive, err := io.ReadAll(unzipped) // whose contents have no checksum
	succeed(f, err)
	for _, seed := range [][]byte{
		old, quantized, contents(f, savedAs(f, opened(f, written(f, "old", old)), "a.bin")),
		word2vec, gzipped(word2vec), bareArchive, archived(f, old),
		contents(f, savedAs(f, small, "a.vec")), contents(f, savedAs(f, small, "a.vec.gz")),
		[]byte("a 1 -2.5\r\n. . . 3e1 .4\n 5 6\n"), []byte("\xff\xfea\x00 \x001\x00"),
		[]byte("<unk> 1\n<s> 1\n</s> 1\n▁a 2\na 3\n▁ 4\n"),
	} {
		succeed(f, opened(f, rewrite(f, seed)).Close())
		f.Add(seed, uint8(0), "aé 日1")
	}
	f.Fuzz(func(t *testing.T, data []byte, limit uint8, text string) {
		s, err := OpenFirst(t.Context(), rewrite(t, data), int(limit))
		if err != nil {
			return
		}
		defer s.Close()
		if s.Len() < 1 || s.Len() != first(int(limit), s.Len()) {
			t.Fatalf("%d words under a limit of %d", s.Len(), limit)
		}
		vector := make([]float32, s.Dim())
		for _, word := range s.Words() {
			if !s.Vector(vector, word) {
				t.Fatalf("%q is listed, but has no vector", word)
			}
		}
		s.Vector(vector, text)
		s.Mean(vector, text)
		_ = s.writeFastText(t.Context(), io.Discard) // which reads every other row, unless it refuses the space
	})
}

func FuzzLists(f *testing.F) {
	for _, seed := range []string{
		"año year\nsí yes", "\ufeffSource;Target\raño;year;\r\r", "\"a,b\",\"c\",1\nd,e,2\n", "a ||| b\nc ||| d\n", ",es,en\n0,a,b\n1,c,d\n",
		"# A study\nword1\tword2\tPOS\tscore\na\tb\tN\t1,5\nc\t\tV\t−2\ne f\n", "\xff\xfea\x00 \x00b\x00", string(gzipped([]byte("a b 1\n"))),
	} {
		f.Add([]byte(seed))
	}
	rewrite := rewriter(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		path := rewrite(t, data)
		d, _ := ReadDictionary(t.Context(), path)
		for _, pair := range d {
			if pair.Target == "" || strings.ContainsAny(pair.Source+pair.Target, "\r\n") {
				t.Fatalf("%q is no pair of words", pair)
			}
		}
		set, _ := ReadSimilarities(t.Context(), path)
		for _, s := range set {
			if math.IsNaN(s.Score) || math.IsInf(s.Score, 0) {
				t.Fatalf("%v has no score", s)
			}
		}
	})
}
