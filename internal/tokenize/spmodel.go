package tokenize

import (
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
)

// An spModel is the content of a SentencePiece model file, a protobuf message.
type spModel struct {
	pieces       []spPiece
	algorithm    uint64
	byteFallback bool

	charMap       []byte
	addSpace      bool // one space goes before the text
	spaceIsSuffix bool // or after it
	squeeze       bool // spaces are trimmed, and a run of them is one
	escape        bool // a space is written ▁
}

type spPiece struct {
	text  string
	score float32
	kind  uint64
}

// The algorithms, and the kinds of piece, as the file numbers them.
const (
	spUnigram, spBPE = 1, 2

	pieceNormal, pieceUnknown, pieceControl, pieceUser, pieceUnused, pieceByte = 1, 2, 3, 4, 5, 6
)

var errSentencePiece = errors.New("not a SentencePiece model, or a damaged one")

func parseSentencePiece(data []byte) (*spModel, error) {
	m := &spModel{algorithm: spUnigram, addSpace: true, squeeze: true, escape: true}
	ok, parts := true, 0
	fields := func(message []byte, visit func(field protowire.Number, n uint64, data []byte)) {
		ok = eachField(message, visit) && ok
	}
	fields(data, func(field protowire.Number, _ uint64, message []byte) {
		switch field {
		case 1:
			p := spPiece{kind: pieceNormal}
			fields(message, func(field protowire.Number, n uint64, data []byte) {
				switch field {
				case 1:
					p.text = string(data)
				case 2:
					p.score = math.Float32frombits(uint32(n))
				case 3:
					p.kind = n
				}
			})
			ok = ok && p.text != "" && utf8.ValidString(p.text) && math.Abs(float64(p.score)) < 1e30 && len(m.pieces) < maxValue-1
			if ok {
				m.pieces = append(m.pieces, p)
			}
		case 2:
			parts |= 1
			fields(message, func(field protowire.Number, n uint64, _ []byte) {
				switch field {
				case 3:
					m.algorithm = n
				case 24:
					m.spaceIsSuffix = n != 0
				case 35:
					m.byteFallback = n != 0
				}
			})
		case 3:
			parts |= 2
			fields(message, func(field protowire.Number, n uint64, data []byte) {
				switch field {
				case 2:
					m.charMap = data
				case 3:
					m.addSpace = n != 0
				case 4:
					m.squeeze = n != 0
				case 5:
					m.escape = n != 0
				}
			})
		}
	})
	switch {
	case !ok || len(m.pieces) == 0 || parts != 3: // a file cut short between pieces lacks the settings
		return nil, errSentencePiece
	case m.algorithm != spUnigram && m.algorithm != spBPE:
		return nil, fmt.Errorf("the SentencePiece model is of type %d: only unigram and BPE are supported", m.algorithm)
	}
	return m, nil
}

// eachField calls visit with each field's number or bytes, and reports whether
// the message is well formed.
func eachField(message []byte, visit func(field protowire.Number, n uint64, data []byte)) bool {
	for len(message) > 0 {
		field, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return false
		}
		_, _, tag := protowire.ConsumeTag(message)
		switch value := message[tag:size]; kind {
		case protowire.VarintType:
			n, _ := protowire.ConsumeVarint(value)
			visit(field, n, nil)
		case protowire.Fixed32Type:
			n, _ := protowire.ConsumeFixed32(value)
			visit(field, uint64(n), nil)
		case protowire.BytesType:
			data, _ := protowire.ConsumeBytes(value)
			visit(field, 0, data)
		}
		message = message[size:]
	}
	return true
}
