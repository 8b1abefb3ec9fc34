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
	"github.com/parquet-go/parquet-go/compress/snappy"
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

// fastSnappy gives up a little compression for speed.
type fastSnappy struct{ *snappy.Codec }

func (fastSnappy) Encode(dst, src []byte) ([]byte, error) {
	return s2.EncodeSnappy(dst[:cap(dst)], src), nil
}

// A parquetEncoder encodes one batch of rows while it is given the next.
type parquetEncoder struct {
	writer  *parquet.GenericWriter[any]
	convert []func(string) parquet.Value
	split   bool // into row groups of bounded size

	filling, encoding []Cell     // row after row
	encoded           chan error // holds the last batch's result while none is being encoded
	values            []parquet.Value
	bytes, groupBytes int
}

func newParquetEncoder(w io.Writer, names []string, types []valueTypes, split bool) encoder {
	e, group := &parquetEncoder{split: split, encoded: make(chan error, 1)}, orderedGroup{Group: parquet.Group{}}
	e.encoded <- nil
	for i, name := range names {
		node, convert := parquetColumn(types[i])
		group.add(name, parquet.Optional(parquet.Encoded(node, &parquet.Plain)))
		e.convert = append(e.convert, convert)
	}
	e.writer = parquet.NewGenericWriter[any](w, parquet.NewSchema("schema", group), parquet.Compression(fastSnappy{&parquet.Snappy}))
	return e
}

func (e *parquetEncoder) write(_ Row, cells []Cell) error {
	e.filling = append(e.filling, cells...)
	if e.bytes += (Row{Cells: cells}).size(); e.bytes < 1<<20 {
		return nil
	}
	return e.handOver()
}

func (e *parquetEncoder) handOver() error {
	if err := <-e.encoded; err != nil {
		e.encoded <- err
		return err
	}
	e.filling, e.encoding = e.encoding[:0], e.filling
	e.bytes, e.groupBytes = 0, e.groupBytes+e.bytes
	go func() { e.encoded <- e.encode(e.encoding) }()
	return nil
}

func (e *parquetEncoder) encode(cells []Cell) error {
	for i, column := range e.writer.ColumnWriters() {
		e.values = e.values[:0]
		for n := i; n < len(cells); n += len(e.convert) {
			if cells[n].Kind == Null {
				e.values = append(e.values, parquet.NullValue().Level(0, 0, i))
			} else {
				e.values = append(e.values, e.convert[i](cells[n].Text).Level(0, 1, i))
			}
		}
		if _, err := column.WriteRowValues(e.values); err != nil {
			return err
		}
	}
	// A row group is held in memory until it ends.
	if !e.split || e.groupBytes < 64<<20 {
		return nil
	}
	e.groupBytes = 0
	return e.writer.Flush()
}

func (e *parquetEncoder) close() error {
	if err := cmp.Or(e.handOver(), <-e.encoded); err != nil {
		return err
	}
	return e.writer.Close()
}
