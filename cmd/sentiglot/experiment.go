package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sentiglot/sentiglot/experiment"
)

func init() { commands = append(commands, experimentCommand) }

type experimentFlags struct {
	experiment.Options
	files         fileFlags
	print, dryRun bool
}

func experimentCommand() *cobra.Command {
	f := experimentFlags{Options: experiment.Options{MaxRows: map[string]int{}}}
	cmd := &cobra.Command{
		Use:   "experiment PRESET|PLAN.toml --data DIR -o DIR",
		Short: "Measure transfer between languages, and find which to train on",
		Long: `Runs a plan of corpora, systems and protocols, and writes report.html, results.csv, tables.md
and tables.tex. The same command goes on from where it stopped. The presets are:

  transfer    Tables 1 to 7 of Robnik-Šikonja, Reba and Mozetič (2021)
  code-mixed  Table 1 of Yadav and Chakraborty (2021)
  matrix      every source against every target, and the best sources for each

The data folder has a file for each language, such as hr.csv or hr.unlabelled.txt.`,
		Example: `  sentiglot experiment matrix --data corpora -o results
  sentiglot experiment transfer --data corpora -o results --table 3 --system mBERT --max-rows 2000
  sentiglot experiment transfer --print > mine.toml`,
		Args: cobra.ExactArgs(1),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Data, "data", "", "the `FOLDER` of corpora")
	flags.StringVarP(&f.Output, "output", "o", "", "write the results to this `FOLDER`")
	flags.StringSliceVar(&f.Tables, "table", nil, "run only the table with this `NAME`; may be repeated")
	flags.StringArrayVar(&f.Systems, "system", nil, "run only the system with this `NAME`; may be repeated")
	flags.StringSliceVar(&f.Rows, "row", nil, "run only this `ROW`, such as hr or \"en > hr\"; may be repeated")
	flags.Func("max-rows", "train on at most `[SYSTEM=]N` rows; may be repeated", func(value string) error {
		at := strings.LastIndex(value, "=")
		n, err := strconv.Atoi(strings.TrimSpace(value[at+1:]))
		if f.MaxRows[strings.TrimSpace(value[:max(at, 0)])] = n; err != nil || n < 1 {
			return errors.New("use a positive whole number")
		}
		return nil
	})
	flags.BoolVar(&f.print, "print", false, "print the plan, to start your own from")
	flags.BoolVar(&f.dryRun, "dry-run", false, "check the plan and the data, say how long it would take, and stop")
	positive(cmd, &f.Threads, "threads", "use `N` cores (default: all that are usable)")
	f.files.registerLabelled(cmd)
	return cmd
}

func (f *experimentFlags) run(cmd *cobra.Command, args []string) error {
	if f.print {
		text, err := experiment.Plan(args[0])
		if err == nil {
			_, err = io.WriteString(stdout(), strings.TrimSuffix(text, "\n")+"\n") // A terminal is sent only whole lines.
		}
		return err
	} else if f.Data == "" || f.Output == "" && !f.dryRun {
		return usagef("name the folder of corpora with --data, and one for the results with -o")
	}
	f.Files, f.TextColumn, f.LabelColumn, f.Labels = f.files.Options.Options, f.files.TextColumn, f.files.LabelColumn, f.files.Labels
	f.Files.Notify = func(message string) { // Each of many files would name its columns.
		if !strings.Contains(message, ": column ") {
			notef("%s", message)
		}
	}
	status := newStatus()
	f.Notify, f.Status = func(line string) { notef("%s", oneLine(line)) }, func(line string) { status("%s", line) }
	e, err := experiment.Open(cmd.Context(), args[0], f.Options)
	if err != nil {
		return err
	}
	size := e.Size()
	notef("%d cells, of which %d are done and %d lack data or weights\nto do: %d models on %d rows, in roughly %s",
		size.Cells, size.Done, size.Missing, size.Models, size.Rows, roughly(size.Time))
	if f.dryRun {
		return nil
	}
	err = e.Run(cmd.Context())
	if clearProgress(); errors.Is(err, context.Canceled) {
		return fmt.Errorf("%w; repeat the command to go on", context.Canceled)
	} else if err != nil && !errors.Is(err, experiment.ErrFailed) {
		return err
	}
	titles, tables := e.Summary()
	for i, title := range titles {
		if _, err := fmt.Fprintf(stdout(), "%s\n\n%s\n", oneLine(title), formatTable(tables[i])); err != nil {
			return err
		}
	}
	notef("wrote %s", filepath.Join(f.Output, "report.html"))
	return err
}

func roughly(d time.Duration) string {
	switch {
	case d > 2*time.Hour:
		return fmt.Sprintf("%.0f hours", d.Hours())
	case d > 90*time.Second:
		return fmt.Sprintf("%.0f minutes", d.Minutes())
	}
	return "a minute or less"
}
