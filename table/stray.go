package table

import (
	"strings"

	"github.com/sentiglot/sentiglot/internal/label"
)

// A post that starts with a quote, and a later one that ends with one, are
// valid CSV for a single cell. Only the lines between them tell the difference.

// clearlyRows is the evidence at which a quoted cell is taken for lost rows.
const clearlyRows = 8

// hiddenRows weighs the evidence that a record is several rows: with its quotes
// ignored, nearly every line would be a whole row, with cells like its own.
func (d dialect) hiddenRows(cells []Cell) int {
	evidence := 0
	for k, c := range cells {
		lineEnd := "\n"
		if !strings.Contains(c.Text, lineEnd) {
			lineEnd = "\r"
		}
		if d.separator != "" && strings.Contains(c.Text, lineEnd) {
			evidence = max(evidence, d.rowsIn(strings.Split(c.Text, lineEnd), cells, k))
		}
	}
	return evidence
}

// rowsIn weighs the lines of cell k.
func (d dialect) rowsIn(lines []string, cells []Cell, k int) int {
	evidence, fitting, filled := 0, 0, 0
	for i, line := range lines {
		from, to := 0, len(cells)
		switch {
		case i == 0:
			from = k
		case i == len(lines)-1:
			to = k + 1
		case strings.TrimSpace(line) == "":
			continue
		}
		filled++
		parts := strings.Split(line, d.separator)
		weight, fits := 0, len(parts) == to-from
		for j := 0; fits && j < len(parts); j++ {
			// In a sentence, a space follows a comma.
			fits = j == 0 || d.spaced || d.separator == "\t" || !strings.HasPrefix(parts[j], " ")
			if from+j != k {
				like := likeness(cells[from+j].Text, parts[j])
				weight, fits = weight+like, fits && like > 0
			}
		}
		if fits {
			evidence, fitting = evidence+weight, fitting+1
		}
	}
	if fitting*5 < filled*4 {
		return 0
	}
	return evidence
}

// likeness weighs the evidence that two cells are of one column; 0 rules it out.
func likeness(a, b string) int {
	a, b = strings.TrimSpace(a), strings.TrimSpace(b)
	_, labelA := label.Polarity(a)
	_, labelB := label.Polarity(b)
	switch figures := isFigure(a) && isFigure(b); {
	case a == "" || b == "":
		return 1
	case a == b, labelA && labelB, figures && len(a) == len(b):
		return clearlyRows
	case figures:
		return clearlyRows / 2
	case labelA || label.IsNumber(a):
		return 0
	}
	return 1
}
