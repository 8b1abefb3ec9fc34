package vectors

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadDictionary reads a file with a word and its translation on each line. They
// may be parted by spaces, a tab, a comma, a semicolon or a bar, and further
// columns are ignored. The file may be gzipped.
func ReadDictionary(ctx context.Context, path string) (d Dictionary, _ error) {
	lines, err := readList(ctx, path, 2)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	headings := []string{"source target", "src tgt", "src trg", "word translation", "word1 word2"}
	for i, line := range lines {
		pair := Pair{line.cells[0], line.cells[1]}
		if pair.Target != "" && (i > 0 || !slices.Contains(headings, strings.ToLower(pair.Source+" "+pair.Target))) {
			d = append(d, pair)
		}
	}
	if d == nil {
		return nil, fmt.Errorf("%s: it has no pair of words", path)
	}
	return d, nil
}

// ReadSimilarities reads a file with two words and a score on each line, laid out
// as ReadDictionary allows. The score is the first column of numbers after the words.
func ReadSimilarities(ctx context.Context, path string) (set []Similarity, _ error) {
	lines, err := readList(ctx, path, 3)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	column := -1
	for i, line := range lines {
		if column < 0 {
			if column = slices.IndexFunc(line.cells[2:], func(cell string) bool { _, ok := parseScore(cell); return ok }); column < 0 && i == 0 {
				continue // a header
			}
		}
		score, ok := parseScore(line.cells[2+max(column, 0)])
		if !ok {
			return nil, fmt.Errorf("%s: line %d is not two words and a score; if an entry has several words, put tabs between the columns", path, line.number)
		}
		set = append(set, Similarity{line.cells[0], line.cells[1], score})
	}
	return set, nil
}

func parseScore(cell string) (float64, bool) {
	score, err := strconv.ParseFloat(strings.NewReplacer(",", ".", "−", "-").Replace(cell), 64)
	return score, err == nil && !math.IsNaN(score) && !math.IsInf(score, 0)
}

const (
	largestList = 256 << 20 // about a hundred times the largest of MUSE's dictionaries
	longestList = 4_000_000 // lines, each of which takes some 250 bytes of memory
	widestList  = 40        // a file with more columns is likely one of vectors
)

type listLine struct {
	number int
	cells  []string
}

// readList returns the lines of a small table, from the first that has the
// usual number of cells, which must be at least columns. Every later line is cut
// to that number, or filled with empty cells.
func readList(ctx context.Context, path string, columns int) (list []listLine, _ error) {
	lines, err := readLines(ctx, path)
	if err != nil {
		return nil, err
	}
	separator, width := listLayout(lines, columns)
	if width == 0 {
		return nil, fmt.Errorf("it is not a list of %d columns, with a tab or a space between them", columns)
	}
	for i, line := range lines {
		if !utf8.ValidString(line) {
			return nil, fmt.Errorf("line %d is not UTF-8; save the file as UTF-8", i+1)
		}
		cells := splitCells(line, separator)
		if len(cells) == 1 && separator == '\t' { // joined from a list with spaces
			cells = splitCells(line, ' ')
		}
		switch {
		case len(cells) == 0 || list == nil && len(cells) != width:
			continue
		case len(cells) > width && separator == ' ': // a phrase, which must not pass for its first word
			cells[width-1] = strings.Join(cells[width-1:], " ")
		}
		list = append(list, listLine{i + 1, append(cells, make([]string, max(0, width-len(cells)))...)[:width]})
	}
	for column := min(width, columns+1) - 1; column >= 0 && width > columns; column-- {
		if isFiller(list, column) {
			for i := range list {
				list[i].cells = slices.Delete(list[i].cells, column, column+1)
			}
			width--
		}
	}
	return list, nil
}

// isFiller reports whether a column, below a possible header, is empty, or is
// the first and numbers the rows.
func isFiller(list []listLine, column int) bool {
	if len(list) < 2 {
		return false
	}
	start, err := strconv.Atoi(list[1].cells[column])
	for i, line := range list[1:] {
		if cell := line.cells[column]; cell != "" && (column > 0 || err != nil || cell != strconv.Itoa(start+i)) {
			return false
		}
	}
	return true
}

func readLines(ctx context.Context, path string) ([]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	r, _, err := unpack(ctx, file)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), largestList+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > largestList:
		return nil, fmt.Errorf("it is over %d MB, too large for a list of words", largestList>>20)
	case bytes.IndexByte(data, 0) >= 0:
		return nil, errors.New("it is not text; save it as UTF-8 text or CSV")
	case bytes.Count(data, []byte("\n"))+bytes.Count(data, []byte("\r"))-bytes.Count(data, []byte("\r\n")) > longestList:
		return nil, fmt.Errorf("it has over %d lines, too many for a list of words", longestList)
	}
	return strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), "\n"), nil
}

// listLayout returns the first separator that splits most of the opening lines
// into enough cells, and the commonest number of those.
func listLayout(lines []string, columns int) (separator rune, width int) {
	for _, separator := range "\t;|, " {
		var filled, split int
		widths := map[int]int{}
		for _, line := range lines[:min(len(lines), 1000)] {
			if strings.Trim(line, "\t;|, ") == "" {
				continue
			}
			filled++
			if n := len(splitCells(line, separator)); n >= columns && n <= widestList {
				split++
				if widths[n]++; widths[n] >= widths[width] {
					width = n
				}
			}
		}
		if 2*split > filled {
			return separator, width
		}
		width = 0
	}
	return 0, 0
}

// splitCells returns a line's cells, trimmed, with no empty ones at either end.
func splitCells(line string, separator rune) []string {
	if separator == ' ' {
		return strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' })
	}
	cells := strings.Split(strings.ReplaceAll(line, " ||| ", "|"), string(separator)) // as word aligners write it
	if strings.Contains(line, `"`) {
		r := csv.NewReader(strings.NewReader(line))
		r.Comma, r.TrimLeadingSpace = separator, separator != '\t'
		if quoted, err := r.Read(); err == nil {
			cells = quoted
		}
	}
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	for len(cells) > 0 && cells[0] == "" {
		cells = cells[1:]
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}
