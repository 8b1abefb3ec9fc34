package weights

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sentiglot/sentiglot/internal/kernel"
)

// Files that PyTorch itself wrote are read by the root package's tests. These
// are spelt out, so as to need no peer and to have what only Python 2 wrote.

func pickled(s string) string { return "U" + string([]byte{byte(len(s))}) + s }

func tuple(numbers ...byte) string {
	s := "("
	for _, n := range numbers {
		s += "K" + string([]byte{n})
	}
	return s + "t"
}

// tensorOf is a view of the storage "0", which holds 0 to 7.
func tensorOf(part string, offset byte, shape, strides string) string {
	return "ctorch._utils\n_rebuild_tensor_v2\n((" + pickled("storage") + "ctorch\nFloatStorage\n" + pickled("0") + pickled("cuda:0") + "K\x08" + part +
		"tQK" + string([]byte{offset}) + shape + strides + "\x89NtR"
}

var stored = string(kernel.Cast[byte]([]float32{0, 1, 2, 3, 4, 5, 6, 7}))

func legacyFile(object string) []byte {
	return []byte("\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.\x80\x02M\xe9\x03.\x80\x02}.\x80\x02" + object + ".\x80\x02]" + pickled("0") + "a." +
		string(binary.LittleEndian.AppendUint64(nil, 8)) + stored)
}

func zipFile(object string) []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for _, entry := range [][2]string{{"any/data.pkl", "\x80\x02" + object + "."}, {"any/data/0", stored}} {
		w, _ := archive.CreateHeader(&zip.FileHeader{Name: entry[0]})
		_, _ = w.Write([]byte(entry[1]))
	}
	archive.Close()
	return file.Bytes()
}

func torchFile(data []byte) (*File, error) {
	return newTorch("sample", bytes.NewReader(data), int64(len(data)))
}

var views = "ccollections\nOrderedDict\n](" +
	"](" + pickled("plain") + tensorOf("N", 2, tuple(2, 3), tuple(3, 1)) + "e" +
	"](" + pickled("transposed") + tensorOf("N", 1, tuple(3, 2), tuple(1, 3)) + "e" +
	"](" + pickled("part") + tensorOf("("+pickled("1")+"K\x03K\x04t", 1, tuple(3), tuple(1)) + "e" +
	"e\x85R"

func TestTorchViews(t *testing.T) {
	for _, data := range [][]byte{legacyFile(views), zipFile(views)} {
		f, err := torchFile(data)
		if err != nil {
			t.Fatal(err)
		}
		for name, want := range map[string][]float32{"plain": {3, 4, 5, 6, 7}, "transposed": {4, 2, 5, 3, 6}, "part": {5, 6}} {
			got := make([]float32, len(want))
			if err := f.Tensors[name].Read(got, 1); err != nil || !slices.Equal(got, want) {
				t.Errorf("%s: got %v, %v", name, got, err)
			}
			if f.Tensors[name].Read(got, 2) == nil {
				t.Errorf("%s: read past its end", name)
			}
		}
		for n := range data {
			if _, err := torchFile(data[:n]); !errors.Is(err, ErrDamaged) {
				t.Fatalf("the first %d bytes give %v", n, err)
			}
		}
	}
}

func TestTorchRefusals(t *testing.T) {
	one := func(tensor string) string { return "}" + pickled("w") + tensor + "s" }
	for object, why := range map[string]string{
		"cdatetime\ndate\n)R":                           `names "datetime.date"`,
		pickled("builtins") + pickled("print") + "\x93": `names "builtins.print"`,
		"N)\x81":                                    "instruction 0x81",
		strings.Repeat("(", 100):                    "nests",
		")" + strings.Repeat("\x85", 100):           "nests",
		"X\xff\xff\xff\x7f":                         "more than",
		strings.Repeat("\x80\x02", maxInstructions): "more than",
		"h\x05": "malformed",
		one(tensorOf("N", 3, tuple(2, 3), tuple(3, 1))):                                       "does not fit",
		one(tensorOf("("+pickled("1")+"K\x03K\x06t", 0, tuple(1), tuple(1))):                  "malformed",
		one(tensorOf("N", 0, "("+strings.Repeat("J\xff\xff\xff\x7f", 3)+"t", tuple(0, 0, 0))): "does not fit",
		one(tensorOf("N", 0, tuple(200, 200, 200), tuple(0, 0, 0))):                           "does not fit",
		tensorOf("N", 0, tuple(8), tuple(1)):                                                  "no dictionary",
	} {
		for _, data := range [][]byte{legacyFile(object), zipFile(object)} {
			if _, err := torchFile(data); err == nil || !strings.Contains(err.Error(), why) {
				t.Errorf("%.60q: got %v, want %q", object, err, why)
			}
		}
	}
}

// readAll fails if a tensor of an accepted file lies outside it.
func readAll(t *testing.T, data []byte) {
	file, err := torchFile(data)
	if err != nil {
		return
	}
	for name, tensor := range file.Tensors {
		if _, err := tensor.Bytes(); err != nil {
			t.Errorf("%q was accepted, but gives %v", name, err)
		}
		_ = tensor.Read(make([]float32, 1), 0) // which must not panic
	}
}

func TestDamagedTorchFiles(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, whole := range [][]byte{legacyFile(views), zipFile(views)} {
		for range 5000 {
			data := slices.Clone(whole)
			data[r.IntN(len(data))] = byte(r.IntN(256))
			readAll(t, data)
		}
	}
}

// FuzzTorch reaches the pickle in both forms, since no checksum of an archive is
// read. Only the older form lets a pickle change its length.
func FuzzTorch(f *testing.F) {
	// The instructions that views lacks.
	rest := "\x95\x00\x00\x00\x00\x00\x00\x00\x00\x8c\x0bcollections\x94\x8c\x0bOrderedDict\x93)Rq\x01(" +
		"X\x01\x00\x00\x00wctorch._utils\n_rebuild_parameter\n" + tensorOf("N", 0, tuple(2, 1, 4), tuple(1, 0, 2)) + "\x88}\x87Rr\x02\x00\x00\x00" +
		"h\x00j\x02\x00\x00\x00T\x01\x00\x00\x00n]G\x3f\xf0\x00\x00\x00\x00\x00\x00aJ\xff\xff\xff\xff\x8a\x01\x80\x86au}K\x01Nsb"
	for _, seed := range [][]byte{legacyFile(views), legacyFile(rest), zipFile(views)} {
		if _, err := torchFile(seed); err != nil {
			f.Fatal(err)
		}
		f.Add(seed)
	}
	f.Fuzz(readAll)
}
