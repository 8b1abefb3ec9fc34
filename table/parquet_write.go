package table

import (
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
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
	return parquet.String(), func(text string) parquet.Value { return parquet.ValueOf(text) }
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

type parquetEncoder struct {
	writer   *parquet.Writer
	copied   int // the first columns, whose values come from the input's own rows
	leaves   int // of those columns
	convert  []func(string) parquet.Value
	rows     []parquet.Row
	pending  int // rows that are not yet with the writer
	buffered int // bytes in the row group
}

// newParquetEncoder takes the first columns from copied, if it is not nil.
func newParquetEncoder(w io.Writer, names []string, types []valueTypes, copied *parquetSchema) encoder {
	e, group := &parquetEncoder{rows: make([]parquet.Row, 64)}, orderedGroup{Group: parquet.Group{}}
	if copied != nil {
		e.copied, e.leaves = len(copied.Fields()), copied.root.end
		for _, field := range copied.Fields() {
			group.add(field.Name(), field)
		}
	}
	for i := e.copied; i < len(names); i++ {
		node, convert := parquetColumn(types[i])
		group.add(names[i], parquet.Optional(parquet.Encoded(node, &parquet.Plain)))
		e.convert = append(e.convert, convert)
	}
	e.writer = parquet.NewWriter(w, parquet.NewSchema("schema", group), parquet.Compression(&parquet.Snappy))
	if copied != nil && copied.pandas != "" {
		e.writer.SetKeyValueMetadata("pandas", copied.pandas)
	}
	return e
}

func (e *parquetEncoder) write(row Row, cells []Cell) error {
	out := e.rows[e.pending][:0]
	if e.copied > 0 {
		out = append(out, row.raw.(parquet.Row)...)
	}
	for i, c := range cells[e.copied:] {
		if c.Kind == Null {
			out = append(out, parquet.NullValue().Level(0, 0, e.leaves+i))
		} else {
			out = append(out, e.convert[i](c.Text).Level(0, 1, e.leaves+i))
		}
	}
	e.rows[e.pending] = out
	e.buffered += row.size()
	const groupBytes = 32 << 20
	if e.pending++; e.pending < len(e.rows) && e.buffered < groupBytes {
		return nil
	}
	_, err := e.writer.WriteRows(e.rows[:e.pending])
	if e.pending = 0; err == nil && e.buffered >= groupBytes {
		e.buffered, err = 0, e.writer.Flush()
	}
	return err
}

func (e *parquetEncoder) close() error {
	if _, err := e.writer.WriteRows(e.rows[:e.pending]); err != nil {
		return err
	}
	return e.writer.Close()
}
