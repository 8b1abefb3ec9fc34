package table

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// A parquetSchema is a file's schema, and the same as a tree of shapes.
type parquetSchema struct {
	*parquet.Schema
	root   shape
	pandas string // its note of the index and the time zones
}

// A shape is a node of the schema, with what is needed to put its values
// together again from the flat lists of its leaves.
type shape struct {
	name                string
	children            []shape
	first, end          int // its leaves
	defined, repetition int // the levels at which it is present, and repeats
	repeated            bool
	wrapper             bool // one of the levels of a LIST or MAP, which stands for its only child
	logical             any
}

func newShape(node parquet.Node, name string, parent shape, leaves *int, depth int) shape {
	if depth > maxDepth {
		panic(fmt.Sprintf("it is nested deeper than the limit of %d", maxDepth))
	}
	s := shape{name: name, first: *leaves, defined: parent.defined, repetition: parent.repetition, repeated: node.Repeated()}
	if depth > 0 && !node.Required() {
		s.defined++
	}
	if depth > 0 && s.repeated {
		s.repetition++
	}
	if logical := node.Type().LogicalType(); logical != nil {
		s.logical = logical.Value
	}
	if node.Leaf() {
		*leaves++
	} else {
		fields := node.Fields()
		s.wrapper = depth > 0 && len(fields) == 1 && (fields[0].Repeated() && s.logical != nil || s.repeated && parent.wrapper)
		for _, field := range fields {
			s.children = append(s.children, newShape(field, field.Name(), s, leaves, depth+1))
		}
	}
	s.end = *leaves
	return s
}

// damaged turns the library's panics on corrupt files into an error.
func damaged(name string, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%v", cause)
	}
	if *err != nil && *err != io.EOF { //nolint:errorlint // a wrapped EOF is a cut-off file, and must not pass for the end
		*err = fmt.Errorf("%s: cannot read this Parquet file: %s", name, (*err).Error())
	}
}

func readParquet(in *input, data *io.SectionReader, _ *Options) (_ []*Source, err error) {
	defer damaged(in.name(), &err)
	file, err := parquet.OpenFile(data, data.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(64<<10))
	if err != nil {
		return nil, err
	}
	for _, group := range file.Metadata().RowGroups {
		for _, column := range group.Columns {
			if err := checkUnpacked(uint64(column.MetaData.TotalUncompressedSize), data.Size()); err != nil {
				return nil, err
			}
		}
	}
	leaves := 0
	schema := &parquetSchema{Schema: file.Schema(), root: newShape(file.Schema(), "", shape{}, &leaves, 0)}
	schema.pandas, _ = file.Lookup("pandas")
	if leaves == 0 || leaves > maxColumns {
		return nil, fmt.Errorf("it has %d columns, and the limit is %d", leaves, maxColumns)
	}
	s := &Source{Name: in.name(), format: Parquet, schema: schema}
	for _, column := range schema.root.children {
		s.Columns = append(s.Columns, column.name)
	}
	rows := &parquetRows{groups: file.RowGroups(), values: make([][]parquet.Value, leaves)}
	next := func(s *Source) (row Row, err error) {
		defer damaged(s.Name, &err)
		row, err = rows.next(schema)
		row.offset = int64(float64(data.Size()) * float64(row.Line) / float64(max(file.NumRows(), 1)))
		return row, err
	}
	head, err := sample(s, next)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	s.profile(head)
	s.empty = head == nil
	s.next = replay(head, next)
	return []*Source{s}, nil
}

type parquetRows struct {
	groups  []parquet.RowGroup
	group   parquet.Rows
	pending []parquet.Row
	cells   []Cell            // room for those of pending
	values  [][]parquet.Value // what is left of the current row, by leaf
	line    int
}

func (r *parquetRows) next(schema *parquetSchema) (Row, error) {
	for len(r.pending) == 0 {
		if r.group == nil {
			if len(r.groups) == 0 {
				return Row{}, io.EOF
			}
			r.group, r.groups = r.groups[0].Rows(), r.groups[1:]
		}
		// Each batch gets new memory, so its rows stay valid: the library leaves
		// the pages that their bytes point into to the garbage collector.
		const batch = 64
		leaves := schema.root.end
		r.pending = slices.AppendSeq(make([]parquet.Row, 0, batch), slices.Chunk(make(parquet.Row, batch*leaves), leaves))
		n, err := r.group.ReadRows(r.pending)
		r.pending, r.cells = r.pending[:n], make([]Cell, n*len(schema.root.children))
		switch {
		case err == io.EOF: //nolint:errorlint // as in damaged
			r.group.Close()
			r.group = nil
		case err != nil || n == 0:
			return Row{}, cmp.Or(err, io.ErrNoProgress)
		}
	}
	raw, width := &r.pending[0], len(schema.root.children)
	r.pending = r.pending[1:]
	r.line++
	raw.Range(func(leaf int, values []parquet.Value) bool {
		r.values[leaf] = values
		return true
	})
	row := Row{Line: r.line, raw: raw, Cells: r.cells[:width:width]}
	r.cells = r.cells[width:]
	for i := range row.Cells {
		row.Cells[i] = r.cell(&schema.root.children[i])
	}
	if row.size() > maxRowBytes {
		return Row{}, fmt.Errorf("row %d is longer than the limit of %d MB", r.line, maxRowBytes>>20)
	}
	return row, nil
}

// cell takes the values of one shape. Lists and groups become JSON.
func (r *parquetRows) cell(s *shape) Cell {
	if s.first == s.end {
		return Cell{Kind: Null}
	}
	if r.values[s.first][0].DefinitionLevel() < s.defined {
		for leaf := s.first; leaf < s.end; leaf++ {
			r.values[leaf] = r.values[leaf][1:]
		}
		if s.repeated {
			return Cell{Text: "[]", Kind: JSON}
		}
		return Cell{Kind: Null}
	}
	if !s.repeated {
		return r.element(s)
	}
	out := appendJSON([]byte("["), r.element(s))
	for len(r.values[s.first]) > 0 && r.values[s.first][0].RepetitionLevel() == s.repetition {
		out = appendJSON(append(out, ','), r.element(s))
	}
	return Cell{Text: string(out) + "]", Kind: JSON}
}

func (r *parquetRows) element(s *shape) Cell {
	switch {
	case s.children == nil:
		value := r.values[s.first][0]
		r.values[s.first] = r.values[s.first][1:]
		return parquetCell(value, s.logical)
	case s.wrapper:
		return r.cell(&s.children[0])
	}
	var out []byte
	for i := range s.children {
		out = append(appendJSON(append(out, ','), Cell{Text: s.children[i].name}), ':')
		out = appendJSON(out, r.cell(&s.children[i]))
	}
	return Cell{Text: "{" + string(out[1:]) + "}", Kind: JSON}
}

func parquetCell(v parquet.Value, logical any) Cell {
	switch t := logical.(type) {
	case *format.DateType:
		return Cell{Text: time.Unix(int64(v.Int32())*24*60*60, 0).UTC().Format(time.DateOnly), Kind: Time}
	case *format.TimeType:
		return Cell{Text: instant(integer(v), t.Unit).Format(clockLayout), Kind: Time}
	case *format.TimestampType:
		if t.IsAdjustedToUTC {
			return Cell{Text: instant(v.Int64(), t.Unit).Format(time.RFC3339Nano), Kind: Time}
		}
		return Cell{Text: instant(v.Int64(), t.Unit).Format(dateTimeLayout), Kind: Time}
	case *format.DecimalType:
		return decimalCell(v, int(t.Scale))
	case *format.UUIDType:
		b := v.ByteArray()
		return Cell{Text: fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])}
	case *format.IntType:
		if !t.IsSigned && v.Kind() == parquet.Int32 {
			return Cell{Text: strconv.FormatUint(uint64(v.Uint32()), 10), Kind: Number}
		} else if !t.IsSigned {
			return Cell{Text: strconv.FormatUint(v.Uint64(), 10), Kind: Number}
		}
	}
	switch v.Kind() {
	case parquet.Boolean:
		return Cell{Text: strconv.FormatBool(v.Boolean()), Kind: Bool}
	case parquet.Int32, parquet.Int64:
		return Cell{Text: strconv.FormatInt(integer(v), 10), Kind: Number}
	case parquet.Int96: // Spark's timestamp: nanoseconds, then a Julian day
		const unixDay = 2440588
		n := v.Int96()
		t := time.Unix((int64(n[2])-unixDay)*24*60*60, int64(n[1])<<32|int64(n[0]))
		return Cell{Text: t.UTC().Format(dateTimeLayout), Kind: Time}
	case parquet.Float:
		return floatCell(float64(v.Float()), 32)
	case parquet.Double:
		return floatCell(v.Double(), 64)
	}
	if _, isText := logical.(*format.StringType); isText || utf8.Valid(v.ByteArray()) {
		return Cell{Text: string(v.ByteArray())}
	}
	return Cell{Text: base64.StdEncoding.EncodeToString(v.ByteArray())}
}

func integer(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func instant(count int64, unit format.TimeUnit) time.Time {
	tick := int64(unit.Value.Duration())
	perSecond := int64(time.Second) / tick
	return time.Unix(count/perSecond, count%perSecond*tick).UTC()
}

func floatCell(x float64, bits int) Cell {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return Cell{Text: strconv.FormatFloat(x, 'g', -1, bits)}
	}
	return Cell{Text: formatFloat(x, bits), Kind: Number}
}

func decimalCell(v parquet.Value, scale int) Cell {
	n := new(big.Int)
	if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
		n.SetInt64(integer(v))
	} else if b := v.ByteArray(); len(b) > 0 { // two's complement
		if n.SetBytes(b); b[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
		}
	}
	if scale < 0 || scale > 1000 {
		panic("a decimal has an impossible scale")
	}
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return Cell{Text: new(big.Rat).SetFrac(n, unit).FloatString(scale), Kind: Number}
}

// sameSchema reports whether all sources are Parquet files whose rows can be copied as they are.
func sameSchema(sources []*Source) bool {
	return !slices.ContainsFunc(sources, func(s *Source) bool {
		return s.schema == nil || !parquet.EqualNodes(s.schema.Schema, sources[0].schema.Schema)
	})
}
