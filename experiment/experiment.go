// Package experiment measures how well sentiment transfers between languages. It
// runs a plan, which names corpora, systems and protocols, and writes a report.
// The plans of both papers are built in. docs/experiments.md describes them.
package experiment

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sentiglot/sentiglot/internal/atomicfile"
	"github.com/sentiglot/sentiglot/internal/dataset"
	"github.com/sentiglot/sentiglot/table"
)

//go:embed presets/*.toml
var presets embed.FS

// maxPlan is a hundred times the size of the largest preset.
const maxPlan = 1 << 20

// Plan returns the text of a preset, which is "transfer", "code-mixed" or "matrix", or of a plan file.
func Plan(name string) (string, error) {
	if text, err := presets.ReadFile("presets/" + strings.ToLower(name) + ".toml"); err == nil {
		return string(text), nil
	}
	f, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("no plan file %s; the presets are transfer, code-mixed and matrix", name)
	} else if err != nil {
		return "", err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), maxPlan+1))
	if len(text) > maxPlan {
		return "", fmt.Errorf("%s is over %d bytes, and so is no plan", name, maxPlan)
	}
	return string(text), err
}

// Options says where an experiment's files are, and how much of it to run.
type Options struct {
	// Data is the folder of corpora. Output is where the results go, and what a later run goes on from.
	Data, Output string
	// Tables, Systems and Rows, if set, limit what is run. A row is a target, or
	// as the plan has it. The report also shows what earlier runs finished.
	Tables, Systems, Rows []string
	// MaxRows caps the training rows of the named systems; the name "" means all that are asked for.
	MaxRows map[string]int
	Threads int

	// These say how to read the corpora. Labels renames labels that are in lower case.
	Files                   table.Options
	TextColumn, LabelColumn string
	Labels                  map[string]string

	// Notify is told of each cell as it ends, and Status of the work in hand.
	Notify, Status func(string)
}

// An Experiment is a plan whose data has been read.
type Experiment struct {
	options Options
	plan    *plan
	data    *data
	files   dataset.Options
	cells   []*cell
	// matrices are the systems whose matrix is to be made, by table.
	matrices []*cell
	ranks    []ranking
}

// Open reads a plan, as Plan names it, and its data. It trains and writes nothing.
func Open(ctx context.Context, name string, o Options) (*Experiment, error) {
	text, err := Plan(name)
	if err != nil {
		return nil, err
	}
	e, err := layOut(ctx, name, text, o)
	if err != nil {
		return nil, err
	}
	for _, s := range e.plan.Systems {
		e.identify(ctx, s)
	}
	for _, c := range e.cells {
		e.recall(c)
	}
	return e, ctx.Err()
}

// layOut reads the data, and expands a plan's text into cells.
func layOut(ctx context.Context, name, text string, o Options) (_ *Experiment, err error) {
	o.Threads = cmp.Or(o.Threads, runtime.GOMAXPROCS(0))
	for _, tell := range []*func(string){&o.Notify, &o.Status} {
		if *tell == nil {
			*tell = func(string) {}
		}
	}
	e := &Experiment{options: o, files: dataset.Options{Options: o.Files, TextColumn: o.TextColumn, LabelColumn: o.LabelColumn, Labels: o.Labels}}
	if e.plan, err = parsePlan(text); err != nil {
		return nil, located(name, text, err)
	}
	e.plan.Title = cmp.Or(e.plan.Title, filepath.Base(name))
	if e.data, err = listData(o.Data, o.Output); err != nil {
		return nil, err
	} else if err = e.data.load(ctx, e.plan.Corpora, e.files); err != nil {
		return nil, err
	} else if len(e.data.labels) == 0 {
		return nil, fmt.Errorf("%s holds none of the plan's labelled corpora\n%s", o.Data, cmp.Or(e.plan.Get, "name each file for its language, as in hr.csv"))
	}
	for _, key := range slices.Sorted(maps.Keys(e.plan.Vectors)) {
		// Only the data names the corpora of a plan that lists none.
		if s := e.plan.Vectors[key]; e.plan.Corpora == nil && e.data.find(s.File...) == nil {
			if err := s.checkCorpora(slices.Sorted(maps.Keys(e.data.corpora))); err != nil {
				return nil, located(name, text, err)
			}
		}
	}
	if err := e.plan.checkSize(len(e.data.labelled())); err != nil {
		return nil, located(name, text, err)
	}
	for _, t := range e.plan.Tables {
		if t.Protocol == matrix {
			for _, name := range t.Systems {
				e.matrices = append(e.matrices, &cell{table: t, system: e.plan.system(name), protocol: matrix})
			}
		} else if t.rows = e.data.expand(t); t.Protocol != counts {
			e.cells = append(e.cells, e.plan.cells(t)...)
		}
	}
	return e, e.choose()
}

// choose marks the cells that the options ask for, and applies the caps.
func (e *Experiment) choose() error {
	matched := map[string]bool{}
	among := func(flag string, wanted []string, matches func(string) bool) bool {
		found := wanted == nil
		for _, name := range wanted {
			if matches(strings.TrimSpace(name)) {
				found, matched[flag+name] = true, true
			}
		}
		return found
	}
	is := func(own string) func(string) bool {
		return func(name string) bool { return strings.EqualFold(name, own) }
	}
	for _, c := range slices.Concat(e.cells, e.matrices) {
		inTable, ofSystem := among("table", e.options.Tables, is(c.table.Name)), among("system", e.options.Systems, is(c.system.Name))
		inRow := c.protocol == matrix || among("row", e.options.Rows, func(text string) bool {
			r := parseRow(text)
			return is(c.target)(r.target) && (r.sources == nil || c.reference || slices.EqualFunc(r.sources, c.sources, strings.EqualFold))
		})
		c.selected = inTable && ofSystem && inRow
	}
	named := func(system string) bool {
		return slices.ContainsFunc(e.options.Systems, func(name string) bool { return is(system)(strings.TrimSpace(name)) })
	}
	// A row's reference runs with it, and no other does. Of those that a table shares, all run unless one is named.
	for _, c := range e.cells {
		if c.reference {
			c.selected = (c.selected || c.table.Reference != nil && !slices.ContainsFunc(c.table.Reference, named)) && slices.ContainsFunc(e.cells, func(other *cell) bool {
				return other.selected && !other.reference && other.table == c.table && other.target == c.target
			})
		}
	}
	for _, s := range e.plan.Systems {
		name := spelled(s.Name, e.options.MaxRows)
		if name != "" || e.runs(s) && (e.options.Systems == nil || named(s.Name)) {
			s.MaxRows, matched["system"+name] = cmp.Or(e.options.MaxRows[name], s.MaxRows), true
		}
	}
	wanted := map[string][]string{"table": e.options.Tables, "system": slices.Clone(e.options.Systems), "row": e.options.Rows}
	for name := range e.options.MaxRows {
		if name != "" {
			wanted["system"] = append(wanted["system"], name)
		}
	}
	for kind, names := range wanted {
		if i := slices.IndexFunc(names, func(name string) bool { return !matched[kind+name] }); i >= 0 {
			return fmt.Errorf("the plan runs no %s %q; --print shows what it has", kind, names[i])
		}
	}
	return nil
}

// runs reports whether any cell of a system is selected.
func (e *Experiment) runs(s *system) bool {
	return slices.ContainsFunc(slices.Concat(e.cells, e.matrices), func(c *cell) bool { return c.selected && c.system == s })
}

// ErrFailed is what Run wraps when some cells failed. The report is written all the same.
var ErrFailed = errors.New("failed; the report says why")

// Run runs the cells that no earlier run finished, and writes the report. It
// writes that too when the context ends, and the same call goes on from there.
func (e *Experiment) Run(ctx context.Context) error {
	for _, folder := range []string{cellsFolder, modelsFolder} {
		if err := os.MkdirAll(filepath.Join(e.options.Output, folder), 0o750); err != nil {
			return err
		}
	}
	unlock, err := atomicfile.Lock(filepath.Join(e.options.Output, cellsFolder), e.options.Output)
	if err != nil {
		return err
	}
	defer unlock()

	e.runCells(ctx)
	for _, c := range e.matrices {
		e.runMatrix(ctx, c)
	}
	if err := cmp.Or(e.write(), ctx.Err()); err != nil {
		return err
	}
	_ = os.Remove(filepath.Join(e.options.Output, modelsFolder)) // if it is empty
	if n := len(slices.DeleteFunc(slices.Clone(e.cells), func(c *cell) bool { return c.status != failed || !c.selected })); n > 0 {
		return fmt.Errorf("%d of the cells %w", n, ErrFailed)
	}
	return nil
}
