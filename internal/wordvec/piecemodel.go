package wordvec

import (
	"encoding/binary"
	"math"
)

// PieceModel returns the SentencePiece model file, of type BPE, for pieces that
// begin with Reserved and are in the order of their merging. It leaves text as
// it is but for spaces.
func PieceModel(pieces []string) []byte {
	// A field of a protocol buffer starts with eight times its number plus its type.
	const varint, counted, fixed32 = 0, 2, 5
	nested := func(dst []byte, field byte, body []byte) []byte {
		return append(binary.AppendUvarint(append(dst, field<<3|counted), uint64(len(body))), body...)
	}
	const unknown, control, bpe = 2, 3, 2
	var model, piece []byte
	for id, text := range pieces {
		score := float32(min(len(Reserved)-id, 0))
		piece = binary.LittleEndian.AppendUint32(append(nested(piece[:0], 1, []byte(text)), 2<<3|fixed32), math.Float32bits(score))
		if id == 0 {
			piece = append(piece, 3<<3|varint, unknown)
		} else if id < len(Reserved) {
			piece = append(piece, 3<<3|varint, control)
		}
		model = nested(model, 1, piece)
	}
	trainer := binary.AppendUvarint([]byte{3<<3 | varint, bpe, 4<<3 | varint}, uint64(len(pieces)))
	return nested(nested(model, 2, trainer), 3, nested(nil, 1, []byte("identity")))
}
