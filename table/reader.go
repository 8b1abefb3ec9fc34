package table

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A Reader yields the rows of its sources, one source after another.
type Reader struct {
	Sources []*Source

	ctx     context.Context
	cancel  context.CancelFunc
	options Options
	inputs  []*input
	again   input         // holds the file that a Writer is copying from
	current int           // index into Sources
	ahead   chan rowOrEnd // rows from live input, once Batch has been called
	err     error         // what ended the last batch
	wide    int           // the column, from 1, that a sheet makes wide, or 0
}

// Open finds the layout of each file. Paths may hold wildcards; "-", or no
// path at all, is standard input. Reading stops when ctx is done.
func Open(ctx context.Context, paths []string, options Options) (*Reader, error) {
	paths, err := expand(paths)
	if err != nil {
		return nil, err
	}
	return openAll(ctx, pairUp(paths, options.Labelled), options)
}

// OpenBytes is Open for a file that is in memory, such as an upload. The name
// serves for its extension and in messages; nothing on disk is read or written.
func OpenBytes(ctx context.Context, name string, content []byte, options Options) (*Reader, error) {
	if content == nil {
		content = []byte{}
	}
	return openAll(ctx, []*input{{path: name, content: content}}, options)
}

func openAll(ctx context.Context, inputs []*input, options Options) (_ *Reader, err error) {
	r := &Reader{options: options}
	r.ctx, r.cancel = context.WithCancel(ctx)
	var start int64
	for _, in := range inputs {
		r.inputs = append(r.inputs, in)
		if in.sources, err = in.open(r.ctx, &r.options); err != nil {
			r.Close()
			return nil, err
		}
		for _, s := range in.sources {
			s.input = in
			for _, note := range s.notes {
				options.notify("%s: %s", s.Name, note)
			}
		}
		r.Sources = append(r.Sources, in.sources...)
		in.start, start = start, start+in.size
		if len(r.inputs) > 1 && !in.live {
			in.close() // thousands of files must not be open at once
		}
	}
	return r, nil
}

// FromTexts returns a Reader of the given texts, in a column named text.
func FromTexts(ctx context.Context, texts []string) *Reader {
	s := &Source{Name: "--text", Columns: []string{"text"}, format: Lines}
	var rows []Row
	for i, text := range texts {
		rows = append(rows, Row{Line: i + 1, Cells: []Cell{{Text: text}}})
	}
	return fromRows(ctx, s, rows)
}

// Derive returns a Reader with the given columns and no rows. A Writer made
// from it takes rows that the caller builds or selects, and writes them in the manner of r.
func (r *Reader) Derive(ctx context.Context, columns []string) *Reader {
	first := r.Sources[0]
	return fromRows(ctx, &Source{Name: first.Name, Columns: columns, format: first.format, dialect: first.dialect}, nil)
}

func fromRows(ctx context.Context, s *Source, rows []Row) *Reader {
	s.profile(rows)
	s.input = &input{isOpen: true}
	s.next = replay(rows, func(*Source) (Row, error) { return Row{}, io.EOF })
	r := &Reader{Sources: []*Source{s}}
	r.ctx, r.cancel = context.WithCancel(ctx)
	return r
}

// replay returns a Source.next that yields rows before it calls next.
func replay(rows []Row, next func(*Source) (Row, error)) func(*Source) (Row, error) {
	return func(s *Source) (Row, error) {
		if len(rows) == 0 {
			return next(s)
		}
		row := rows[0]
		rows[0], rows = Row{}, rows[1:]
		return row, nil
	}
}

// expand does the work that Windows shells leave to programs.
func expand(patterns []string) ([]string, error) {
	if len(patterns) == 0 {
		return []string{"-"}, nil
	}
	var paths []string
	for _, pattern := range patterns {
		matches := []string{pattern}
		if _, err := os.Stat(pattern); err != nil && strings.ContainsAny(pattern, "*?") {
			// Windows has no [a-z] patterns, and brackets are common in its folder names.
			matches, _ = filepath.Glob(strings.ReplaceAll(pattern, "[", "[[]"))
			// As a shell does, pass over hidden files; and over Excel's lock files.
			matches = slices.DeleteFunc(matches, func(path string) bool {
				name := filepath.Base(path)
				return len(matches) > 1 && (name[0] == '.' || strings.HasPrefix(name, "~$"))
			})
			if len(matches) == 0 {
				return nil, fmt.Errorf("no file matches %s", pattern)
			}
		}
		if pattern == "-" && slices.Contains(paths, "-") {
			return nil, errors.New("standard input can be read only once")
		}
		paths = append(paths, matches...)
	}
	return paths, nil
}

// Read returns the next row, or io.EOF after the last.
func (r *Reader) Read() (Row, error) {
	for r.current < len(r.Sources) {
		if err := r.ctx.Err(); err != nil {
			return Row{}, err
		}
		s := r.Sources[r.current]
		if !s.input.isOpen {
			again, err := s.input.reopen(r.ctx, &r.options, s.input)
			if err != nil {
				return Row{}, err
			}
			for i, s := range s.input.sources {
				s.next = again[i].next
			}
		}
		row, err := s.next(s)
		if broken := passable(err); broken != nil {
			r.options.Reject(broken)
			continue
		}
		if !errors.Is(err, io.EOF) {
			row.Source = s
			return row, err
		}
		// Live input stays open: a Writer may yet copy from it, and could not open it again.
		if r.current++; !s.input.live && (r.current == len(r.Sources) || r.Sources[r.current].input != s.input) {
			s.input.close()
		}
	}
	return Row{}, io.EOF
}

type rowOrEnd struct {
	row Row
	err error
}

// Batch returns up to most rows, and fewer if they are large or if input from
// a pipe or a person pauses. It returns rows or an error, never both, and
// io.EOF after the last row. Read must not be called after it.
func (r *Reader) Batch(most int) ([]Row, error) {
	const batchBytes, patience = 2 << 20, 50 * time.Millisecond
	if r.ahead == nil && r.Live() {
		r.ahead = make(chan rowOrEnd, 32)
		go r.readAhead()
	}
	var rows []Row
	var due <-chan time.Time
	for size := 0; r.err == nil && len(rows) < most && size < batchBytes; {
		var next rowOrEnd
		if r.ahead == nil {
			next.row, next.err = r.Read()
		} else {
			select {
			case next = <-r.ahead:
			case <-r.ctx.Done():
				next.err = r.ctx.Err()
			case <-due:
				if len(r.ahead) == 0 {
					return rows, nil
				}
				due = time.After(patience) // it is we who were slow
				continue
			}
		}
		if r.err = next.err; r.err == nil {
			if rows == nil {
				rows, due = make([]Row, 0, most), time.After(patience)
			}
			rows, size = append(rows, next.row), size+next.row.size()
		}
	}
	if rows == nil {
		return nil, r.err
	}
	return rows, nil
}

func (r *Reader) readAhead() {
	for {
		row, err := r.Read()
		select {
		case r.ahead <- rowOrEnd{row, err}:
		case <-r.ctx.Done():
			return
		}
		if err != nil {
			return
		}
	}
}

// size is about the memory that a row takes.
func (r Row) size() int {
	n := 0
	for _, c := range r.Cells {
		n += 32 + len(c.Text)
	}
	return n
}

// Progress returns about how much of the input lies before the end of row,
// from 0 to 1, or -1 if the input's size is unknown.
func (r *Reader) Progress(row Row) float64 {
	var total int64
	for _, in := range r.inputs {
		if in.live {
			return -1
		}
		total += in.size
	}
	if total == 0 {
		return -1
	}
	in := row.Source.input
	return float64(in.start+min(row.offset, in.size)) / float64(total)
}

// Reads reports whether the file is one of the inputs, under any name.
func (r *Reader) Reads(file os.FileInfo) bool {
	return slices.ContainsFunc(r.inputs, func(in *input) bool {
		return slices.ContainsFunc(in.files, func(f os.FileInfo) bool { return os.SameFile(f, file) })
	})
}

// Close releases the files. It may be called while a Read or Batch is waiting.
func (r *Reader) Close() {
	r.cancel()
	r.again.release()
	for _, in := range r.inputs {
		in.release()
	}
}
