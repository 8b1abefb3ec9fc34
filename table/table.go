// Package table reads the files in which people keep texts, and writes their
// rows out again with columns added. It streams, works out each file's layout
// from its first rows, and leaves every cell as it found it.
package table

import (
	"fmt"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// Input past these limits is refused.
const (
	maxRowBytes    = 32 << 20
	maxColumns     = 16384 // a spreadsheet's own limit
	maxDepth       = 100   // of nested JSON or Parquet
	maxUnpacked    = 8 << 30
	maxCompression = 200 // unpacked to packed size, once past 64 MB

	maxUnpackedBytes = 1 << 30 // in place of maxUnpacked, for a file in memory
)

// A layout is worked out from the first sampleRows rows, within sampleBytes.
const (
	sampleRows  = 1000
	sampleBytes = 8 << 20
)

// Options say what a file cannot say for itself. The zero value suits most files.
type Options struct {
	Format    Format   // of every input; "" finds each from its content
	Encoding  string   // a code page such as windows-1250; a byte-order mark overrides it
	NoHeader  bool     // the first row is data
	HeaderRow int      // the line or row that holds the column names, from 1; 0 finds it
	Quotes    *bool    // whether " quotes cells; nil finds out
	Sheets    []string // of each workbook, or "*"; none finds those that hold the table
	// Expect lists the columns that the caller will ask for by name or number,
	// which helps to tell a header from a title and a table from plain text.
	Expect []string
	// Labelled says that the caller needs labels, so x_text.txt brings x_labels.txt.
	Labelled bool
	Stdin    io.Reader    // read for the path "-"; nil means os.Stdin
	Notify   func(string) // told of each choice that the user might not expect; may be nil
	// Reject, if set, is given each broken row of a text file, and reading goes on.
	Reject func(*RowError)
}

func (o *Options) notify(format string, args ...any) {
	if o.Notify != nil {
		o.Notify(fmt.Sprintf(format, args...))
	}
}

// A Kind is the type that a file gives a cell. In CSV every cell is Text.
type Kind uint8

// The kinds, and how each is spelled in Cell.Text.
const (
	Text   Kind = iota
	Null        // ""
	Number      // as in JSON
	Bool        // true or false
	Time        // ISO 8601: a date, a time of day or both
	JSON        // an object or an array
)

// A Cell is one value.
type Cell struct {
	Text string
	Kind Kind

	display *string // the number format of a spreadsheet's cell
}

func (c Cell) blank() bool { return strings.TrimSpace(c.Text) == "" }

// A Row is one record of a Source.
type Row struct {
	Source *Source
	Line   int    // where it starts, from 1
	Cells  []Cell // in the order of Source.Columns; missing ones at the end are Null

	offset  int64    // bytes of its file read so far, for progress
	object  string   // in JSON, the row as it was written
	unknown []string // JSON keys that Source.Columns lacks
}

func (r Row) cell(i int) Cell {
	if i < len(r.Cells) {
		return r.Cells[i]
	}
	return Cell{Kind: Null}
}

// filled counts the cells that are not blank.
func (r Row) filled() int {
	n := 0
	for _, c := range r.Cells {
		if !c.blank() {
			n++
		}
	}
	return n
}

func (r Row) blank() bool {
	for _, c := range r.Cells {
		if !c.blank() {
			return false
		}
	}
	return true
}

// Errorf returns a *RowError, which begins with the row's file and line.
func (r Row) Errorf(format string, args ...any) error {
	return &RowError{Source: r.Source, Line: r.Line, Err: fmt.Errorf(format, args...)}
}

// A Source is one table: a file, or one sheet of a workbook.
type Source struct {
	Name    string
	Columns []string // as the file spells them; "" where it gives no name

	format   Format
	dialect  dialect
	codePage bool // it cannot spell U+FFFD, so one stands for bytes that did not decode
	recovers bool // from a broken row
	parquet  *parquet.File
	keys     map[string]int // the index of each JSON key in Columns
	profiles []*profile
	sampled  int      // the rows that the profiles sum up
	empty    bool     // it has no rows, so any column will do
	notes    []string // for Options.Notify
	input    *input
	// next reads a row. It takes the Source because a file that is opened
	// again lends its next to the Source from the first time.
	next func(*Source) (Row, error)
}

func (s *Source) errorAt(line int, format string, args ...any) error {
	return Row{Source: s, Line: line}.Errorf(format, args...)
}

// A Format is a kind of file.
type Format string

// The formats. The last three can only be read.
const (
	CSV       Format = "csv"
	TSV       Format = "tsv"
	JSONLines Format = "jsonl"
	JSONArray Format = "json"
	XLSX      Format = "xlsx"
	Parquet   Format = "parquet"
	Lines     Format = "txt"
	FastText  Format = "fasttext"
	CoNLL     Format = "conll"
)

var formatNames = map[string]Format{
	"csv": CSV, "tsv": TSV, "tab": TSV, "jsonl": JSONLines, "ndjson": JSONLines, "json": JSONArray,
	"xlsx": XLSX, "parquet": Parquet, "txt": Lines, "fasttext": FastText, "conll": CoNLL,
}

// ParseFormat returns the format with the given name.
func ParseFormat(name string) (Format, error) {
	if f, ok := formatNames[strings.ToLower(name)]; ok {
		return f, nil
	}
	return "", fmt.Errorf("%q is not one of csv, tsv, jsonl, json, xlsx, parquet, txt, fasttext and conll", name)
}

// splitExtension returns the format that a path names, if any, and its
// compression: "gz", "zst" or "".
func splitExtension(path string) (Format, string) {
	parts := strings.Split(strings.ToLower(path), ".")[1:]
	compression := ""
	if n := len(parts) - 1; n >= 0 && (parts[n] == "gz" || parts[n] == "zst") {
		parts, compression = parts[:n], parts[n]
	}
	if len(parts) == 0 {
		return "", compression
	}
	return formatNames[parts[len(parts)-1]], compression
}

func (f Format) isJSON() bool { return f == JSONLines || f == JSONArray }

// Writable reports whether a Writer can produce the format.
func (f Format) Writable() bool { return f == CSV || f == TSV || f.isJSON() || f.Binary() }

// Binary reports whether files of the format are not text.
func (f Format) Binary() bool { return f == XLSX || f == Parquet }
