package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	pretty "github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/term"

	"github.com/sentiglot/sentiglot/internal/terminal"
	"github.com/sentiglot/sentiglot/metrics"
)

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func terminalWidth(f *os.File) int {
	if width, _, err := term.GetSize(int(f.Fd())); err == nil && width > 0 {
		return width
	}
	return 80
}

var harmless = terminal.Harmless

// oneLine makes someone's text safe to show in a cell.
func oneLine(s string) string { return strings.Map(harmless, strings.Join(strings.Fields(s), " ")) }

// A screen is a terminal that is sent users' data.
type screen struct {
	w    io.Writer
	rest []byte // an unfinished line, which may end inside a character
}

func (s *screen) Write(p []byte) (int, error) {
	s.rest = append(s.rest, p...)
	end := bytes.LastIndexByte(s.rest, '\n') + 1
	_, err := s.w.Write(bytes.Map(harmless, bytes.ReplaceAll(s.rest[:end], []byte("\r\n"), []byte("\n"))))
	s.rest = s.rest[end:]
	return len(p), err
}

// stdout returns standard output, guarded if it is a terminal.
func stdout() io.Writer {
	if isTerminal(os.Stdout) {
		return &screen{w: os.Stdout}
	}
	return os.Stdout
}

// notef prints a message on standard error.
func notef(format string, args ...any) {
	clearProgress()
	fmt.Fprintln(os.Stderr, strings.Map(harmless, fmt.Sprintf(format, args...)))
}

func printJSON(v any) error { return writeJSON(stdout(), v) }

func writeJSON(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

// formatTable lays out rows under a header, which is the first of them. Every
// column but the first is aligned right.
func formatTable(rows [][]string) string {
	t := pretty.NewWriter()
	t.Style().Options = pretty.OptionsNoBordersAndSeparators
	t.Style().Box.PaddingLeft, t.Style().Box.PaddingRight = "", "  "
	t.SuppressTrailingSpaces()
	var columns []pretty.ColumnConfig
	for number := 2; number <= len(rows[0]); number++ {
		columns = append(columns, pretty.ColumnConfig{Number: number, Align: text.AlignRight})
	}
	t.SetColumnConfigs(columns)
	for _, row := range rows {
		var cells pretty.Row
		for _, cell := range row {
			cells = append(cells, oneLine(cell))
		}
		t.AppendRow(cells)
	}
	return t.Render() + "\n"
}

func formatScore(s metrics.Score) string {
	if !s.Defined() {
		return "-"
	}
	return fmt.Sprintf("%.3f", s)
}

func formatInterval(i metrics.Interval) string {
	if !i.Low.Defined() {
		return "-"
	}
	return formatScore(i.Low) + " to " + formatScore(i.High)
}

// formatClasses lays out the scores of each class.
func formatClasses(classes []metrics.Class) string {
	rows := [][]string{{"class", "rows", "precision", "recall", "F1", "95% interval of F1"}}
	for _, c := range classes {
		rows = append(rows, []string{c.Label, fmt.Sprint(c.Rows), formatScore(c.Precision), formatScore(c.Recall), formatScore(c.F1), formatInterval(c.F1Interval)})
	}
	return formatTable(rows)
}
