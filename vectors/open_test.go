package vectors

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"
)

func succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func opened(t testing.TB, path string) *Space {
	t.Helper()
	s, err := Open(t.Context(), path)
	succeed(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func written(t testing.TB, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	succeed(t, os.WriteFile(path, data, 0o600))
	return path
}

func contents(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	succeed(t, err)
	return data
}

func savedAs(t testing.TB, s *Space, name string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	succeed(t, s.Save(t.Context(), path))
	return path
}

func gzipped(data []byte) []byte {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write(data) // to memory
	w.Close()
	return b.Bytes()
}

// archived packs a file as BPEmb does, in a folder.
func archived(t testing.TB, data []byte) []byte {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	succeed(t, w.WriteHeader(&tar.Header{Name: "data/", Typeflag: tar.TypeDir}))
	succeed(t, w.WriteHeader(&tar.Header{Name: "data/._vectors.bin"}))
	succeed(t, w.WriteHeader(&tar.Header{Name: "data/vectors.bin", Size: int64(len(data))}))
	_, err := w.Write(data)
	succeed(t, errors.Join(err, w.Close()))
	return gzipped(b.Bytes())
}

func randomVectors(t testing.TB, n, dim int) *Space {
	r := rand.New(rand.NewPCG(uint64(n), uint64(dim)))
	words, matrix := make([]string, n), make([]float32, n*dim)
	for i := range words {
		words[i] = []string{"", "año", "no\u00a0break", "😀"}[i%4] + strconv.Itoa(i)
	}
	for i := range matrix {
		matrix[i] = float32(r.NormFloat64() * math.Pow(10, float64(r.IntN(9)-6)))
	}
	s, err := New(words, dim, matrix)
	succeed(t, err)
	return s
}

func sameVectors(t testing.TB, what string, got, want *Space) {
	t.Helper()
	if !slices.Equal(got.Words(), want.Words()) || !slices.Equal(got.Matrix(0), want.Matrix(0)) {
		t.Errorf("%s: %d words of %d dimensions differ from the %d of %d", what, got.Len(), got.Dim(), want.Len(), want.Dim())
	}
}

func TestSavedFilesOpen(t *testing.T) {
	for _, size := range [][2]int{{1, 4}, {2, 2}, {3, 1}, {7, 3}, {500, 301}} {
		want := randomVectors(t, size[0], size[1])
		for _, name := range []string{"a.vec", "a.TXT.gz", "a.bin", "a.bin.gz", "a.w2v.bin"} {
			path := savedAs(t, want, name)
			sameVectors(t, name, opened(t, path), want)
			if !strings.HasSuffix(name, ".gz") {
				sameVectors(t, name+" in an archive", opened(t, written(t, "a.tar.gz", archived(t, contents(t, path)))), want)
			}
			some, err := OpenFirst(t.Context(), path, 2)
			if succeed(t, err); !slices.Equal(some.Matrix(0), want.Matrix(2)) {
				t.Errorf("%s: the first two words differ", name)
			}
			succeed(t, errors.Join(some.Close(), some.Close()))
		}
	}
}

func TestTextAsPeopleSaveIt(t *testing.T) {
	const clean = "2 2\nsí 1 -0.5\n7 0.25 3\n"
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+clean)))
	want, _ := New([]string{"sí", "7"}, 2, []float32{1, -0.5, 0.25, 3})
	for _, text := range []string{
		clean, clean[4:], "\ufeff" + clean, string(wide), strings.TrimSpace(clean), "\n" + strings.ReplaceAll(clean, "\n", " \r\n\r\n"),
		strings.ReplaceAll(clean, " ", "\t"), strings.ReplaceAll(clean, " ", "  "), "2 2\n sí +1. -.5\n 7 2.5E-01 3e0\n",
	} {
		sameVectors(t, strconv.Quote(text), opened(t, written(t, "a", []byte(text))), want)
	}
	odd := opened(t, written(t, "a", []byte("a 1 2\n. . . 3 4\n 5 6\nnan 7 8\na 9 9\n")))
	if i, _ := odd.Index("a"); i != 0 || !slices.Equal(odd.Words(), []string{"a", ". . .", "", "nan", "a"}) {
		t.Errorf("odd words came out as %q", odd.Words())
	}
	sameVectors(t, "odd words", opened(t, savedAs(t, odd, "a.vec")), odd)
}

func TestDecimalsMatchStrconv(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		text := strconv.FormatFloat(r.NormFloat64()*math.Pow(10, float64(r.IntN(12)-6)), 'f', r.IntN(18), 64)
		want, _ := strconv.ParseFloat(text, 64)
		if got, ok := appendValues(nil, []byte(text)); !ok || got[0] != float32(want) {
			t.Fatalf("%s reads as %v", text, got)
		}
	}
}

func TestBadFiles(t *testing.T) {
	small := randomVectors(t, 20, 10)
	model, word2vec := contents(t, savedAs(t, small, "a.bin")), string(contents(t, savedAs(t, small, "a.w2v.bin")))
	patched := func(changes ...uint32) string {
		data := slices.Clone(model)
		for change := range slices.Chunk(changes, 2) {
			binary.LittleEndian.PutUint32(data[change[0]:], change[1])
		}
		return string(data)
	}
	const version, dim, buckets, entries, words = 4, 8, 40, 64, 68
	damaged := archived(t, []byte(word2vec))
	damaged[len(damaged)-6]++
	for _, c := range [][2]string{
		{"", "empty"},
		{"Dear all,\nsee below\n", "not word vectors"},
		{"a,1,2\n", "with spaces between"},
		{strings.Repeat("a", 3<<20), "line 1 is longer"},
		{"PK\x03\x04", "zip archive"},
		{"3 2\na 1 2\nb 3 4\n", "promises 3 words, but the file has 2"},
		{"1 2\na 1 2\nb 3 4\n", "promises 1 words, but the file has more"},
		{"2 3\na 1 2\nb 3 4\n", `line 2: "a" has 2 values where 3 are due`},
		{"2 1\na 1 2\nb 3 4\n", `line 2: "a" has 2 values where 1 are due`},
		{"a 1 2\n\nb 3", `line 3: "b" has 1 values`},
		{"a 1 2\nb 3 4 c 5 6\n", `line 2: "c" is not a finite number`},
		{"2 2\ra 1 2\rb 3 4\r", "carriage return"},
		{"1 2\na 1 NaN\n", `line 2: "NaN" is not a finite number`},
		{"1 2\na 1 1e39\n", `"1e39" is not a finite number`},
		{"1 2\na 0,5 0,25\n", `"0,5" is not a finite number`},
		{"2000000000 60000\na 1 2\n", "has 2 values"},
		{"99999999999999999999 300\na 1 2\n", "a file has 1 to"},
		{"0 2\n", "promises 0 words"},
		{"2000000000" + word2vec[2:], "more than the file's"},
		{"19" + word2vec[2:], "left over"},
		{"20 9" + word2vec[5:], "disagrees"},
		{string(damaged), "checksum"},
		{patched(version, 13), "version 13"},
		{patched(dim, 11), "20 by 10 where the header promises 20 by 11"},
		{patched(buckets, 2e9), "20 by 10 where the header promises 2000000020 by 10"},
		{patched(entries, 2e9, words, 2e9), "promises 2000000000 words, more than"},
	} {
		path := written(t, "bad", []byte(c[0]))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Open(t.Context(), path)
		if runtime.ReadMemStats(&after); err == nil || !strings.Contains(err.Error(), c[1]) || !strings.HasPrefix(err.Error(), path) {
			t.Errorf("%.30q gives %v, want %q", c[0], err, c[1])
		}
		if taken := after.TotalAlloc - before.TotalAlloc; taken > 8<<20 {
			t.Errorf("%.30q took %d bytes", c[0], taken)
		}
	}
}

func TestCutOffFiles(t *testing.T) {
	small := randomVectors(t, 3, 4)
	for _, name := range []string{"a.bin", "a.w2v.bin", "a.vec.gz", "a.bin.gz"} {
		path := savedAs(t, small, name)
		for size := len(contents(t, path)) - 2; size >= 0; size-- { // word2vec's last newline is optional
			succeed(t, os.Truncate(path, int64(size)))
			if s, err := Open(t.Context(), path); err == nil {
				t.Fatalf("%s opens with %d words when cut to %d bytes", name, s.Len(), size)
			}
		}
	}
}

func TestFailedSaveLeavesNothing(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	dir, good := t.TempDir(), randomVectors(t, 3, 1)
	unclear, _ := New([]string{"route 66\x00 66"}, 1, []float32{1})
	for _, name := range []string{"a.bin", "a.vec", "a.w2v.bin", "a.csv"} {
		if path := filepath.Join(dir, name); good.Save(ended, path) == nil || unclear.Save(t.Context(), path) == nil {
			t.Errorf("%s was saved", name)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}
