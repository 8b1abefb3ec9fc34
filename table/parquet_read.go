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

// newShape takes the shape's elements off the front of the file's schema, which
// has logical types that node lacks.
func newShape(node parquet.Node, parent shape, elements *[]format.SchemaElement, leaves *int, depth int) shape {
	if depth > maxDepth {
		panic(fmt.Sprintf("it is nested deeper than the limit of %d", maxDepth))
	}
	element := (*elements)[0]
	*elements = (*elements)[1:]
	s := shape{name: element.Name, logical: element.LogicalType.Value, first: *leaves, defined: parent.defined, repetition: parent.repetition, repeated: node.Repeated()}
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
			s.children = append(s.children, newShape(field, s, elements, leaves, depth+1))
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

func openParquet(data io.ReaderAt, size int64) (*parquet.File, error) {
	return parquet.OpenFile(data, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(64<<10))
}

func readParquet(in *input, data *io.SectionReader, _ *Options) ([]*Source, error) {
	s := &Source{Name: in.name(), format: Parquet}
	rows, err := newParquetRows(s, data)
	if err != nil {
		return nil, err
	}
	next := func(*Source) (Row, error) { return rows.next() }
	head, err := sample(s, next)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	s.profile(head)
	s.empty = head == nil
	s.next = replay(head, next)
	return []*Source{s}, nil
}

func newParquetRows(s *Source, data *io.SectionReader) (_ *parquetRows, err error) {
	defer damaged(s.Name, &err)
	file, err := openParquet(data, data.Size())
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
	leaves, elements := 0, []format.SchemaElement(file.Metadata().Schema)
	root := newShape(file.Schema(), shape{}, &elements, &leaves, 0)
	if leaves == 0 || leaves > maxColumns {
		return nil, fmt.Errorf("it has %d columns, and the limit is %d", leaves, maxColumns)
	}
	s.parquet = file
	for _, column := range root.children {
		s.Columns = append(s.Columns, column.name)
	}
	// The library fails on the empty row group of an empty file.
	groups := slices.DeleteFunc(slices.Clone(file.RowGroups()), func(g parquet.RowGroup) bool { return g.NumRows() == 0 })
	r := &parquetRows{
		name: s.Name, root: root, groups: groups, values: make([][]parquet.Value, leaves),
		rowBytes: float64(data.Size()) / float64(max(file.NumRows(), 1)), ahead: make(chan parquetBatch, 1),
	}
	go r.decodeAhead()
	return r, nil
}

// parquetRows decodes one batch of rows while the last is being used.
type parquetRows struct {
	current parquetBatch
	ahead   chan parquetBatch

	// For decodeAhead alone:
	name     string
	root     shape
	rowBytes float64
	groups   []parquet.RowGroup
	group    parquet.Rows
	raw      [64]parquet.Row
	values   [][]parquet.Value // what is left of the current row, by leaf
	line     int
}

type parquetBatch struct {
	rows []Row
	size int
	err  error // comes after the rows
}

func (r *parquetRows) next() (Row, error) {
	for len(r.current.rows) == 0 {
		if r.current.err != nil {
			return Row{}, r.current.err
		}
		if r.current = <-r.ahead; r.current.err == nil {
			go r.decodeAhead()
		}
	}
	row := r.current.rows[0]
	r.current.rows = r.current.rows[1:]
	return row, nil
}

func (r *parquetRows) decodeAhead() {
	const most = 2048
	b := parquetBatch{rows: make([]Row, 0, most)}
	for b.err == nil && b.size < 1<<20 && len(b.rows)+len(r.raw) <= most {
		b.err = r.decode(&b)
	}
	r.ahead <- b
}

func (r *parquetRows) decode(b *parquetBatch) (err error) {
	defer damaged(r.name, &err)
	if r.group == nil {
		if len(r.groups) == 0 {
			return io.EOF
		}
		r.group, r.groups = r.groups[0].Rows(), r.groups[1:]
	}
	n, err := r.group.ReadRows(r.raw[:])
	width := len(r.root.children)
	cells := make([]Cell, n*width)
	for k, raw := range r.raw[:n] {
		for leaf, values := range raw.Range {
			r.values[leaf] = values
		}
		r.line++
		row := Row{Line: r.line, offset: int64(r.rowBytes * float64(r.line)), Cells: cells[k*width:][:width:width]}
		for i := range row.Cells {
			row.Cells[i] = r.cell(&r.root.children[i])
		}
		size := row.size()
		if size > maxRowBytes {
			return fmt.Errorf("row %d is longer than the limit of %d MB", r.line, maxRowBytes>>20)
		}
		b.rows, b.size = append(b.rows, row), b.size+size
	}
	switch {
	case err == io.EOF: //nolint:errorlint // as in damaged
		r.group.Close()
		r.group = nil
	case err != nil || n == 0:
		return cmp.Or(err, io.ErrNoProgress)
	}
	return nil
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
	case *format.Float16Type:
		return floatCell(halfFloat(little.Uint16(v.ByteArray())), 32)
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

func halfFloat(bits uint16) float64 {
	sign, rest := uint32(bits&0x8000)<<16, uint32(bits&0x7fff)<<13
	if bits&0x7c00 == 0x7c00 { // infinite, or not a number
		return float64(math.Float32frombits(sign | 0x7f800000 | rest))
	}
	return float64(math.Float32frombits(sign|rest)) * 0x1p112 // the exponents' biases differ by 112
}

// floatCell treats what is not a number as jsonCell does.
func floatCell(x float64, bits int) Cell {
	switch {
	case math.IsNaN(x):
		return Cell{Kind: Null}
	case math.IsInf(x, 1):
		return Cell{Text: "Infinity"}
	case math.IsInf(x, -1):
		return Cell{Text: "-Infinity"}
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
