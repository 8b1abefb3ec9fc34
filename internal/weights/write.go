package weights

import (
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"io"
	"slices"

	"github.com/sentiglot/sentiglot/internal/kernel"
)

const sealName = "checksum"

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// An Entry is a tensor to be written.
type Entry struct {
	Name, Type string
	Shape      []int
	Write      func(io.Writer) error
}

// Raw returns an entry of bytes.
func Raw(name string, data []byte) Entry {
	return Entry{name, "U8", []int{len(data)}, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}}
}

// Vector returns an entry of values that are in memory.
func Vector(name string, values []float32) Entry {
	e := Raw(name, kernel.Cast[byte](values))
	e.Type, e.Shape = "F32", []int{len(values)}
	return e
}

// Floats returns an entry whose values read supplies, some whole rows at a time.
func Floats(name string, shape []int, read func(dst []float32, offset int) error) Entry {
	return Entry{name, "F32", shape, func(w io.Writer) error {
		size, cols := 1, shape[len(shape)-1]
		for _, n := range shape {
			size *= n
		}
		part := make([]float32, min(size, kernel.RoundUp(1<<18, cols)))
		for at := 0; at < size; at += len(part) {
			part = part[:min(len(part), size-at)]
			if err := read(part, at); err != nil {
				return err
			}
			if _, err := w.Write(kernel.Cast[byte](part)); err != nil {
				return err
			}
		}
		return nil
	}}
}

// Write writes a safetensors file. The first tensor starts on a cache line.
func Write(w io.Writer, metadata map[string]string, entries []Entry) error {
	header, at := map[string]any{"__metadata__": metadata}, int64(0)
	for _, e := range entries {
		size := typeSizes[e.Type]
		for _, n := range e.Shape {
			size *= int64(n)
		}
		header[e.Name] = &Tensor{Type: e.Type, Shape: e.Shape, Offsets: [2]int64{at, at + size}}
		at += size
	}
	text, err := json.Marshal(header)
	if err != nil {
		return err
	}
	for (8+len(text))%64 != 0 {
		text = append(text, ' ')
	}
	if _, err := w.Write(append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text...)); err != nil {
		return err
	}
	for _, e := range entries {
		if err := e.Write(w); err != nil {
			return err
		}
	}
	return nil
}

// WriteSealed is Write with one more tensor: the CRC-32C of all before it.
func WriteSealed(w io.Writer, metadata map[string]string, entries []Entry) error {
	sum := crc32.New(castagnoli)
	seal := Entry{sealName, "U8", []int{4}, func(w io.Writer) error { return binary.Write(w, binary.LittleEndian, sum.Sum32()) }}
	return Write(io.MultiWriter(w, sum), metadata, append(slices.Clip(entries), seal))
}
