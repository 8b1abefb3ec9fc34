package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sentiglot/sentiglot/internal/atomicfile"
	"github.com/sentiglot/sentiglot/internal/corpus"
	"github.com/sentiglot/sentiglot/internal/dataset"
	"github.com/sentiglot/sentiglot/internal/pick"
	"github.com/sentiglot/sentiglot/internal/shares"
	"github.com/sentiglot/sentiglot/table"
)

func init() { commands = append(commands, pickCommand) }

type pickFlags struct {
	model           modelFlags
	files           fileFlags
	cut             cutFlags
	purpose, output string
	rows            uint32
	seed            uint64
	informative     bool
	exclude         []string
}

func pickCommand() *cobra.Command {
	var f pickFlags
	cmd := &cobra.Command{
		Use:   "pick FILE... -n N --for training|validation -o OUT",
		Short: "Choose rows to label by hand",
		Long: `Writes some rows with an empty label column and without the model's guesses. Fill
it in, and give the file to eval, shares --labelled or train.

For validation the rows are a random sample, with equally many from each group and
period if --by or --time is given. For training they are random too, with no text
twice, or with --informative, uncertain and varied.`,
		Example: `  sentiglot pick posts.csv -n 300 --for validation --by language -o check.xlsx
  sentiglot pick posts.csv -n 300 --for training --exclude check.xlsx -o teach.xlsx`,
		RunE: f.run,
	}
	f.model.register(cmd)
	f.files.register(cmd)
	f.cut.register(cmd)
	flags := cmd.Flags()
	flags.Uint32VarP(&f.rows, "rows", "n", 300, "pick `N` rows")
	flags.Func("for", "what the labels are for: `training|validation`", func(value string) error {
		if f.purpose = strings.ToLower(value); f.purpose != dataset.Training && f.purpose != dataset.Validation {
			return errors.New("use training or validation")
		}
		return nil
	})
	flags.StringVarP(&f.output, "output", "o", "", "write to this new `FILE`, in the format of its extension")
	flags.Uint64Var(&f.seed, "seed", 0, "the seed `N` of the draw")
	flags.BoolVar(&f.informative, "informative", false, "for training, take uncertain and varied rows, not random ones")
	flags.StringArrayVar(&f.exclude, "exclude", nil, "for training, take no text that is in this `FILE`; may be repeated")
	_, _ = cmd.MarkFlagRequired("for"), cmd.MarkFlagRequired("output")
	return cmd
}

func (f *pickFlags) run(cmd *cobra.Command, paths []string) error {
	ctx := cmd.Context()
	columns, err := f.cut.columns(cmd)
	switch {
	case err != nil:
		return err
	case f.output == "-" || f.output == "":
		return usagef("name a file with -o, for the labels to be written in")
	case f.rows == 0:
		return usagef("-n must be 1 or more")
	case f.purpose == dataset.Training && (f.cut.By != nil || f.cut.Time != ""):
		return usagef("--by and --time are for validation; to train on one group, pick from its rows alone")
	case f.purpose == dataset.Validation && f.informative:
		return usagef("--informative is for training; a sample for validation must be random")
	case f.purpose == dataset.Validation && f.exclude != nil:
		return usagef("--exclude is for training; for more rows to validate on, repeat the command with the same --seed and a larger -n")
	}
	if err := f.checkNew(); err != nil {
		return err
	}
	r, err := f.files.open(ctx, paths, f.output, columns...)
	if err != nil {
		return err
	}
	defer r.Close()
	if _, err := r.OutputFormat(f.output, ""); err != nil {
		return usageError{err}
	}
	texts, err := f.files.Texts(r)
	if err != nil {
		return err
	}
	defer clearProgress()
	c, err := corpus.Load(ctx, r, corpus.Options{Cut: f.cut.Cut, Texts: texts, Fetches: true, Progress: newProgress("reading", "rows")})
	if err != nil {
		return err
	}
	if c.NoText > 0 {
		notef("rows left out: %d with no text", c.NoText)
	}
	choose := f.forValidation
	if f.purpose == dataset.Training {
		choose = f.forTraining
	}
	rows, err := choose(ctx, c)
	if err != nil {
		return err
	}
	err = atomicfile.Write(f.output, func(w io.Writer) error { return errors.Join(r.WriteSample(w, f.output, rows), f.checkNew()) })
	if err == nil {
		notef("wrote %d of %d rows to %s; fill in the empty label column", len(rows), c.Len(), f.output)
	}
	return err
}

func (f *pickFlags) checkNew() error {
	if info, err := os.Stat(f.output); err == nil && info.Mode().IsRegular() {
		return usagef("%s exists and may hold labels, so pick will not replace it; write to another file", f.output)
	}
	return nil
}

func (f *pickFlags) forValidation(_ context.Context, c *corpus.Corpus) ([]table.Picked, error) {
	choices, strata, err := pick.ForValidation(c, int(f.rows), f.seed)
	if err != nil {
		return nil, err
	}
	if c.NoDate > 0 {
		notef("rows with no date, which are sampled apart: %d", c.NoDate)
	}
	if c.FirstUnreadable != nil {
		notef("%v", c.FirstUnreadable)
	}
	if strata > 1 {
		notef("%d strata, with %d rows each on average; shares needs %d to correct one by its own labels", strata, len(choices)/strata, shares.OwnLabels)
	}
	return pick.Fetch(c, choices, f.purpose)
}

func (f *pickFlags) forTraining(ctx context.Context, c *corpus.Corpus) ([]table.Picked, error) {
	var exclude map[uint64]bool
	if f.exclude != nil {
		options := f.files.Beside()
		r, err := options.Open(ctx, f.exclude)
		if err != nil {
			return nil, err
		}
		defer r.Close()
		if exclude, err = options.Hashes(r); err != nil {
			return nil, err
		}
	}
	n := min(int(f.rows), c.Len())
	pool := n
	if f.informative {
		pool *= pick.Pool
	}
	rows, err := pick.Fetch(c, pick.AtRandom(c, pool, f.seed, exclude), f.purpose)
	if err == nil && rows == nil {
		err = errors.New("--exclude leaves no text to pick")
	}
	if err != nil || len(rows) <= n {
		return rows, err
	}
	model, err := f.model.openClassifier(ctx, f.model.name)
	if err != nil {
		return nil, err
	}
	defer model.Close()
	if model.Dimension() == 0 {
		return nil, fmt.Errorf("%s gives no vectors by which to tell texts apart; use another --model, or leave out --informative", f.model.name)
	}
	return pick.Informative(ctx, model, rows, n, newProgress("scoring", "candidates"))
}
