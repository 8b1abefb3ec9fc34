package shares

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/sentiglot/sentiglot/table"
)

// keys returns the names of the columns that say which rows an estimate is of,
// or for an estimate, its values in them.
func (r *Result) keys(e *Estimate) (keys []string) {
	for _, column := range r.cut.By {
		switch {
		case e == nil:
			keys = append(keys, column)
		case e.By == nil:
			keys = append(keys, everything)
		default:
			keys = append(keys, cmp.Or(e.By[column], blank))
		}
	}
	if r.cut.Time != "" && e == nil {
		return append(keys, "period")
	} else if r.cut.Time != "" {
		return append(keys, cmp.Or(e.Period, everything))
	}
	return keys
}

func percent(x float64) string { return strconv.FormatFloat(100*x, 'f', 1, 64) }

// Table returns a header and a row for each estimate, for people to read.
func (r *Result) Table() [][]string {
	line := func(e *Estimate, rows, labels string, shares []string, marks string) []string {
		cells := append(r.keys(e), rows)
		if r.Corrected {
			cells = append(cells, labels)
		}
		return append(append(cells, shares...), marks)
	}
	var header []string
	for _, class := range r.Classes {
		header = append(header, class+", %")
	}
	rows := [][]string{line(nil, "rows", "labels", header, "")}
	for _, e := range r.All() {
		var shares []string
		for _, class := range r.Classes {
			s := e.Shares[class]
			shares = append(shares, fmt.Sprintf("%s (%s-%s)", percent(s.Estimate), percent(s.Low), percent(s.High)))
		}
		rows = append(rows, line(e, strconv.Itoa(e.Rows), strconv.Itoa(e.Labelled), shares, e.Marks()))
	}
	return rows
}

// WriteTidy writes a row for each estimate and class, as table.NewWriter would
// write the rows of like.
func (r *Result) WriteTidy(ctx context.Context, w io.Writer, path string, like *table.Reader) error {
	var columns []table.Column
	add := func(kind table.Kind, names ...string) {
		for _, name := range names {
			columns = append(columns, table.Column{Name: name, Kind: kind})
		}
	}
	add(table.Text, append(r.keys(nil), "class")...)
	add(table.Number, "estimate", "low", "high", "uncorrected", "rows", "labelled")
	add(table.Text, "interval", "marks")
	none := like.Derive(ctx, nil)
	defer none.Close()
	out, err := table.NewWriter(w, path, table.CSV, none, columns)
	if err != nil {
		return err
	}
	interval := "without model error"
	if r.Corrected {
		interval = "with model error"
	}
	fraction := func(x float64) string { return strconv.FormatFloat(x, 'f', 6, 64) }
	cells := make([]table.Cell, len(columns))
	for line, e := range r.All() {
		for _, class := range r.Classes {
			s := e.Shares[class]
			for i, text := range slices.Concat(r.keys(e), []string{
				class, fraction(s.Estimate), fraction(s.Low), fraction(s.High), fraction(s.Uncorrected), strconv.Itoa(e.Rows), strconv.Itoa(e.Labelled), interval, e.Marks(),
			}) {
				cells[i] = table.Cell{Text: text, Kind: columns[i].Kind}
			}
			if err := out.Write(table.Row{Source: none.Sources[0], Line: line + 1}, cells); err != nil {
				return err
			}
		}
	}
	return out.Close()
}
