package weights

import (
	"archive/zip"
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"strings"
	"sync"
)

// OpenTorch opens a file that torch.save wrote from a dictionary, as a zip
// archive or in the older form. Tensors has the dictionary's tensors, and Object
// all of it. Nothing in the file is executed.
func OpenTorch(path string) (*File, error) { return open(path, newTorch) }

// A storage is the array that one or more tensors are views of.
type storage struct {
	kind         storageType
	count, start int64 // values, and where the first is in the file; start is 0 until known
}

type storageType struct {
	name string
	size int64
}

// A window is a part of a storage, in values.
type window struct {
	*storage
	first, length int64
}

// A view is a tensor as the pickle describes it.
type view struct {
	window
	shape, strides []int
}

// torchNames is all that a pickle may name.
var torchNames = map[string]any{
	"collections.OrderedDict":         constructor(newOrderedDict),
	"torch._utils._rebuild_tensor":    constructor(newView),
	"torch._utils._rebuild_tensor_v2": constructor(newView),
	"torch._utils._rebuild_parameter": constructor(func(args []any) (any, bool) { return argument[*view](args, 0) }),

	"torch.FloatStorage": storageType{"F32", 4}, "torch.HalfStorage": storageType{"F16", 2},
	"torch.BFloat16Storage": storageType{"BF16", 2}, "torch.DoubleStorage": storageType{"F64", 8},
	"torch.LongStorage": storageType{"I64", 8}, "torch.IntStorage": storageType{"I32", 4},
	"torch.ShortStorage": storageType{"I16", 2}, "torch.CharStorage": storageType{"I8", 1},
	"torch.ByteStorage": storageType{"U8", 1}, "torch.BoolStorage": storageType{"BOOL", 1},
}

func argument[T any](args []any, i int) (v T, ok bool) {
	if i < len(args) {
		v, ok = args[i].(T)
	}
	return v, ok
}

// items returns the contents of a list or tuple that holds only values of one type.
func items[T any](v any) ([]T, bool) {
	l, ok := v.(*list)
	if !ok {
		return nil, false
	}
	values := make([]T, len(l.items))
	for i := range values {
		if values[i], ok = argument[T](l.items, i); !ok {
			return nil, false
		}
	}
	return values, true
}

// newOrderedDict takes nothing or, from Python 2, a list of pairs. It uses the
// list up, so that a pickle cannot have one copied again and again.
func newOrderedDict(args []any) (any, bool) {
	d := &Dict{Items: map[string]any{}}
	if pairs, ok := argument[*list](args, 0); ok {
		for _, item := range pairs.items {
			pair, ok := item.(*list)
			if !ok || len(pair.items) != 2 {
				return nil, false
			}
			if key, ok := pair.items[0].(string); ok {
				d.Items[key] = pair.items[1]
			}
		}
		pairs.items, d.depth = nil, pairs.depth
	}
	return d, true
}

const maxDimensions = 8

// newView takes a storage, an offset, a shape and strides.
func newView(args []any) (any, bool) {
	w, isWindow := argument[window](args, 0)
	offset, isInt := argument[int](args, 1)
	var sizes [2][]int
	for i := range sizes {
		l, ok := argument[*list](args, 2+i)
		if !ok || len(l.items) > maxDimensions {
			return nil, false
		}
		if sizes[i], ok = items[int](l); !ok {
			return nil, false
		}
	}
	if !isWindow || !isInt || offset < 0 || int64(offset) > w.length || len(sizes[0]) != len(sizes[1]) {
		return nil, false
	}
	return &view{window{w.storage, w.first + int64(offset), w.length - int64(offset)}, sizes[0], sizes[1]}, true
}

// A torchReader gathers the storages that a file's pickle refers to.
type torchReader struct {
	*File
	storages map[string]*storage
}

// persistent takes "storage", a type, a key, a device, a count and, in the
// older form, None or a part of the storage as (key, offset, count).
func (r *torchReader) persistent(args []any) (any, bool) {
	kind, isType := argument[storageType](args, 1)
	key, isKey := argument[string](args, 2)
	count, isCount := argument[int](args, 4)
	if !isType || !isKey || !isCount || count < 0 || count > math.MaxInt/16 {
		return nil, false
	}
	s := cmp.Or(r.storages[key], &storage{kind: kind, count: int64(count)})
	r.storages[key] = s
	w, ok := window{s, 0, s.count}, s.kind == kind
	if part, isPart := argument[*list](args, 5); isPart {
		first, _ := argument[int](part.items, 1)
		length, _ := argument[int](part.items, 2)
		w.first, w.length, ok = int64(first), int64(length), ok && first >= 0 && length >= 0 && int64(length) <= s.count-int64(first)
	}
	return w, ok
}

func (r *torchReader) unpickler(start, size int64) *unpickler {
	return &unpickler{in: bufio.NewReader(io.NewSectionReader(r.data, start, size)), persistent: r.persistent}
}

var errNotTorch = errors.New("it does not start as a PyTorch file does")

func newTorch(name string, data io.ReaderAt, size int64) (*File, error) {
	f := &File{Name: name, Tensors: map[string]*Tensor{}, data: io.NewSectionReader(data, 0, size)}
	r := &torchReader{f, map[string]*storage{}}
	var start [4]byte
	if err := f.readAt(start[:], 0); err != nil {
		return nil, err
	}
	read := r.readLegacy
	if string(start[:]) == "PK\x03\x04" {
		read = r.readZip
	}
	object, err := read()
	for _, s := range r.storages {
		if err == nil && (s.start == 0 || s.count > (size-s.start)/s.kind.size) {
			err = errCutOff
		}
	}
	if err != nil {
		return nil, f.damaged(err.Error())
	}
	if f.Object, _ = object.(*Dict); f.Object == nil {
		return nil, f.damaged("it holds no dictionary of weights")
	}
	return f, f.Adopt(f.Object)
}

// readLegacy reads five pickles, and then each storage after its count.
func (r *torchReader) readLegacy() (any, error) {
	const magic = "\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"
	u := r.unpickler(0, r.data.Size())
	if found, _ := u.load().(string); found != magic {
		return nil, errNotTorch
	}
	u.load() // the version
	u.load() // about the system; the data is little-endian on all of them
	object := u.load()
	keys, ok := items[string](u.load())
	if !u.require(ok, errPickle) || u.err != nil {
		return nil, u.err
	}
	at := u.read
	for _, key := range keys {
		var count [8]byte
		if r.readAt(count[:], at) != nil {
			return nil, errCutOff
		}
		s := r.storages[key]
		if s == nil || binary.LittleEndian.Uint64(count[:]) != uint64(s.count) {
			return nil, errors.New("its data disagrees with its pickle")
		}
		s.start = at + int64(len(count))
		at = s.start + s.count*s.kind.size
	}
	return object, nil
}

// readZip reads NAME/data.pkl, and finds each storage at NAME/data/KEY.
func (r *torchReader) readZip() (any, error) {
	archive, err := zip.NewReader(r.data, r.data.Size())
	if err != nil || len(archive.File) == 0 {
		return nil, errCutOff // an archive's index is at its end
	}
	entries := map[string]*zip.File{}
	for _, entry := range archive.File {
		_, name, _ := strings.Cut(entry.Name, "/")
		entries[name] = entry
	}
	find := func(name string) (start, size int64, err error) {
		switch entry := entries[name]; {
		case entry == nil:
			return 0, 0, fmt.Errorf("the archive lacks %.80q", name)
		case entry.Method != zip.Store:
			return 0, 0, errors.New("the archive is compressed, which torch.save never does; if a checkpoint is inside, unpack it")
		default:
			start, err = entry.DataOffset()
			return start, int64(min(entry.UncompressedSize64, math.MaxInt64)), err
		}
	}
	if start, size, err := find("byteorder"); err == nil && r.unpickler(start, size).text(1) != "l" {
		return nil, errors.New("it was saved on a big-endian machine")
	}
	start, size, err := find("data.pkl")
	if err != nil {
		return nil, err
	}
	u := r.unpickler(start, size)
	object := u.load()
	for key, s := range r.storages {
		s.start, size, err = find(path.Join("data", key))
		u.require(err == nil, err)
		u.require(size >= s.count*s.kind.size, errCutOff)
	}
	return object, u.err
}

// Adopt adds the tensors of a dictionary in Object to Tensors.
func (f *File) Adopt(d *Dict) error {
	for name, item := range d.Items {
		if v, ok := item.(*view); ok {
			if f.Tensors[name] = v.tensor(f); f.Tensors[name] == nil {
				return f.damaged(fmt.Sprintf("the tensor %.80q does not fit its storage", name))
			}
		}
	}
	return nil
}

// mostRepeated bounds a view that has more values than it spans. Buffers of
// positions are such, and memory for a weight is taken before it is read.
const mostRepeated = 1 << 20

// tensor returns nil for a view that its storage cannot hold.
func (v *view) tensor(f *File) *Tensor {
	count, span, inOrder := int64(1), int64(1), true
	for i := len(v.shape) - 1; i >= 0 && count > 0; i-- {
		n, stride := int64(v.shape[i]), int64(v.strides[i])
		if n < 0 || stride < 0 || n > 1 && (count > math.MaxInt64/n || stride > (v.length-span)/(n-1)) {
			return nil
		}
		inOrder = inOrder && (n == 1 || stride == count)
		count, span = count*n, span+(n-1)*stride
	}
	if count == 0 {
		span, inOrder = 0, true
	} else if span > v.length || count > max(span, mostRepeated) {
		return nil
	}
	start := v.start + v.first*v.kind.size
	t := &Tensor{Type: v.kind.name, Shape: v.shape, Offsets: [2]int64{start, start + span*v.kind.size}, file: f}
	if !inOrder {
		stored := &Tensor{Type: t.Type, Offsets: t.Offsets, file: f}
		t.reordered = sync.OnceValues(func() ([]float32, error) {
			if count > span {
				return nil, f.damaged("one of its weights repeats its values")
			}
			values := make([]float32, span)
			err := stored.Read(values, 0)
			return gather(make([]float32, 0, count), values, v.shape, v.strides), err
		})
	}
	return t
}

// gather appends a view's values, row after row. Checkpoints converted from
// TensorFlow hold their matrices transposed.
func gather(dst, values []float32, shape, strides []int) []float32 {
	for i := range shape[0] {
		if len(shape) == 1 {
			dst = append(dst, values[i*strides[0]])
		} else {
			dst = gather(dst, values[i*strides[0]:], shape[1:], strides[1:])
		}
	}
	return dst
}
