package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/internal/dataset"
	"github.com/sentiglot/sentiglot/internal/label"
	"github.com/sentiglot/sentiglot/internal/model"
	"github.com/sentiglot/sentiglot/internal/recipe"
	"github.com/sentiglot/sentiglot/metrics"
)

func init() { commands = append(commands, trainCommand) }

type trainFlags struct {
	model modelFlags
	files fileFlags
	sentiglot.Training
	output, weightColumn string
	then, dev            []string
	json, soft           bool
}

func trainCommand() *cobra.Command {
	var f trainFlags
	cmd := &cobra.Command{
		Use:   "train FILE... -o MODEL",
		Short: "Train a model on labelled texts",
		Long: `Trains on the files, keeps the state that does best on rows that it holds out, and
calibrates its probabilities there. It starts from small unless told otherwise,
and keeps that model's head if it knows the files' labels.`,
		Example: `  sentiglot train en.csv hr.csv -o mine.model
  sentiglot train en.csv --then mixed.csv --encoder FacebookAI/xlm-roberta-base --recipe lora -o mixed.model`,
		RunE: f.run,
	}
	f.model.registerEngine(cmd)
	f.files.registerLabelled(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "", "write the model to this `FILE`")
	flags.StringVarP(&f.model.name, "model", "m", "", "continue from this `MODEL` (default small)")
	flags.StringVar(&f.model.encoder, "encoder", "", "start from this `ENCODER`, a folder or hub name; with --model, where that model's encoder is")
	flags.StringVar(&f.model.vectors, "vectors", "", "the `FILE` of word vectors for bilstm; with --model, where that model's are")
	recipes := slices.Sorted(maps.Keys(recipe.All))
	flags.Func("recipe", "what learns: `"+strings.Join(recipes, "|")+"` (default finetune)", func(value string) error {
		if f.Recipe = strings.ToLower(value); !slices.Contains(recipes, f.Recipe) {
			return errors.New("use one of " + strings.Join(recipes, ", "))
		}
		return nil
	})
	flags.StringVar(&f.Preparation, "preparation", "", "take each text through these `STEPS` first, here and in use: none, lowercase, mask, social, clean or tweetmotif, with commas between")
	flags.StringArrayVar(&f.then, "then", nil, "learn this `FILE` afterwards, as a further stage; may be repeated")
	flags.StringArrayVar(&f.dev, "dev", nil, "choose a state and calibrate on this `FILE`, and hold nothing out; may be repeated")
	positive(cmd, &f.Epochs, "epochs", "pass over the rows `N` times")
	positive(cmd, &f.Batch, "batch", "learn `N` rows in a step")
	positive(cmd, &f.Rank, "rank", "give new low-rank updates the rank `N` (default 16)")
	positive(cmd, &f.Layers, "layers", "fine-tune only the first `N` layers of the encoder, and drop the rest")
	positive(cmd, &f.Window, "window", "read at most `N` tokens at once, here and in use")
	positive(cmd, &f.Hidden, "hidden", "give a head or an ngram model a hidden layer of `N` units, or a bilstm N each way")
	positive(cmd, &f.Buckets, "buckets", "give a new ngram model a table of `N` rows")
	flags.StringVar(&f.Stemmer, "stemmer", "", "have an svm stem the words of the language with this `CODE`, such as en")
	positive(cmd, &f.Rate, "lr", "the highest learning `RATE`")
	flags.Uint64Var(&f.Seed, "seed", 0, "the seed `N` of the split, the order and the dropout")
	flags.StringVar(&f.weightColumn, "weight-column", "", "the `COLUMN` that says how much each row counts")
	flags.BoolVar(&f.soft, "soft-labels", false, "in a file that predict wrote, learn its probabilities in place of any labels")
	flags.Func("class-weights", "`WEIGHTS` such as negative=2,neutral=0.5, or none (default: favour rare classes)", f.setClassWeights)
	flags.StringVar(&f.Description, "description", "", "keep this `TEXT` about the data and its licence in the model")
	flags.BoolVar(&f.Resume, "resume", false, "go on with a run that was stopped, and refuse if anything has changed")
	flags.BoolVar(&f.json, "json", false, "print one JSON object")
	_ = cmd.MarkFlagRequired("output")
	return cmd
}

// positive adds a flag for a number above 0, whose default depends on the rest.
func positive[T int | float64](cmd *cobra.Command, value *T, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) error {
		x, err := strconv.ParseFloat(text, 64)
		if *value = T(x); err != nil || !(x > 0 && x <= 1e9) || float64(*value) != x {
			return errors.New("use a positive number, and a whole one for a count")
		}
		return nil
	})
}

func (f *trainFlags) setClassWeights(spec string) (err error) {
	if f.ClassWeights = map[string]float64{}; strings.EqualFold(spec, "none") {
		return nil
	}
	for pair := range strings.SplitSeq(spec, ",") {
		name, weight, _ := strings.Cut(pair, "=")
		if f.ClassWeights[strings.TrimSpace(name)], err = strconv.ParseFloat(strings.TrimSpace(weight), 64); err != nil {
			return fmt.Errorf("%q is not a class, = and a number", pair)
		}
	}
	return nil
}

// read loads every stage and the development rows.
func (f *trainFlags) read(ctx context.Context, paths []string) error {
	var known []string
	examples := func(paths []string, known []string, weightColumn string) (all []sentiglot.Example, set *dataset.Set, err error) {
		if set, err = f.files.readLabelled(ctx, paths, f.output, known, weightColumn); err != nil {
			return nil, nil, err
		}
		return examplesOf(set), set, nil
	}
	f.files.Soft = f.soft
	stages := [][]string{paths}
	for _, path := range f.then {
		stages = append(stages, []string{path})
	}
	for _, paths := range stages {
		stage, set, err := examples(paths, nil, f.weightColumn)
		if err != nil {
			return err
		}
		f.Then, known = append(f.Then, stage), label.Classes(slices.Concat(known, set.Classes))
	}
	if f.soft && !slices.ContainsFunc(slices.Concat(f.Then...), func(e sentiglot.Example) bool { return e.Soft != nil }) {
		return errors.New("--soft-labels needs a file with the columns that predict adds, and none has them")
	}
	f.Examples, f.Then = f.Then[0], f.Then[1:]
	var err error
	if f.dev != nil {
		f.files.Judging, f.files.Soft = true, false
		f.Dev, _, err = examples(f.dev, known, "")
	}
	return err
}

// examplesOf returns the rows of a set, but for those whose weight is 0.
func examplesOf(set *dataset.Set) (all []sentiglot.Example) {
	for i, text := range set.Texts {
		e := sentiglot.Example{Text: text, Label: set.Labels[i], Weight: 1}
		if set.Shares != nil {
			e.Soft = set.Shares[i]
		}
		if set.Weights != nil {
			e.Weight = set.Weights[i]
		}
		if e.Weight != 0 {
			all = append(all, e)
		}
	}
	return all
}

func (f *trainFlags) run(cmd *cobra.Command, paths []string) error {
	if err := f.read(cmd.Context(), paths); err != nil {
		return err
	}
	// With an encoder, nearly all the heap is weights. By default the collector
	// would let as much garbage gather again.
	if start, _ := model.Peek(f.model.name); !recipe.All[cmp.Or(f.Recipe, start.Recipe)].Whole {
		debug.SetGCPercent(5)
	}
	f.From, f.Progress = cmp.Or(f.model.name, f.model.encoder), trainingProgress()
	report, err := sentiglot.Train(cmd.Context(), f.output, f.Training, f.model.options(f.From, sentiglot.WithVectors(f.model.vectors))...)
	if clearProgress(); errors.Is(err, context.Canceled) {
		return fmt.Errorf("%w; to go on, repeat the command with --resume", context.Canceled)
	} else if err != nil {
		return err
	}
	if report.Unchanged {
		notef("training did not improve on the starting model, which is kept, calibrated on these rows")
	}
	notef("wrote %s", f.output)
	if f.json {
		return printJSON(report)
	}
	_, err = io.WriteString(stdout(), formatTraining(report))
	return err
}

func trainingProgress() func(sentiglot.Progress) {
	bars, show := map[string]func(int, float64){"encoding": newProgress("encoding", "rows"), "labelling": newProgress("labelling", "rows")}, newStatus()
	return func(p sentiglot.Progress) {
		switch {
		case p.Note != "":
			notef("%s", p.Note)
		case bars[p.Part] != nil:
			bars[p.Part](p.Step, float64(p.Step)/float64(p.Steps))
		case p.Loss > 0: // An svm has none.
			show("%s: step %d of %d, loss %.3f, %.0f rows a second, %s left", p.Part, p.Step, p.Steps, p.Loss, p.PerSecond, p.Left.Round(time.Second))
		}
	}
}

func formatTraining(r *sentiglot.Report) string {
	s, how := r.Scores, "that were held out"
	if r.CrossValidated {
		how = "by cross-validation"
	}
	rows := [][]string{{"measure", "score", "95% interval", "starting model", "always " + s.Majority.Label}}
	add := func(name string, interval metrics.Interval, majority string, score func(*metrics.Report) metrics.Score) {
		start := "-"
		if r.Start != nil {
			start = formatScore(score(r.Start))
		}
		rows = append(rows, []string{name, formatScore(score(&s)), formatInterval(interval), start, majority})
	}
	for i, c := range s.Classes {
		var majority metrics.Score
		if c.Label == s.Majority.Label {
			majority = metrics.Score(2*c.Rows) / metrics.Score(c.Rows+s.Rows)
		}
		add(fmt.Sprintf("F1 of %s (%d rows)", c.Label, c.Rows), c.F1Interval, formatScore(majority), func(r *metrics.Report) metrics.Score { return r.Classes[i].F1 })
	}
	add("macro-F1", s.Intervals.MacroF1, formatScore(s.Majority.MacroF1), func(r *metrics.Report) metrics.Score { return r.MacroF1 })
	add("accuracy", s.Intervals.Accuracy, formatScore(s.Majority.Accuracy), func(r *metrics.Report) metrics.Score { return r.Accuracy })
	rows = append(rows, []string{"calibration error", formatScore(s.CalibrationError)})
	return fmt.Sprintf("%s on %d rows, scored on %d %s\n\n%s", r.Recipe, r.Rows, s.Rows, how, formatTable(rows))
}
