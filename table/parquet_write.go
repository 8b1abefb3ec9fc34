package table

import (
	"cmp"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/compress/snappy"
	"github.com/parquet-go/parquet-go/encoding"
)

// A valueTypes is the set of Parquet types that can hold a cell unchanged.
// Any cell fits a string.
type valueTypes uint8

const (
	asInteger valueTypes = 1 << iota
	asDouble
	asBoolean
	asDate
	asTimestamp
	anyType = 1<<iota - 1
)

func fits(c Cell) valueTypes {
	switch c.Kind {
	case Null:
		return anyType
	case Bool:
		return asBoolean
	case Number:
		n, err := strconv.ParseInt(c.Text, 10, 64)
		switch x, _ := strconv.ParseFloat(c.Text, 64); {
		case err == nil && (n > 1<<53 || n < -1<<53):
			return asInteger
		case err == nil:
			return asInteger | asDouble
		case strings.ContainsAny(c.Text, ".eE") && len(c.Text) <= 24 && !math.IsInf(x, 0):
			return asDouble
		}
	case Time:
		if t, ok := parseTime(c.Text); ok && len(c.Text) == len(time.DateOnly) {
			return asDate | asTimestamp
		} else if ok && t.Nanosecond()%1000 == 0 {
			return asTimestamp
		}
	}
	return 0
}

func parseTime(text string) (time.Time, bool) {
	layout := dateTimeLayout
	if len(text) == len(time.DateOnly) {
		layout = time.DateOnly
	}
	t, err := time.Parse(layout, text)
	return t, err == nil
}

// parquetColumn returns the narrowest of the types, and how to convert cells that fit it.
func parquetColumn(types valueTypes) (parquet.Node, func(string) parquet.Value) {
	switch {
	case types == anyType: // it is empty
	case types&asInteger != 0:
		return parquet.Int(64), func(text string) parquet.Value {
			n, _ := strconv.ParseInt(text, 10, 64)
			return parquet.Int64Value(n)
		}
	case types&asDouble != 0:
		return parquet.Leaf(parquet.DoubleType), func(text string) parquet.Value {
			x, _ := strconv.ParseFloat(text, 64)
			return parquet.DoubleValue(x)
		}
	case types&asBoolean != 0:
		return parquet.Leaf(parquet.BooleanType), func(text string) parquet.Value { return parquet.BooleanValue(text == "true") }
	case types&asDate != 0:
		return parquet.Date(), func(text string) parquet.Value {
			t, _ := parseTime(text)
			return parquet.Int32Value(int32(t.Unix() / (24 * 60 * 60)))
		}
	case types&asTimestamp != 0:
		return parquet.TimestampAdjusted(parquet.Microsecond, false), func(text string) parquet.Value {
			t, _ := parseTime(text)
			return parquet.Int64Value(t.UnixMicro())
		}
	}
	return parquet.String(), func(text string) parquet.Value { return parquet.ByteArrayValue([]byte(text)) }
}

// An orderedGroup keeps its columns in order; parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func (g *orderedGroup) add(name string, node parquet.Node) {
	g.Group[name] = node
	g.fields = append(g.fields, parquet.Group{name: node}.Fields()...)
}

// A copiedField has the type of another file's field but not its encoding,
// which the library may take for that of the levels and fail to write.
type copiedField struct {
	parquet.Field
	fields []parquet.Field
}

func copyField(field parquet.Field) parquet.Field {
	c := copiedField{Field: field}
	for _, child := range field.Fields() {
		c.fields = append(c.fields, copyField(child))
	}
	return c
}

func (c copiedField) Fields() []parquet.Field   { return c.fields }
func (copiedField) Encoding() encoding.Encoding { return &parquet.Plain }
func (copiedField) Compression() compress.Codec { return nil }

// fastSnappy gives up a little compression for speed.
type fastSnappy struct{ *snappy.Codec }

func (fastSnappy) Encode(dst, src []byte) ([]byte, error) {
	return s2.EncodeSnappy(dst[:cap(dst)], src), nil
}

// A parquetEncoder encodes one batch of rows while it is given the next.
type parquetEncoder struct {
	writer  *parquet.GenericWriter[any]
	copied  int // the first columns, whose values come from the input's own rows
	leaves  int // of those columns
	convert []func(string) parquet.Value

	filling, encoding parquetBatch
	encoded           chan error // holds the last batch's result while none is being encoded
	rows              []parquet.Row
	groupBytes        int
}

type parquetBatch struct {
	copied []*parquet.Row
	cells  []Cell // the other columns, row after row
	bytes  int
}

// newParquetEncoder takes the first columns from copied, if it is not nil.
func newParquetEncoder(w io.Writer, names []string, types []valueTypes, copied *parquetSchema) encoder {
	e, group := &parquetEncoder{encoded: make(chan error, 1)}, orderedGroup{Group: parquet.Group{}}
	e.encoded <- nil
	if copied != nil {
		e.copied, e.leaves = len(copied.Fields()), copied.root.end
		for _, field := range copied.Fields() {
			group.add(field.Name(), copyField(field))
		}
	}
	for i := e.copied; i < len(names); i++ {
		node, convert := parquetColumn(types[i])
		group.add(names[i], parquet.Optional(parquet.Encoded(node, &parquet.Plain)))
		e.convert = append(e.convert, convert)
	}
	e.writer = parquet.NewGenericWriter[any](w, parquet.NewSchema("schema", group), parquet.Compression(fastSnappy{&parquet.Snappy}))
	if copied != nil && copied.pandas != "" {
		e.writer.SetKeyValueMetadata("pandas", copied.pandas)
	}
	return e
}

func (e *parquetEncoder) write(row Row, cells []Cell) error {
	b := &e.filling
	raw, _ := row.raw.(*parquet.Row)
	b.copied, b.cells, b.bytes = append(b.copied, raw), append(b.cells, cells[e.copied:]...), b.bytes+Row{Cells: cells}.size()
	if b.bytes < 2<<20 {
		return nil
	}
	return e.handOver()
}

func (e *parquetEncoder) handOver() error {
	if err := <-e.encoded; err != nil {
		e.encoded <- err
		return err
	}
	e.filling, e.encoding = parquetBatch{copied: e.encoding.copied[:0], cells: e.encoding.cells[:0]}, e.filling
	go func() { e.encoded <- e.encode(e.encoding) }()
	return nil
}

func (e *parquetEncoder) encode(b parquetBatch) error {
	for len(e.rows) < len(b.copied) {
		e.rows = append(e.rows, nil)
	}
	for n, raw := range b.copied {
		out := e.rows[n][:0]
		if e.copied > 0 {
			out = append(out, *raw...)
		}
		for i, convert := range e.convert {
			if c := b.cells[n*len(e.convert)+i]; c.Kind == Null {
				out = append(out, parquet.NullValue().Level(0, 0, e.leaves+i))
			} else {
				out = append(out, convert(c.Text).Level(0, 1, e.leaves+i))
			}
		}
		e.rows[n] = out
	}
	_, err := e.writer.WriteRows(e.rows[:len(b.copied)])
	// A row group is held in memory until it ends.
	if e.groupBytes += b.bytes; err == nil && e.groupBytes >= 64<<20 {
		e.groupBytes, err = 0, e.writer.Flush()
	}
	return err
}

func (e *parquetEncoder) close() error {
	if err := cmp.Or(e.handOver(), <-e.encoded); err != nil {
		return err
	}
	return e.writer.Close()
}
