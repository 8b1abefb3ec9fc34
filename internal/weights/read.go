// Package weights reads and writes safetensors files, the container of
// checkpoints, of our model files and of what we cache. It also reads PyTorch's
// files (torch.go).
package weights

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sentiglot/sentiglot/internal/kernel"
)

// maxHeader is the format's own limit.
const maxHeader = 100_000_000

// A File is an open file of tensors. They are read where they lie and when
// asked for, so a word table of a gigabyte costs only the rows that are used.
type File struct {
	Name     string
	Metadata map[string]string
	Tensors  map[string]*Tensor
	Object   *Dict // of a PyTorch file

	data   *io.SectionReader
	shards []*File // in place of data
}

// A Tensor is one array of a File.
type Tensor struct {
	Type    string   `json:"dtype"`
	Shape   []int    `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"` // from the start of the file, once it is open

	file  *File
	waits atomic.Int64 // for the disk, in reading single rows
	// reordered is set if the file does not hold the values row after row.
	reordered func() ([]float32, error)
}

var typeSizes = map[string]int64{"F32": 4, "I32": 4, "F16": 2, "BF16": 2, "U8": 1}

// Open opens the safetensors file at path.
func Open(path string) (*File, error) { return open(path, New) }

func open(path string, read func(string, io.ReaderAt, int64) (*File, error)) (*File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err == nil {
		var file *File
		if file, err = read(path, f, info.Size()); err == nil {
			return file, nil
		}
	}
	f.Close()
	return nil, err
}

// New reads the header of a file of the given size.
func New(name string, r io.ReaderAt, size int64) (*File, error) {
	f := &File{Name: name, Tensors: map[string]*Tensor{}, data: io.NewSectionReader(r, 0, size)}
	var start [9]byte
	if _, err := f.data.ReadAt(start[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	length := binary.LittleEndian.Uint64(start[:])
	if start[8] == '{' && length > maxHeader && length < uint64(size) {
		return nil, f.damaged(fmt.Sprintf("its header is over the format's limit of %d bytes", maxHeader))
	} else if start[8] != '{' || length > maxHeader {
		return nil, f.damaged("it does not start as a safetensors file does")
	}
	body := 8 + int64(length)
	if body > size {
		return nil, f.damaged("it is cut off")
	}
	header := make([]byte, length)
	if err := f.readAt(header, 8); err != nil {
		return nil, err
	}
	var entries map[string]json.RawMessage
	if json.Unmarshal(header, &entries) != nil {
		return nil, f.damaged("its header is not JSON")
	}
	for name, raw := range entries {
		t := &Tensor{file: f}
		if name == "__metadata__" {
			if json.Unmarshal(raw, &f.Metadata) != nil {
				return nil, f.damaged("its metadata is not text")
			}
			continue
		}
		if json.Unmarshal(raw, t) != nil || !t.consistent() {
			return nil, f.damaged(fmt.Sprintf("the size of %q disagrees with its shape", name))
		}
		if t.Offsets[1] > size-body {
			return nil, f.damaged("it is cut off")
		}
		t.Offsets[0], t.Offsets[1], f.Tensors[name] = t.Offsets[0]+body, t.Offsets[1]+body, t
	}
	return f, nil
}

func (t *Tensor) consistent() bool {
	size, known := typeSizes[t.Type]
	size = max(size, 1) // Of a type that we do not read, it counts values, which take a bit at least.
	for _, n := range t.Shape {
		if n < 0 || n > 0 && size > math.MaxInt64/int64(n) {
			return false
		}
		size *= int64(n)
	}
	stored := t.Offsets[1] - t.Offsets[0]
	return 0 <= t.Offsets[0] && t.Offsets[0] <= t.Offsets[1] && (known && size == stored || !known && size/8 <= stored)
}

// ErrDamaged marks a file that is not what it should be.
var ErrDamaged = errors.New("damaged or not a model")

func (f *File) damaged(cause string) error {
	return fmt.Errorf("%s is %w: %s", f.Name, ErrDamaged, cause)
}

func (f *File) readAt(dst []byte, offset int64) error {
	n, err := f.data.ReadAt(dst, offset)
	if n == len(dst) {
		return nil
	} else if errors.Is(err, io.EOF) {
		return f.damaged("it is cut off")
	}
	return err
}

// Close closes the file, if Open opened it.
func (f *File) Close() (err error) {
	for _, part := range f.Parts() {
		r, _, _ := part.data.Outer()
		if c, ok := r.(io.Closer); ok {
			err = errors.Join(err, c.Close())
		}
	}
	return err
}

// Contents returns a reader of all of a file that is one of Parts.
func (f *File) Contents() *io.SectionReader { return io.NewSectionReader(f.data, 0, f.data.Size()) }

// Sample writes the start of every tensor to w. That tells two trainings apart,
// at little cost, where their files' sizes and dates do not.
func (f *File) Sample(w io.Writer) error {
	var start [128]byte
	for _, name := range slices.Sorted(maps.Keys(f.Tensors)) {
		t := f.Tensors[name]
		part := start[:min(int64(len(start)), t.Offsets[1]-t.Offsets[0])]
		if err := t.file.readAt(part, t.Offsets[0]); err != nil {
			return err
		}
		if _, err := w.Write(part); err != nil {
			return err
		}
	}
	return nil
}

// Verify checks a file that WriteSealed wrote against its checksum.
func (f *File) Verify() error {
	var seal [4]byte
	t, sum := f.Tensors[sealName], crc32.New(castagnoli)
	if t == nil {
		return f.damaged("it has no checksum")
	}
	if _, err := io.CopyBuffer(sum, io.NewSectionReader(f.data, 0, t.Offsets[0]), make([]byte, 1<<18)); err != nil {
		return err
	}
	if err := f.readAt(seal[:], t.Offsets[0]); err != nil {
		return err
	}
	if binary.LittleEndian.Uint32(seal[:]) != sum.Sum32() {
		return f.damaged("it does not match its checksum")
	}
	return nil
}

// Bytes returns the tensor as it is stored.
func (t *Tensor) Bytes() ([]byte, error) {
	data := kernel.Cast[byte](make([]uint32, (t.Offsets[1]-t.Offsets[0]+3)/4))[:t.Offsets[1]-t.Offsets[0]]
	return data, t.file.readAt(data, t.Offsets[0])
}

// Whole reads all of a tensor as it is stored.
func Whole[T byte | uint32 | float32](f *File, name string, into *[]T) error {
	if f.Tensors[name] == nil {
		return f.damaged("it has no tensor " + name)
	}
	data, err := f.Tensors[name].Bytes()
	*into = kernel.Cast[T](data)
	return err
}

// Read fills dst with the tensor's values from offset on, as float32.
func (t *Tensor) Read(dst []float32, offset int) error {
	if t.reordered != nil {
		values, err := t.reordered()
		if err == nil && copy(dst, values[min(offset, len(values)):]) < len(dst) {
			return t.file.damaged("a tensor is too small")
		}
		return err
	}
	size := typeSizes[t.Type]
	if t.Type != "F32" && size != 2 {
		return fmt.Errorf("%s has weights of type %s; save it in float32, float16 or bfloat16", t.file.Name, t.Type)
	}
	at, raw := t.Offsets[0]+int64(offset)*size, kernel.Cast[byte](dst)[:int64(len(dst))*size]
	if at+int64(len(raw)) > t.Offsets[1] {
		return t.file.damaged("a tensor is too small")
	}
	began := time.Now()
	err := t.file.readAt(raw, at)
	if len(t.Shape) == 2 && len(dst) == t.Shape[1] {
		t.noteWait(time.Since(began))
	}
	if err != nil || size == 4 {
		return err
	}
	widen := fromFloat16
	if t.Type == "BF16" {
		widen = func(h uint16) float32 { return math.Float32frombits(uint32(h) << 16) }
	}
	for i, h := range slices.Backward(kernel.Cast[uint16](raw)) {
		dst[i] = widen(h)
	}
	return nil
}

// noteWait has a table read through once, in the background, when its rows turn
// out to be coming from the disk one by one and not from the system's cache.
func (t *Tensor) noteWait(took time.Duration) {
	const fromDisk, enough = 50 * time.Microsecond, 100
	if took > fromDisk && t.waits.Add(1) == enough {
		go func() {
			chunk := make([]byte, 1<<20)
			for at := t.Offsets[0]; at < t.Offsets[1] && t.file.readAt(chunk, at) == nil; {
				at += int64(len(chunk))
			}
		}()
	}
}

func fromFloat16(h uint16) float32 {
	sign, rest := uint32(h&0x8000)<<16, uint32(h&0x7fff)<<13
	if h&0x7c00 == 0x7c00 {
		return math.Float32frombits(sign | 0x7f800000 | rest)
	}
	return math.Float32frombits(sign|rest) * 0x1p112 // the difference of the exponents' biases
}
