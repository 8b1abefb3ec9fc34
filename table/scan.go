package table

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"regexp"
	"strings"
	"time"
)

// A piece is a line of text with its line end, or one JSON value.
type piece struct {
	text   string
	line   int
	offset int64
	err    error
}

// body returns the text without its line end.
func (p piece) body() string {
	return strings.TrimSuffix(strings.TrimSuffix(p.text, "\n"), "\r")
}

// pieces is a stream whose head can be examined before it is read.
type pieces struct {
	head  []piece
	whole bool       // head is all that there is
	at    int        // the next piece of head
	ahead chan piece // what was still being read when the head was cut off
	scan  func() piece
}

// newPieces cuts text with split. *line is where the piece that split last
// worked on starts.
func newPieces(s *Source, in *input, text io.Reader, split bufio.SplitFunc, line *int) *pieces {
	scanner := bufio.NewScanner(text)
	scanner.Buffer(make([]byte, 32<<10), maxRowBytes)
	tried := 0
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		// Searching a huge piece again after every read would take quadratic time.
		if !atEOF && tried > 1<<20 && len(data) < min(tried+tried/4, maxRowBytes) {
			return 0, nil, nil
		}
		advance, token, err := split(data, atEOF)
		if tried = 0; token == nil {
			tried = len(data) - advance
		}
		return advance, token, err
	})
	p := &pieces{scan: func() piece {
		// After a failed read, Scan offers the unfinished rest as a last piece.
		more, err := scanner.Scan(), scanner.Err()
		switch {
		case errors.Is(err, bufio.ErrTooLong):
			err = s.errorAt(*line, "a row is longer than the limit of %d MB", maxRowBytes>>20)
		case errors.Is(err, io.ErrUnexpectedEOF):
			err = s.errorAt(*line, "the file is cut off; copy or download it again")
		case errors.Is(err, context.Canceled):
		case err != nil:
			err = s.errorAt(*line, "%w", err)
		case !more:
			err = io.EOF
		default:
			text := scanner.Text()
			if err = s.undecoded(*line, text); err == nil || s.recovers { // a recovery looks at whole rows
				return piece{text: text, line: *line, offset: in.consumed.Load()}
			}
		}
		return piece{err: err}
	}}
	p.readHead(in.live)
	return p
}

// readHead settles for a shorter head if live input is slow to come.
func (p *pieces) readHead(live bool) {
	const most = 4 * sampleRows // a row may take several lines
	p.ahead = make(chan piece, most)
	go func() {
		defer close(p.ahead)
		for n, size := 0, 0; n < most && size < sampleBytes; n++ {
			next := p.scan()
			if p.ahead <- next; next.err != nil {
				return
			}
			size += len(next.text)
		}
	}()
	var due <-chan time.Time
	for {
		var next piece
		var ok bool
		select {
		case next, ok = <-p.ahead:
		case <-due:
		}
		if !ok {
			return
		}
		if next.err != nil {
			p.whole, p.scan = errors.Is(next.err, io.EOF), func() piece { return next }
			return
		}
		p.head = append(p.head, next)
		if live && due == nil {
			due = time.After(300 * time.Millisecond)
		}
	}
}

func (p *pieces) next() piece {
	if p.at < len(p.head) {
		p.at++
		return p.head[p.at-1]
	}
	if p.ahead != nil {
		if next, ok := <-p.ahead; ok {
			return next
		}
		p.head, p.ahead = nil, nil
	}
	return p.scan()
}

var errHeadEnd = errors.New("end of the head")

// preview returns a stream of the head alone.
func (p *pieces) preview() *pieces {
	end := piece{err: errHeadEnd}
	if p.whole {
		end.err = io.EOF
	}
	return &pieces{head: p.head, scan: func() piece { return end }}
}

// failure returns the error that came before any piece, if one did.
func (p *pieces) failure() error {
	if len(p.head) > 0 || p.whole {
		return nil
	}
	return p.scan().err
}

// begins reports whether the first line that is not blank matches.
func (p *pieces) begins(re *regexp.Regexp) bool {
	for _, line := range p.head {
		if strings.TrimSpace(line.text) != "" {
			return re.MatchString(line.body())
		}
	}
	return false
}

// newLines cuts text into lines. A lone CR ends lines only if it ends the
// first one: in any other file it is a stray character in someone's post.
func newLines(s *Source, in *input, text io.Reader) *pieces {
	line, next, loneCR := 1, 1, false
	return newPieces(s, in, text, func(data []byte, atEOF bool) (int, []byte, error) {
		var end int
		if line = next; line == 1 || loneCR {
			end = bytes.IndexAny(data, "\r\n") + 1
		} else {
			end = bytes.IndexByte(data, '\n') + 1
		}
		if end > 0 && data[end-1] == '\r' {
			switch {
			case end == len(data):
				end = 0 // LF may follow
			case data[end] == '\n':
				end++
			default:
				loneCR = true
			}
		}
		if atEOF {
			end = cmp.Or(end, len(data))
		}
		if end == 0 {
			return 0, nil, nil
		}
		next++
		return end, data[:end], nil
	}, &line)
}

// sample reads the rows from which a layout is worked out.
func sample(s *Source, next func(*Source) (Row, error)) ([]Row, error) {
	var rows []Row
	for size := 0; len(rows) < sampleRows && size < sampleBytes; {
		row, err := next(s)
		if passable(err) != nil {
			continue
		} else if err != nil {
			return rows, err
		}
		rows, size = append(rows, row), size+row.size()
	}
	return rows, nil
}

// A parser makes the next row of a source from its pieces.
type parser func(*Source, *pieces) (Row, error)

// stream profiles the head of p with preview, and sets s to read p with parse.
// An error in the head waits until reading reaches it.
func (s *Source) stream(p *pieces, preview, parse parser) error {
	if err := s.undecoded(1, strings.Join(s.Columns, " ")); err != nil && !s.format.isJSON() {
		return err
	}
	head, preview, parse := p.preview(), s.recovering(preview), s.recovering(parse)
	rows, err := sample(s, func(s *Source) (Row, error) { return preview(s, head) })
	if rows == nil && !errors.Is(err, io.EOF) && !errors.Is(err, errHeadEnd) {
		return err
	}
	s.profile(rows)
	s.empty = rows == nil && errors.Is(err, io.EOF)
	s.next = func(s *Source) (Row, error) { return parse(s, p) }
	return p.failure()
}
