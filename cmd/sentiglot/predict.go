package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/spf13/cobra"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/internal/scoring"
	"github.com/sentiglot/sentiglot/table"
)

func init() { commands = append(commands, predictCommand) }

// answerFlags are those of a command that adds a classifier's answer to each row.
type answerFlags struct {
	model  modelFlags
	files  fileFlags
	output string // "" for standard output
}

func (f *answerFlags) register(cmd *cobra.Command) {
	f.model.register(cmd)
	f.files.registerUnlabelled(cmd)
	f.files.registerLabels(cmd)
	cmd.Flags().FuncP("output", "o", "write to this `FILE`, in the format of its extension", func(value string) error {
		if f.output = value; value == "-" || value == "/dev/stdout" {
			f.output = ""
		}
		return nil
	})
}

func (f *answerFlags) onScreen() bool { return f.output == "" && isTerminal(os.Stdout) }

// answer opens the input and the model for write, and shows its progress.
func (f *answerFlags) answer(ctx context.Context, paths []string, write func(*sentiglot.Model, *scoring.Input) error) error {
	if err := f.model.checkNotModel(f.output); err != nil {
		return err
	}
	in, err := f.files.openTexts(ctx, paths, f.output)
	if err != nil {
		return err
	}
	defer in.Reader.Close()
	if _, err := in.Reader.OutputFormat(f.output, ""); err != nil {
		return usageError{err}
	}
	model, err := f.model.openClassifier(ctx, f.model.name, sentiglot.WithLabels(f.files.Labels))
	if err != nil {
		return err
	}
	defer model.Close()
	if !f.onScreen() {
		in.Progress = newProgress("scoring", "rows")
		defer clearProgress()
	}
	started := time.Now()
	if err = write(model, in); err == nil && f.output != "" && isTerminal(os.Stderr) {
		notef("wrote %d rows to %s in %s", in.Rows(), f.output, time.Since(started).Round(10*time.Millisecond))
	}
	return err
}

type predictFlags struct {
	answerFlags
	format table.Format
	resume bool
	least  float64
}

func predictCommand() *cobra.Command {
	var f predictFlags
	cmd := &cobra.Command{
		Use:   "predict [FILE...]",
		Short: "Give each text a sentiment",
		Long: `Writes every row of the input once, in order and untouched, and adds the columns
sentiment, p_<label> for each class, and note. Reads CSV, TSV, xlsx, JSON, Parquet
and plain text, compressed or not. No file, or -, means standard input.`,
		Example: `  sentiglot predict posts.csv -o scored.csv
  sentiglot predict --text "qué día tan awesome"`,
		RunE: func(cmd *cobra.Command, paths []string) error { return f.run(cmd.Context(), paths) },
	}
	f.register(cmd)
	cmd.Flags().BoolVar(&f.resume, "resume", false, "continue a run that was stopped, and fail if its input or model has changed")
	cmd.Flags().Func("min-confidence", "leave a row undecided if no class has this `PROBABILITY`; eval shows what each gives", func(value string) (err error) {
		f.least, err = scoring.ParseConfidence(value)
		return err
	})
	cmd.Flags().Func("format", "write this `FORMAT`: csv, tsv, jsonl, json, xlsx or parquet (default: the input's)", func(value string) (err error) {
		if f.format, err = table.ParseFormat(value); err != nil || !f.format.Writable() {
			return fmt.Errorf("use csv, tsv, jsonl, json, xlsx or parquet")
		}
		return nil
	})
	return cmd
}

func (f *predictFlags) run(ctx context.Context, paths []string) error {
	switch {
	case f.resume && f.output == "":
		return usagef("--resume needs the -o of the run that it continues")
	case f.onScreen() && f.format.Binary():
		return usagef("a terminal cannot show %s; name a file with -o", f.format)
	}
	return f.answer(ctx, paths, func(opened *sentiglot.Model, in *scoring.Input) error {
		model := scoring.WithMinConfidence(opened, f.least)
		switch {
		case f.onScreen() && f.format == "":
			return showPredictions(ctx, model, in)
		case f.output == "":
			return scoring.Predict(ctx, model, in, stdout(), "", f.format)
		}
		return scoring.PredictFile(ctx, model, in, f.output, f.format, f.resume, f.files.Notify)
	})
}

// showPredictions prints a line for each text as soon as it is scored.
func showPredictions(ctx context.Context, model scoring.Classifier, in *scoring.Input) error {
	labelWidth := len("sentiment")
	for _, name := range model.Labels() {
		labelWidth = max(labelWidth, text.StringWidthWithoutEscSequences(oneLine(name)))
	}
	var lines strings.Builder
	add := func(label, probability, rest string) {
		fmt.Fprintf(&lines, "%s  %11s  %s\n", text.Pad(oneLine(label), labelWidth, ' '), probability, rest)
	}
	add("sentiment", "probability", "text")
	textWidth := max(terminalWidth(os.Stdout)-labelWidth-16, 20)
	return scoring.Each(ctx, in, scoring.Remembered(model), model.Predict, func(rows []table.Row, results []sentiglot.Result) error {
		for i, result := range results {
			probability, shown := "", text.Snip(oneLine(fmt.Sprintf("%.1000s", in.Texts.Get(rows[i]))), textWidth, "…")
			if result.Probabilities != nil {
				probability = fmt.Sprintf("%.2f", slices.Max(result.Probabilities))
			}
			if result.Note != "" {
				shown = strings.TrimSpace(shown + " (" + oneLine(result.Note) + ")")
			}
			add(result.Label, probability, shown)
		}
		defer lines.Reset()
		_, err := os.Stdout.WriteString(lines.String())
		return err
	})
}
