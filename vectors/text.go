package vectors

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text has a word and its values on each line. fastText and word2vec put the
// numbers of words and dimensions on a line before those, and GloVe does not.

// batchValues is about the number of values that a thread reads or writes at a time.
const batchValues = 1 << 16

// blanks separate fields. Other spaces may be part of a word.
const blanks = " \t\r"

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

func parseHeader(line []byte) (count, dim int, ok bool) {
	fields := bytes.Fields(line)
	if len(fields) != 2 {
		return 0, 0, false
	}
	// A number out of range comes back as the largest, which a later check refuses.
	count, errCount := strconv.Atoi(string(fields[0]))
	dim, errDim := strconv.Atoi(string(fields[1]))
	return count, dim, !errors.Is(errCount, strconv.ErrSyntax) && !errors.Is(errDim, strconv.ErrSyntax)
}

func checkHeader(count, dim int) error {
	if count < 1 || count > math.MaxInt32 || dim < 1 || dim > mostDims {
		return fmt.Errorf("the header promises %d words of %d dimensions; a file has 1 to %d words of 1 to %d", count, dim, math.MaxInt32, mostDims)
	}
	return nil
}

// A textBatch is some lines of a file, and then what they hold.
type textBatch struct {
	text    []byte // each line ends in a newline
	numbers []int  // of the lines

	words  []string
	values []float32
	err    error
}

func (b *textBatch) parse(dim int) {
	b.values = make([]float32, 0, min(len(b.numbers)*dim, len(b.text)/2))
	for line := range bytes.Lines(b.text) {
		var word []byte
		if word, b.values, b.err = parseLine(b.values, line[:len(line)-1], dim); b.err != nil {
			b.err = fmt.Errorf("line %d: %w", b.numbers[len(b.words)], b.err)
			break
		}
		b.words = append(b.words, string(word))
	}
	b.text, b.numbers = nil, nil
}

// readText takes memory only for lines that it has seen, whatever the header says.
func readText(r *bufio.Reader, limit int) (*Space, error) {
	const longestLine = 32 * mostDims
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, headSize), longestLine)
	number := 0
	next := func() bool {
		for lines.Scan() {
			if number++; len(bytes.TrimLeft(lines.Bytes(), blanks)) > 0 {
				return true
			}
		}
		return false
	}
	failure := func() error {
		if errors.Is(lines.Err(), bufio.ErrTooLong) {
			return fmt.Errorf("line %d is longer than %d MB: %w", number+1, longestLine>>20, errFormat)
		}
		return lines.Err()
	}
	if !next() {
		return nil, cmp.Or(failure(), errors.New("the file is empty"))
	}
	count, dim, hasHeader := parseHeader(lines.Bytes())
	more := true
	if hasHeader {
		if err := checkHeader(count, dim); err != nil {
			return nil, err
		}
		more = next()
	} else if _, dim = splitValues(lines.Bytes()); dim == 0 || dim > mostDims {
		return nil, fmt.Errorf("%w: line %d, which begins %.30q, is neither a header nor a word and its values with spaces between", errFormat, number, lines.Bytes())
	}

	var batches []*textBatch
	var group errgroup.Group
	var failed atomic.Bool
	group.SetLimit(runtime.GOMAXPROCS(0))
	perBatch, read, size := batchValues/dim, 0, 0
	wanted := func() bool { return more && read < first(limit, math.MaxInt32) }
	for wanted() && !failed.Load() {
		b := &textBatch{text: make([]byte, 0, size+size/16)}
		for ; wanted() && len(b.numbers) < perBatch; more = next() {
			b.text, b.numbers = append(append(b.text, lines.Bytes()...), '\n'), append(b.numbers, number)
			read++
		}
		batches, size = append(batches, b), len(b.text)
		group.Go(func() error {
			if b.parse(dim); b.err != nil {
				failed.Store(true)
			}
			return b.err
		})
	}
	_ = group.Wait() // the error to report is the first in the file, not in time
	if err := failure(); err != nil {
		return nil, err
	}
	words := make([]string, 0, read)
	for _, b := range batches {
		if words = append(words, b.words...); b.err != nil {
			return nil, b.err
		}
	}
	switch {
	case hasHeader && !more && read < count:
		return nil, fmt.Errorf("the header promises %d words, but the file has %d; is it cut off?", count, read)
	case hasHeader && read > count:
		return nil, fmt.Errorf("the header promises %d words, but the file has more", count)
	}
	return newSpace(words, dim, dense(func(i int) []float32 { return batches[i/perBatch].values[i%perBatch*dim:][:dim] })), nil
}

// parseLine returns a line's word, and appends its dim values to values.
func parseLine(values []float32, line []byte, dim int) (word []byte, _ []float32, _ error) {
	line = bytes.TrimRight(line, blanks)
	end := bytes.IndexAny(line, " \t")
	if end > 0 {
		if more, ok := appendValues(values, line[end:]); ok && len(more) == len(values)+dim {
			return line[:end], more, nil
		}
	}
	// GloVe's largest file has a few words with spaces in them, such as ". . .".
	word, n := splitValues(line)
	if n == dim+1 && len(word) == 0 { // an indented line whose word is a number
		return parseLine(values, bytes.TrimLeft(line, blanks), dim)
	}
	if n == dim && !hasValue(word) {
		if more, ok := appendValues(values, line[len(word):]); ok {
			return bytes.TrimLeft(word, blanks), more, nil
		}
	}
	if bytes.IndexByte(line, '\r') >= 0 {
		return nil, values, errors.New("lines end in a carriage return alone; save the file with LF or CRLF")
	}
	fields := splitFields(line[max(end, 0):])
	for _, field := range fields {
		if _, ok := appendValues(nil, field); !ok {
			return nil, values, fmt.Errorf("%.30q is not a finite number such as -0.25", field)
		}
	}
	return nil, values, fmt.Errorf("%.30q has %d values where %d are due; is the file cut off, or its first line wrong?", word, len(fields), dim)
}

func splitFields(text []byte) [][]byte {
	return bytes.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(blanks, r) })
}

func isNumber(field []byte) bool {
	_, err := strconv.ParseFloat(string(field), 64)
	return !errors.Is(err, strconv.ErrSyntax)
}

// hasValue reports whether a number follows a space within a word, which is
// then more likely two lines run together.
func hasValue(word []byte) bool {
	fields := splitFields(word)
	return len(fields) > 1 && slices.ContainsFunc(fields[1:], isNumber)
}

// splitValues returns how many numbers a line ends in, and what is before them.
// The line's first field is no value.
func splitValues(line []byte) (word []byte, n int) {
	for word = bytes.TrimRight(line, blanks); ; n++ {
		start := bytes.LastIndexAny(word, " \t")
		if start < 0 || !isNumber(word[start+1:]) {
			return word, n
		}
		word = bytes.TrimRight(word[:start], blanks)
	}
}

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// appendValues parses numbers between blanks, which must be finite. Short
// decimals, which nearly all are, take a third of strconv's time: their digits
// and their power of ten are exact in a float64, so one division rounds rightly.
func appendValues(values []float32, text []byte) (_ []float32, ok bool) {
	for i := 0; i < len(text); i++ {
		if isBlank(text[i]) {
			continue
		}
		start, sign := i, uint64(0)
		if text[i] == '-' {
			sign = 1
		}
		i += int(sign)
		whole, point, from := int64(0), -1, i
		for ; i < len(text); i++ {
			if digit := text[i] - '0'; digit <= 9 {
				whole = whole*10 + int64(digit)
			} else if text[i] == '.' && point < 0 {
				point = i
			} else {
				break
			}
		}
		if point > from && i-from <= len(powersOfTen) && (i == len(text) || isBlank(text[i])) {
			values = append(values, float32(math.Float64frombits(math.Float64bits(float64(whole)/powersOfTen[i-point-1])|sign<<63)))
			continue
		}
		for i < len(text) && !isBlank(text[i]) {
			i++
		}
		v, err := strconv.ParseFloat(string(text[start:i]), 32)
		if err != nil || math.IsNaN(v) || math.IsInf(v, 0) {
			return values, false
		}
		values = append(values, float32(v))
	}
	return values, true
}

// WriteText writes the vocabulary's vectors in the .vec format, with the fewest
// digits that give each value back.
func (s *Space) WriteText(ctx context.Context, w io.Writer) error {
	if err := s.checkWords("\n"); err != nil {
		return err
	}
	if i := slices.IndexFunc(s.words, func(word string) bool {
		return strings.ContainsAny(word, blanks) && (hasValue([]byte(word)) || word != strings.Trim(word, blanks))
	}); i >= 0 {
		return fmt.Errorf("text cannot hold the word %q: where it ends would be unclear", s.words[i])
	}
	if _, err := fmt.Fprintln(w, s.Len(), s.dim); err != nil {
		return err
	}
	texts := make([][]byte, runtime.GOMAXPROCS(0))
	perBatch := max(batchValues/s.dim, 1)
	for from := 0; from < s.Len(); from += len(texts) * perBatch {
		var group sync.WaitGroup
		for t := range texts {
			lo := from + t*perBatch
			group.Go(func() { texts[t] = s.appendLines(texts[t][:0], lo, min(lo+perBatch, s.Len())) })
		}
		group.Wait()
		for _, text := range texts {
			if _, err := w.Write(text); cmp.Or(err, ctx.Err()) != nil {
				return cmp.Or(err, ctx.Err())
			}
		}
	}
	return nil
}

func (s *Space) appendLines(text []byte, lo, hi int) []byte {
	row := make([]float32, s.dim)
	for i := lo; i < hi; i++ {
		s.known(row, i)
		text = append(text, s.words[i]...)
		for _, v := range row {
			text = strconv.AppendFloat(append(text, ' '), float64(v), 'g', -1, 32)
		}
		text = append(text, '\n')
	}
	return text
}
