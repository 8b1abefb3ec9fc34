package table

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/sentiglot/sentiglot/internal/label"
)

// An encoder writes one format. cells is the whole row, added columns and all.
type encoder interface {
	write(row Row, cells []Cell) error
	close() error
}

// A Writer copies a Reader's rows, joined by column name, and adds columns to them.
type Writer struct {
	encoder    encoder
	buffer     *bufio.Writer
	compressor io.WriteCloser
	places     map[*Source][]int
	cells      []Cell
	added      []string
	keepsKeys  bool // JSON objects are copied whole
}

// OutputFormat returns the format in which to write the file at path, which
// may be "": that of its extension, or else asked, or else the input's.
func (r *Reader) OutputFormat(path string, asked Format) (Format, error) {
	if ext := strings.ToLower(filepath.Ext(path)); ext == ".xls" || ext == ".ods" || ext == ".xlsm" || ext == ".zip" {
		return "", fmt.Errorf("cannot write %s files; name the output .xlsx or .csv", ext)
	}
	named, _ := splitExtension(path)
	for _, f := range []Format{named, asked, r.Sources[0].format} {
		if f.Writable() {
			return f, nil
		}
	}
	return TSV, nil
}

// NewWriter starts a table in w, in r.OutputFormat(path, asked) and compressed
// if path ends in .gz or .zst. Call it before reading from r, and write each
// of its rows, in order; see Reader.Derive for other uses.
func NewWriter(w io.Writer, path string, asked Format, r *Reader, added []Column) (*Writer, error) {
	format, err := r.OutputFormat(path, asked)
	if err != nil {
		return nil, err
	}
	copiesParquet := format == Parquet && sameSchema(r.Sources)
	j, err := r.join(format == Parquet && !copiesParquet)
	if err != nil {
		return nil, err
	}
	names := j.header(added, format.isJSON() || format == Parquet)
	out := &Writer{places: j.places, cells: make([]Cell, len(names)), added: names[len(j.names):], keepsKeys: format.isJSON()}
	for i, column := range added {
		if out.added[i] != column.Name {
			r.options.notify("the input has a column %q, so the new one is %q", column.Name, out.added[i])
		}
		j.types = append(j.types, map[Kind]valueTypes{Number: asDouble}[column.Kind])
	}

	switch _, compression := splitExtension(path); compression {
	case "gz":
		out.compressor = gzip.NewWriter(w)
	case "zst":
		if out.compressor, err = zstd.NewWriter(w, zstd.WithEncoderConcurrency(1)); err != nil {
			return nil, err
		}
	}
	w = cmp.Or[io.Writer](out.compressor, w)
	out.buffer = bufio.NewWriterSize(w, 64<<10) // not for Parquet, which is written in the background
	switch {
	case format == XLSX:
		out.encoder, err = newXLSXEncoder(out.buffer, names, r.wide)
	case copiesParquet:
		out.encoder, err = newParquetCopier(w, r, names, j.types)
	case format == Parquet:
		out.encoder = newParquetEncoder(w, names, j.types, true)
	case format.isJSON():
		out.encoder = newJSONEncoder(out.buffer, names, len(j.names), format == JSONArray)
	default:
		out.encoder, err = newDelimitedEncoder(out.buffer, names, len(j.names), outputDialect(format, r.Sources))
	}
	return out, err
}

// Write writes a row with a cell for each added column.
func (w *Writer) Write(row Row, added []Cell) error {
	for _, key := range row.unknown {
		if !w.keepsKeys || slices.ContainsFunc(w.added, func(name string) bool { return label.Key(name) == label.Key(key) }) {
			return row.Errorf("the key %q first appears after the output's columns were set; save the input to a file and name that", key)
		}
	}
	own := len(w.cells) - len(w.added)
	for i := range own {
		w.cells[i] = Cell{Kind: Null}
	}
	places := w.places[row.Source]
	for i, c := range row.Cells {
		w.cells[places[i]] = c
	}
	copy(w.cells[own:], added)
	return w.encoder.write(row, w.cells)
}

// Flush passes on the rows written so far, as far as the format allows.
func (w *Writer) Flush() error { return w.buffer.Flush() }

// Close ends the table. It does not close the underlying writer.
func (w *Writer) Close() error {
	if err := cmp.Or(w.encoder.close(), w.buffer.Flush()); err != nil || w.compressor == nil {
		return err
	}
	return w.compressor.Close()
}

func textCells(texts []string) []Cell { return textRow(piece{}, texts...).Cells }
