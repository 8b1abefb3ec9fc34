package table

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// A parquetCopier adds columns to Parquet files without touching their own.
// Each row group is the input's compressed chunks, byte for byte, and then
// those of a small file that holds the added columns alone.
type parquetCopier struct {
	w       io.Writer
	written int64
	footer  parquetFooter
	group   parquetGroup // being written
	copied  chan error   // the result of copying its input's chunks, which goes on while its rows come

	reader  *Reader
	sources []*Source // that are still to be opened
	file    *parquet.File
	groups  []format.RowGroup // what is left of file
	line    int               // of the last row given
	rows    int64             // given so far, of groups[0]

	own       int
	newAdded  func(io.Writer) encoder
	added     encoder
	addedFile bytes.Buffer
}

// These are the parts of Parquet's footer that stay true of a chunk that has
// moved. The library's types would claim no nulls where there are no statistics.
type (
	parquetFooter struct {
		Version   int32                  `thrift:"1,required"`
		Schema    []format.SchemaElement `thrift:"2,required"`
		Rows      int64                  `thrift:"3,required"`
		Groups    []parquetGroup         `thrift:"4,required"`
		Notes     []format.KeyValue      `thrift:"5,optional"`
		CreatedBy string                 `thrift:"6,optional"`
		Orders    []format.ColumnOrder   `thrift:"7,optional"`
	}
	parquetGroup struct {
		Chunks []parquetChunk `thrift:"1,required"`
		Bytes  int64          `thrift:"2,required"`
		Rows   int64          `thrift:"3,required"`
	}
	parquetChunk struct {
		Unused int64            `thrift:"2,required"`
		Meta   parquetChunkMeta `thrift:"3,required"`
	}
	parquetChunkMeta struct {
		Type       format.Type             `thrift:"1,required"`
		Encodings  []format.Encoding       `thrift:"2,required"`
		Path       []string                `thrift:"3,required"`
		Codec      format.CompressionCodec `thrift:"4,required"`
		Values     int64                   `thrift:"5,required"`
		Unpacked   int64                   `thrift:"6,required"`
		Packed     int64                   `thrift:"7,required"`
		Data       int64                   `thrift:"9,required"`
		Dictionary int64                   `thrift:"11,optional"`
		Statistics *format.Statistics      `thrift:"12,optional"`
	}
)

const parquetMagic = "PAR1"

// sameSchema reports whether all sources are Parquet files whose chunks can share one file.
func sameSchema(sources []*Source) bool {
	return !slices.ContainsFunc(sources, func(s *Source) bool {
		return s.parquet == nil || !parquet.EqualNodes(s.parquet.Schema(), sources[0].parquet.Schema())
	})
}

func newParquetCopier(w io.Writer, r *Reader, names []string, types []valueTypes) (encoder, error) {
	first, own := r.Sources[0].parquet, len(r.Sources[0].Columns)
	c := &parquetCopier{w: w, written: int64(len(parquetMagic)), reader: r, sources: r.Sources, own: own, copied: make(chan error, 1)}
	c.newAdded = func(w io.Writer) encoder { return newParquetEncoder(w, names[own:], types[own:], false) }
	c.added = c.newAdded(&c.addedFile)
	empty, err := c.endAdded()
	if err != nil {
		return nil, err
	}
	old, added := first.Metadata(), empty.Metadata()
	c.footer = parquetFooter{Version: old.Version, CreatedBy: old.CreatedBy, Schema: slices.Concat(old.Schema, added.Schema[1:])}
	c.footer.Schema[0].NumChildren.V += int32(len(names) - own)
	if len(old.ColumnOrders) > 0 {
		c.footer.Orders = slices.Concat(old.ColumnOrders, added.ColumnOrders)
	}
	// Other programs' notes, such as Spark's schema, would hide the added columns.
	if note, ok := first.Lookup("pandas"); ok {
		c.footer.Notes = append(c.footer.Notes, format.KeyValue{Key: "pandas", Value: note})
	}
	if note, ok := first.Lookup(arrowKey); ok {
		if note, err := extendArrowSchema(note, names[own:], types[own:]); err == nil {
			c.footer.Notes = append(c.footer.Notes, format.KeyValue{Key: arrowKey, Value: note})
		}
	}
	_, err = io.WriteString(w, parquetMagic)
	return c, err
}

var errRowsSkipped = errors.New("a copy of a Parquet file needs each of its rows, in order")

// seek moves to the next row group that has rows, or returns io.EOF.
func (c *parquetCopier) seek() error {
	for {
		for len(c.groups) > 0 && c.groups[0].NumRows == 0 {
			c.groups = c.groups[1:]
		}
		if len(c.groups) > 0 {
			return nil
		}
		if len(c.sources) == 0 {
			return io.EOF
		}
		s := c.sources[0]
		c.sources, c.line = c.sources[1:], 0
		if !s.input.live {
			c.reader.again.release() // the Reader is ahead, and may have closed its own handle
			again, err := s.input.reopen(c.reader.ctx, &c.reader.options, &c.reader.again)
			if err != nil {
				return err
			}
			s = again[0]
		}
		c.file, c.groups = s.parquet, s.parquet.Metadata().RowGroups
	}
}

func (c *parquetCopier) write(row Row, cells []Cell) error {
	if c.rows == 0 {
		if err := c.seek(); errors.Is(err, io.EOF) {
			return errRowsSkipped
		} else if err != nil {
			return err
		}
		c.addedFile.Reset()
		c.added, c.group = c.newAdded(&c.addedFile), parquetGroup{Rows: c.groups[0].NumRows}
		go func() { c.copied <- c.copyChunks(c.file, c.groups[0]) }()
	}
	if c.line++; row.Line != c.line {
		return errRowsSkipped
	}
	if err := c.added.write(row, cells[c.own:]); err != nil {
		return err
	}
	if c.rows++; c.rows < c.groups[0].NumRows {
		return nil
	}
	return c.endGroup()
}

func (c *parquetCopier) endAdded() (*parquet.File, error) {
	if err := c.added.close(); err != nil {
		return nil, err
	}
	return openParquet(bytes.NewReader(c.addedFile.Bytes()), int64(c.addedFile.Len()))
}

func (c *parquetCopier) endGroup() error {
	added, err := c.endAdded()
	if err := cmp.Or(<-c.copied, err); err != nil {
		return err
	}
	for _, from := range added.Metadata().RowGroups { // one, or none if no column is added
		err = c.copyChunks(added, from)
	}
	c.footer.Groups, c.footer.Rows = append(c.footer.Groups, c.group), c.footer.Rows+c.rows
	c.groups, c.rows = c.groups[1:], 0
	return err
}

func (c *parquetCopier) copyChunks(file io.ReaderAt, from format.RowGroup) error {
	for _, column := range from.Columns {
		m := column.MetaData
		start := cmp.Or(m.DictionaryPageOffset, m.DataPageOffset)
		moved := parquetChunkMeta{
			Type: m.Type, Encodings: m.Encoding, Path: m.PathInSchema, Codec: m.Codec, Values: m.NumValues,
			Unpacked: m.TotalUncompressedSize, Packed: m.TotalCompressedSize, Data: c.written + m.DataPageOffset - start,
		}
		if m.DictionaryPageOffset != 0 {
			moved.Dictionary = c.written
		}
		if m.Statistics.MaxValue != nil {
			moved.Statistics = &m.Statistics
		}
		if _, err := io.CopyN(c.w, io.NewSectionReader(file, start, moved.Packed), moved.Packed); errors.Is(err, io.EOF) {
			return errors.New("a column of the Parquet input runs past the file's end")
		} else if err != nil {
			return err
		}
		c.written += moved.Packed
		c.group.Chunks, c.group.Bytes = append(c.group.Chunks, parquetChunk{Meta: moved}), c.group.Bytes+moved.Unpacked
	}
	return nil
}

func (c *parquetCopier) close() error {
	if err := c.seek(); !errors.Is(err, io.EOF) {
		return cmp.Or(err, errRowsSkipped)
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &c.footer)
	if err == nil {
		_, err = c.w.Write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), parquetMagic...))
	}
	return err
}
