package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/internal/atomicfile"
	"github.com/sentiglot/sentiglot/internal/corpus"
	"github.com/sentiglot/sentiglot/internal/label"
	"github.com/sentiglot/sentiglot/internal/model"
	"github.com/sentiglot/sentiglot/internal/shares"
	"github.com/sentiglot/sentiglot/table"
)

func init() { commands = append(commands, sharesCommand) }

type sharesFlags struct {
	model                  modelFlags
	files                  fileFlags
	cut                    cutFlags
	labelled               []string
	author, output, format string
	labelledEncoding       string
	examples, json         bool
}

func sharesCommand() *cobra.Command {
	var f sharesFlags
	cmd := &cobra.Command{
		Use:   "shares FILE...",
		Short: "Estimate each class's share, by group and over time",
		Long: `Gives each class's share with a 95% interval, from raw texts or from a file that
predict has scored. Without --labelled, the intervals leave out the model's error.
With a few hundred labels from pick --for validation, its bias is corrected.`,
		Example: `  sentiglot shares scored.csv --by language
  sentiglot shares scored.csv --time date --every week --labelled check.xlsx -o chart.html`,
		RunE: f.run,
	}
	f.model.register(cmd)
	f.files.register(cmd)
	f.files.registerLabels(cmd)
	f.cut.register(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&f.labelled, "labelled", nil, "correct the model's bias with the random sample of true labels in this `FILE`; may be repeated")
	flags.StringVar(&f.labelledEncoding, "labelled-encoding", "", "the code page's `NAME` for the --labelled file, if it is not that of --encoding")
	flags.StringVar(&f.files.LabelColumn, "label-column", "", "the `COLUMN` of true labels in the --labelled file")
	flags.StringVar(&f.author, "author", "", "resample by this `COLUMN`, or \"none\" (default: one with a name such as author or user_id)")
	flags.BoolVar(&f.examples, "examples", false, "add typical posts behind each peak, with handles masked")
	flags.StringVarP(&f.output, "output", "o", "", "write to this `FILE`: a page if it ends in .html, or else a tidy table")
	flags.Func("format", "print a `table|csv|html` (default: a table on a terminal, and CSV to a pipe)", func(value string) error {
		if f.format = strings.ToLower(value); !slices.Contains([]string{"table", "csv", "html"}, f.format) {
			return errors.New("use table, csv or html")
		}
		return nil
	})
	flags.BoolVar(&f.json, "json", false, "print one JSON object")
	cmd.MarkFlagsMutuallyExclusive("format", "json")
	cmd.MarkFlagsMutuallyExclusive("format", "output")
	return cmd
}

// chooseFormat settles what goes to the output.
func (f *sharesFlags) chooseFormat() error {
	if f.output == "-" {
		f.output = ""
	}
	switch {
	case f.output != "":
		f.format = cmp.Or(map[string]string{".html": "html", ".htm": "html", ".json": "json"}[strings.ToLower(filepath.Ext(f.output))], "csv")
	case f.json:
		f.format = "json"
	case f.format == "" && (f.examples || isTerminal(os.Stdout)):
		f.format = "table"
	}
	if f.format = cmp.Or(f.format, "csv"); f.examples && f.format == "csv" && !f.json {
		return usagef("a tidy table has no room for --examples; write a page, with -o NAME.html")
	}
	if ext := strings.ToLower(filepath.Ext(f.output)); slices.Contains([]string{".png", ".svg", ".pdf", ".jpg"}, ext) {
		return usagef("cannot write %s files; name the output .html for charts, or .csv", ext)
	}
	return f.model.checkNotModel(f.output)
}

func (f *sharesFlags) run(cmd *cobra.Command, paths []string) error {
	ctx := cmd.Context()
	columns, err := f.cut.columns(cmd)
	if err = cmp.Or(err, f.chooseFormat()); err != nil {
		return err
	}
	beside := fileFlags{Options: f.files.Beside()}
	beside.Encoding = cmp.Or(f.labelledEncoding, f.files.Encoding)
	f.files.LabelColumn = ""
	r, err := f.files.open(ctx, paths, f.output, columns...)
	if err != nil {
		return err
	}
	defer r.Close()
	if _, err := r.OutputFormat(f.output, ""); err != nil {
		return usageError{err}
	}
	reading, err := f.findColumns(r, cmd.Flags().Changed("model"))
	if err != nil {
		return err
	}
	options := shares.Options{Examples: f.examples}
	var scorer *sentiglot.Model
	if reading.Scorer == nil {
		if err := f.checkDates(ctx, r, paths, columns); err != nil {
			return err
		}
		if scorer, err = f.model.openClassifier(ctx, f.model.name, sentiglot.WithLabels(f.files.Labels)); err != nil {
			return err
		}
		defer scorer.Close()
		reading.Scorer, reading.Progress = corpus.Model{Classifier: scorer}, newProgress("scoring", "rows")
		if options.Model, err = identify(f.model.name, scorer); err != nil {
			return err
		}
	}
	// The labels come first, so that a fault in them shows before hours of scoring.
	if options.Sample, err = f.readSample(ctx, beside, reading.Scorer.Classes(), scorer); err != nil {
		return err
	}
	defer clearProgress()
	c, err := corpus.Load(ctx, r, reading)
	if err != nil {
		return err
	}
	if c.FirstUnreadable != nil { // not among the notes, since the cell may hold a post
		notef("%v", c.FirstUnreadable)
	}
	result, err := shares.Run(c, options)
	if err != nil {
		return err
	}
	return f.write(ctx, result, r)
}

// findColumns leaves the Scorer nil if the texts are to be scored.
func (f *sharesFlags) findColumns(r *table.Reader, anew bool) (o corpus.Options, err error) {
	o = corpus.Options{Cut: f.cut.Cut, Fetches: f.examples, Progress: newProgress("reading", "rows")}
	if !anew {
		if scores, err := corpus.FindColumns(r, f.files.Labels); err != nil {
			return o, err
		} else if scores != nil {
			o.Scorer = scores
			notef("scores: the p_ columns; pass --model to score the texts anew")
		}
	}
	// Scores may have been shared without their texts.
	if o.Texts, err = f.files.Texts(r); err != nil && (o.Scorer == nil || f.examples || f.files.TextColumn != "") {
		return o, err
	}
	if f.author == "none" {
		return o, nil
	}
	o.AuthorColumn, err = corpus.FindAuthors(r, f.author)
	return o, err
}

// checkDates reads the files once more, so that a doubt about their dates
// arises before hours of scoring and not after.
func (f *sharesFlags) checkDates(ctx context.Context, first *table.Reader, paths, columns []string) error {
	if f.cut.Time == "" || first.Live() {
		return nil
	}
	quietly := f.files.Options
	quietly.Notify = nil
	r, err := quietly.Open(ctx, paths, columns...)
	if err != nil {
		return err
	}
	defer r.Close()
	_, err = corpus.Load(ctx, r, corpus.Options{Cut: f.cut.Cut})
	return err
}

// readSample reads the --labelled files, if any. scorer is nil for a scored corpus.
func (f *sharesFlags) readSample(ctx context.Context, files fileFlags, classes []string, scorer *sentiglot.Model) (*shares.Sample, error) {
	for _, class := range classes {
		if to, ok := f.files.Labels[label.Key(class)]; ok && to == "" {
			return nil, usagef("--labels cannot drop %s, which is one of the model's classes: shares are of all rows", class)
		}
	}
	if f.labelled == nil {
		return nil, nil
	}
	r, err := files.open(ctx, f.labelled, f.output)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	sample, err := shares.ReadSample(r, files.Options, classes, scorer == nil)
	if err == nil && scorer != nil {
		sample.Score = func(texts []string) ([]sentiglot.Result, error) { return scorer.Predict(ctx, texts) }
	}
	return sample, err
}

// identify gives a model the checksum that a reader can most easily repeat.
func identify(name string, m *sentiglot.Model) (*shares.Model, error) {
	var file io.Reader
	if ready, ok := model.Ready[cmp.Or(name, model.Default)]; ok {
		file = strings.NewReader(ready.File)
	} else if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
		f, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		file = f
	}
	// A page is for others, and should not show the user's folders.
	if _, err := os.Stat(name); err == nil {
		name = filepath.Base(name)
	}
	if file == nil {
		return &shares.Model{Name: name, Checksum: m.Fingerprint(), Of: "its weights and settings"}, nil
	}
	hash := sha256.New()
	_, err := io.Copy(hash, file)
	return &shares.Model{Name: cmp.Or(name, model.Default), Checksum: fmt.Sprintf("%x", hash.Sum(nil)), Of: "its file"}, err
}

func (f *sharesFlags) write(ctx context.Context, result *shares.Result, like *table.Reader) error {
	write := func(w io.Writer) (err error) {
		switch f.format {
		case "html":
			return result.WritePage(w)
		case "json":
			return writeJSON(w, result)
		case "table":
			_, err = io.WriteString(w, formatShares(result))
			return err
		}
		return result.WriteTidy(ctx, w, f.output, like)
	}
	var err error
	if clearProgress(); f.output == "" {
		err = write(stdout())
	} else if err = atomicfile.Write(f.output, write); err == nil && f.json {
		err = printJSON(result)
	}
	if err != nil {
		return err
	}
	for _, note := range result.Notes {
		notef("%s", note)
	}
	if f.output != "" {
		notef("wrote %s", f.output)
	}
	return nil
}

func formatShares(r *shares.Result) string {
	var text strings.Builder
	text.WriteString(formatTable(r.Table()) + "\n")
	for _, e := range r.Examples {
		fmt.Fprintf(&text, "%s, scored %s:\n", oneLine(e.Name), oneLine(e.Class))
		for _, post := range e.Texts {
			fmt.Fprintf(&text, "  %s\n", oneLine(post))
		}
		text.WriteString("\n")
	}
	return text.String()
}
