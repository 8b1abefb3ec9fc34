package table

import (
	"encoding/base64"
	"encoding/binary"
	"slices"
)

// Under this key, pyarrow and Polars keep the types that Parquet lacks:
// categories, durations, named time zones. They ignore it unless it lists every column.
const arrowKey = "ARROW:schema"

var little = binary.LittleEndian

// extendArrowSchema adds columns to a schema message, which is a FlatBuffer
// (Arrow's Message.fbs and Schema.fbs). Offsets there point only forward, so
// the new list of fields comes after the message, and before a second copy of
// it that serves for the old fields.
func extendArrowSchema(note string, names []string, types []valueTypes) (_ string, err error) {
	defer damaged(arrowKey, &err)
	framed, err := base64.StdEncoding.DecodeString(note)
	if err != nil {
		return "", err
	}
	old := slices.Clip(framed[8:])
	follow := func(at int) int { return at + int(little.Uint32(old[at:])) }
	const messageHeader, schemaFields = 2, 1
	listSlot := flatSlot(old, follow(flatSlot(old, follow(0), messageHeader)), schemaFields)
	oldList := follow(listSlot)
	kept := min(int(little.Uint32(old[oldList:])), maxColumns)

	out := padTo8(slices.Clone(old))
	list := len(out)
	out = padTo8(append(little.AppendUint32(out, uint32(kept+len(names))), make([]byte, 4*(kept+len(names)))...))
	point := func(from, to int) { little.PutUint32(out[from:], uint32(to-from)) }
	point(listSlot, list)
	for i := range kept {
		point(list+4+4*i, len(out)+follow(oldList+4+4*i))
	}
	out = padTo8(append(out, old...))
	for i, name := range names {
		point(list+4+4*(kept+i), len(out)+arrowFieldStart)
		out = appendArrowField(out, name, types[i] == asDouble)
	}
	return base64.StdEncoding.EncodeToString(append(little.AppendUint32([]byte("\xff\xff\xff\xff"), uint32(len(out))), out...)), nil
}

// flatSlot returns where a table keeps its nth member.
func flatSlot(b []byte, table, n int) int {
	vtable := table - int(int32(little.Uint32(b[table:])))
	return table + int(little.Uint16(b[vtable+4+2*n:]))
}

const arrowFieldStart = 16

// appendArrowField writes a nullable field of strings or doubles.
func appendArrowField(out []byte, name string, double bool) []byte {
	const floatingPoint, utf8, doublePrecision = 3, 5, 2
	kind := uint16(utf8)
	if double {
		kind = floatingPoint
	}
	for _, word := range []uint16{
		16, 20, 4, 16, 17, 8, 0, 12, // vtable: two sizes; name, nullable, kind, type, dictionary, children
		16, 0, 36, 0, 20, 0, 24, 0, 1 | kind<<8, 0, // field: offsets to vtable, name, type and children; nullable, kind
		6, 8, 4, 0, // the type's vtable
		8, 0, doublePrecision, 0, // the type; strings ignore the precision
		0, 0, // no children
	} {
		out = little.AppendUint16(out, word)
	}
	return padTo8(append(little.AppendUint32(out, uint32(len(name))), name+"\x00"...))
}

func padTo8(b []byte) []byte { return append(b, make([]byte, -len(b)&7)...) }
