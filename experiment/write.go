package experiment

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sentiglot/sentiglot/internal/atomicfile"
	"github.com/sentiglot/sentiglot/table"
)

// A report is what the page, the Markdown and the LaTeX all say.
type report struct {
	Title    string
	About    []string
	Grids    []grid
	Absences []string
}

func (e *Experiment) report() report {
	r := report{Title: e.plan.Title, Grids: e.grids(), Absences: e.absences()}
	for paragraph := range strings.SplitSeq(strings.ReplaceAll(e.plan.About, "\r", ""), "\n\n") {
		if paragraph = strings.Join(strings.Fields(paragraph), " "); paragraph != "" {
			r.About = append(r.About, paragraph)
		}
	}
	how := fmt.Sprintf("Scores are %s, in per cent", strings.Join(e.plan.Measures, "/"))
	if n := len(e.plan.Seeds); n > 1 {
		how += fmt.Sprintf(": the mean of %d seeds, with its 95%% interval", n)
	}
	if slices.ContainsFunc(e.plan.Tables, func(t *tablePlan) bool { return t.Published != nil || t.Quoted != nil }) {
		how += ". Published figures are in brackets"
	}
	r.About = append(r.About, how+". Training rows that repeat a test text are left out, and no choice is made on test labels.")
	return r
}

// Summary returns the report's tables: for each its title, and its rows with the header first.
func (e *Experiment) Summary() (titles []string, tables [][][]string) {
	for _, g := range e.grids() {
		titles, tables = append(titles, g.Title), append(tables, g.texts(func(text string) string { return text }))
	}
	return titles, tables
}

func (g grid) texts(escape func(string) string) (rows [][]string) {
	for _, entries := range append([][]entry{g.Header}, g.Rows...) {
		var row []string
		for _, x := range entries {
			row = append(row, escape(x.String()))
		}
		rows = append(rows, row)
	}
	return rows
}

//go:embed report.html
var page string

func (e *Experiment) write() (err error) {
	r := e.report()
	html := template.Must(template.New("").Funcs(template.FuncMap{"colour": func(i int) int { return i % 8 }}).Parse(page))
	for name, write := range map[string]func(io.Writer) error{
		"results.csv": e.writeCSV,
		"tables.md":   r.writeMarkdown,
		"tables.tex":  r.writeLaTeX,
		"report.html": func(w io.Writer) error { return html.Execute(w, r) },
	} {
		err = errors.Join(err, atomicfile.Write(filepath.Join(e.options.Output, name), write))
	}
	return err
}

// escaper returns a function that puts text on one line, and replaces each special character.
func escaper(special string, replace func(rune) string, more ...string) func(string) string {
	for _, c := range special {
		more = append(more, string(c), replace(c))
	}
	replacer := strings.NewReplacer(more...)
	return func(text string) string { return replacer.Replace(strings.Join(strings.Fields(text), " ")) }
}

func (r report) writeMarkdown(w io.Writer) error {
	escape, b := escaper("\\`*_[]<>|#&~$", func(c rune) string { return `\` + string(c) }), new(strings.Builder)
	paragraphs := func(before string, texts []string) {
		for _, text := range texts {
			fmt.Fprintf(b, "%s%s\n\n", before, escape(text))
		}
	}
	paragraphs("# ", []string{r.Title})
	paragraphs("", r.About)
	for _, g := range r.Grids {
		paragraphs("## ", []string{g.Title})
		for i, row := range g.texts(escape) {
			if fmt.Fprintf(b, "| %s |\n", strings.Join(row, " | ")); i == 0 {
				fmt.Fprintf(b, "|---|%s\n", strings.Repeat("---:|", len(row)-1))
			}
		}
		b.WriteString("\n")
		paragraphs("", g.Notes)
	}
	if r.Absences != nil {
		b.WriteString("## Cells with no score\n\n")
	}
	paragraphs("- ", r.Absences)
	_, err := io.WriteString(w, b.String())
	return err
}

// writeLaTeX writes the plan's own words and then the tables, to \input. They need no package.
func (r report) writeLaTeX(w io.Writer) error {
	b := new(strings.Builder)
	escape := escaper("{}$&#_%", func(c rune) string { return `\` + string(c) },
		`\`, `\textbackslash{}`, "^", `\textasciicircum{}`, "~", `\textasciitilde{}`, "<", `\textless{}`, ">", `\textgreater{}`, "|", `\textbar{}`,
		"[", "{[}", "*", "{*}", "→", `$\rightarrow$`, "↓", `$\downarrow$`, "±", `$\pm$`)
	for _, paragraph := range r.About[:len(r.About)-1] { // The last is in every caption.
		fmt.Fprintf(b, "%s\n\n", escape(paragraph))
	}
	for _, g := range r.Grids {
		caption := strings.Join(slices.Concat([]string{g.Title + "."}, r.About[len(r.About)-1:], g.Notes), " ")
		fmt.Fprintf(b, "\\begin{table}\n\\centering\\small\n\\caption{%s}\n\\begin{tabular}{l%s}\n\\hline\n", escape(caption), strings.Repeat("r", len(g.Header)-1))
		for i, row := range g.texts(escape) {
			if fmt.Fprintf(b, "%s \\\\\n", strings.Join(row, " & ")); i == 0 {
				b.WriteString("\\hline\n")
			}
		}
		b.WriteString("\\hline\n\\end{tabular}\n\\end{table}\n\n")
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func (e *Experiment) writeCSV(w io.Writer) error {
	names := slices.Concat([]string{"system", "protocol", "source", "target", "status", "rows"}, measures)
	for _, name := range measures {
		names = append(names, name+"_low", name+"_high")
	}
	var columns []table.Column
	for _, name := range append(names, "table", "target_labels", "seeds", "training_rows", "duplicates_removed", "seconds", "published", "note") {
		columns = append(columns, table.Column{Name: name})
	}
	like := table.FromTexts(context.Background(), nil).Derive(context.Background(), nil)
	defer like.Close()
	out, err := table.NewWriter(w, "results.csv", table.CSV, like, columns)
	if err != nil {
		return err
	}
	cells := slices.Clone(e.cells)
	for _, t := range e.plan.Tables {
		for _, text := range t.Quoted {
			name, figure, _ := strings.Cut(text, ":")
			cells = append(cells, &cell{table: t, system: &system{Name: name}, protocol: t.Protocol, result: result{status: quoted, note: strings.TrimSpace(figure)}})
		}
	}
	for _, c := range cells {
		err = errors.Join(err, out.Write(table.Row{Source: like.Sources[0]}, e.record(c)))
	}
	return errors.Join(err, out.Close())
}

func (e *Experiment) record(c *cell) (row []table.Cell) {
	text := func(texts ...string) {
		for _, text := range texts {
			row = append(row, table.Cell{Text: text})
		}
	}
	number := func(decimals int, numbers ...float64) {
		for _, x := range numbers {
			if text(""); c.status == done && !math.IsNaN(x) {
				row[len(row)-1] = table.Cell{Text: strconv.FormatFloat(x, 'f', decimals, 64), Kind: table.Number}
			}
		}
	}
	text(c.system.Name, c.protocol, c.source(), c.target, c.status)
	number(0, float64(c.tested))
	for _, name := range measures {
		number(6, c.scores[name].mean)
	}
	for _, name := range measures {
		number(6, c.scores[name].low, c.scores[name].high)
	}
	if text(c.table.Name, ""); c.protocol == learningCurve {
		row[len(row)-1].Text = strconv.Itoa(c.size)
	}
	number(0, float64(min(len(e.plan.Seeds), max(1, len(c.runs)))), float64(c.learned), float64(c.removed))
	number(1, c.seconds)
	if c.status == quoted {
		text(c.note, "")
	} else {
		text(c.table.publishedFor(c.system, c.published), c.note)
	}
	return row
}
