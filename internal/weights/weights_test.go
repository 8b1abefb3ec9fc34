package weights

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"slices"
	"testing"

	"github.com/sentiglot/sentiglot/internal/nn"
)

func sample() []byte {
	halves := func(name, kind string, values ...uint16) Entry {
		return Entry{name, kind, []int{len(values)}, func(w io.Writer) error { return binary.Write(w, binary.LittleEndian, values) }}
	}
	var file bytes.Buffer
	_ = WriteSealed(&file, map[string]string{"key": "value"}, []Entry{
		Floats("single", []int{2, 2}, nn.Floats{1, -2, 0.5, 3}.Read),
		halves("half", "F16", 0x3c00, 0xc000, 0x0001, 0x7c00),
		halves("brain", "BF16", 0x3f80, 0xc000, 0x3f00, 0x4040),
	})
	return file.Bytes()
}

func TestRoundTrip(t *testing.T) {
	data := sample()
	f, err := New("sample", bytes.NewReader(data), int64(len(data)))
	if err != nil || f.Verify() != nil || f.Metadata["key"] != "value" {
		t.Fatal(f, err)
	}
	for name, want := range map[string][]float32{"single": {-2, 0.5, 3}, "brain": {-2, 0.5, 3}, "half": {-2, 0x1p-24, float32(math.Inf(1))}} {
		got := make([]float32, 3)
		if err := f.Tensors[name].Read(got, 1); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
		if f.Tensors[name].Read(got, 2) == nil {
			t.Errorf("%s: read past its end", name)
		}
	}
}

func TestEveryChangeIsNoticed(t *testing.T) {
	for i := range sample() {
		changed := sample()
		changed[i] ^= 4
		for _, data := range [][]byte{changed, sample()[:i]} {
			if f, err := New("sample", bytes.NewReader(data), int64(len(data))); err == nil && f.Verify() == nil {
				t.Errorf("a change or a cut at byte %d passed", i)
			}
		}
	}
}

func FuzzNew(f *testing.F) {
	f.Add(sample())
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := New("sample", bytes.NewReader(data), int64(len(data)))
		if err != nil {
			return
		}
		for name, tensor := range file.Tensors {
			if raw, err := tensor.Bytes(); err != nil || len(raw) > len(data) {
				t.Errorf("%q was accepted, but gives %d bytes and %v", name, len(raw), err)
			}
		}
	})
}
