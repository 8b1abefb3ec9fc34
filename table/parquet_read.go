package table

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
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
	signed              bool // a plain 64-bit integer
	logical             any
}

// newShape takes the shape's elements off the front of the file's schema, which
// has logical types that node lacks.
func newShape(node parquet.Node, parent shape, elements *[]format.SchemaElement, leaves *int, depth int) shape {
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
		integer, _ := s.logical.(*format.IntType)
		s.signed = node.Type().Kind() == parquet.Int64 && (s.logical == nil || integer != nil && integer.IsSigned)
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

// checkSchema applies the limits before the library opens a file, which takes
// memory by the square of the depth. It leaves other faults to the library.
func checkSchema(data *io.SectionReader) error {
	var tail [8]byte
	_, err := data.ReadAt(tail[:], data.Size()-8)
	size := int64(binary.LittleEndian.Uint32(tail[:]))
	if err != nil || size > data.Size()-8 || string(tail[4:]) != parquetMagic {
		return nil
	}
	var meta struct {
		Schema thrift.Slice[format.SchemaElement] `thrift:"2,required"`
	}
	footer := make([]byte, size)
	if _, err := data.ReadAt(footer, data.Size()-8-size); err != nil {
		return err
	}
	_ = thrift.NewDecoder(new(thrift.CompactProtocol).NewReaderFromBytes(footer)).Decode(&meta)
	var toCome []int32 // the children that each enclosing group has yet to list
	leaves := 0
	for _, element := range meta.Schema {
		if len(toCome) > maxDepth {
			return fmt.Errorf("it is nested deeper than the limit of %d", maxDepth)
		} else if len(toCome) > 0 {
			toCome[len(toCome)-1]--
		}
		if toCome = append(toCome, element.NumChildren.V); element.NumChildren.V <= 0 {
			leaves++
		}
		for len(toCome) > 0 && toCome[len(toCome)-1] <= 0 {
			toCome = toCome[:len(toCome)-1]
		}
	}
	if leaves > maxColumns {
		return fmt.Errorf("it has %d columns, and the limit is %d", leaves, maxColumns)
	}
	return nil
}

func readParquet(in *input, data *io.SectionReader) ([]*Source, error) {
	s := &Source{Name: in.name(), format: Parquet}
	rows, err := newParquetRows(s, in, data)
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

func newParquetRows(s *Source, in *input, data *io.SectionReader) (_ *parquetRows, err error) {
	defer damaged(s.Name, &err)
	if err := checkSchema(data); err != nil {
		return nil, err
	}
	file, err := openParquet(data, data.Size())
	if err != nil {
		return nil, err
	}
	for _, group := range file.Metadata().RowGroups {
		for _, column := range group.Columns {
			if err := in.checkUnpacked(uint64(column.MetaData.TotalUncompressedSize), data.Size()); err != nil {
				return nil, err
			}
		}
	}
	leaves, elements := 0, []format.SchemaElement(file.Metadata().Schema)
	root := newShape(file.Schema(), shape{}, &elements, &leaves, 0)
	if leaves == 0 {
		return nil, errors.New("it has no columns")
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
	texts    strings.Builder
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
		if _, isText := s.logical.(*format.StringType); isText {
			return Cell{Text: r.keep(value.ByteArray())}
		} else if s.signed {
			var digits [20]byte
			return Cell{Text: r.keep(strconv.AppendInt(digits[:0], value.Int64(), 10)), Kind: Number}
		}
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

// keep makes the commonest cells without an allocation for each.
func (r *parquetRows) keep(text []byte) string {
	if r.texts.Cap()-r.texts.Len() < len(text) {
		r.texts.Reset()
		r.texts.Grow(max(len(text), 16<<10))
	}
	r.texts.Write(text)
	return r.texts.String()[r.texts.Len()-len(text):]
}
