package tokenize

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"unsafe"
)

// Version numbers the layout and meaning of the block that Compile returns.
const Version = 1

// A block is a sequence of tables in the machine's byte order, each aligned to
// a cache line, then a header in JSON, then a trailer.

type header struct {
	Size           int
	Unknown        int32
	Prefix, Suffix []int32

	Raw, Normalized addedHeader // tokens to find before and after normalising
	Steps           []step
	Split           splitter

	Model           string
	Vocab           section
	Continued       string  // WordPiece
	MaxChars        int     // WordPiece
	Scores          section // Unigram
	UnknownScore    float64 // Unigram
	ByteIDs, Merges section // BPE
}

type addedHeader struct{ Index, Tokens section }

// A section is where a table lies in the block, in bytes.
type section struct{ Start, End int }

// The trailer is the header's length, its checksum and the version.
const trailerSize = 12

const tableAlign = 64

var errBlock = errors.New("the compiled tokenizer is damaged, or from another version")

// A blockWriter gathers tables, and copies them only once, when it finishes.
type blockWriter struct {
	tables [][]byte
	size   int
}

func alignUp(n int) int { return (n + tableAlign - 1) &^ (tableAlign - 1) }

// put adds a table, whose items must hold no pointers.
func put[T any](w *blockWriter, table []T) section {
	var item T
	data := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(table))), len(table)*int(unsafe.Sizeof(item)))
	at := section{w.size, w.size + len(data)}
	w.tables, w.size = append(w.tables, data), alignUp(at.End)
	return at
}

func (w *blockWriter) finish(h *header) ([]byte, error) {
	text, err := json.Marshal(h)
	if err != nil {
		return nil, err
	}
	block := make([]byte, 0, w.size+len(text)+trailerSize)
	for _, table := range w.tables {
		block = append(block, table...)
		block = block[:alignUp(len(block))]
	}
	block = append(block, text...)
	for _, n := range []uint32{uint32(len(text)), crc32.ChecksumIEEE(text), Version} {
		block = binary.NativeEndian.AppendUint32(block, n)
	}
	return block, nil
}

// A blockReader remembers whether any table was out of place.
type blockReader struct {
	block   []byte
	damaged bool
}

func readHeader(block []byte) (*header, error) {
	end := len(block) - trailerSize
	if end < 0 {
		return nil, errBlock
	}
	field := func(i int) uint32 { return binary.NativeEndian.Uint32(block[end+4*i:]) }
	if field(2) != Version || uint64(field(0)) > uint64(end) {
		return nil, errBlock
	}
	text, h := block[end-int(field(0)):end], new(header)
	if crc32.ChecksumIEEE(text) != field(1) || json.Unmarshal(text, h) != nil {
		return nil, errBlock
	}
	return h, nil
}

// view returns a table without copying it. One that is out of place, or has
// fewer than least items, reads as that many zeros.
func view[T any](r *blockReader, at section, least int) []T {
	var item T
	if 0 <= at.Start && at.Start <= at.End && at.End < len(r.block) {
		first, n := unsafe.Pointer(&r.block[at.Start]), (at.End-at.Start)/int(unsafe.Sizeof(item))
		if n >= least && uintptr(first)%unsafe.Alignof(item) == 0 {
			return unsafe.Slice((*T)(first), n)
		}
	}
	r.damaged = true
	return make([]T, least)
}

// asString returns b as a string, which is valid while b does not change.
func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
