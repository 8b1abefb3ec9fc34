package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sentiglot/sentiglot/internal/dataset"
	"github.com/sentiglot/sentiglot/internal/evaluation"
	"github.com/sentiglot/sentiglot/internal/model"
	"github.com/sentiglot/sentiglot/metrics"
)

func init() { commands = append(commands, evalCommand) }

type evalFlags struct {
	model                                   modelFlags
	files                                   fileFlags
	predictedColumn, compare, compareColumn string
	by                                      string
	keepNeutral, json                       bool
}

func evalCommand() *cobra.Command {
	var f evalFlags
	cmd := &cobra.Command{
		Use:   "eval FILE...",
		Short: "Measure a model, or a column of predictions, on labelled texts",
		Long: `Scores a model against the labels in the files. Without --model, files that hold
predictions already, from predict or in a column named "predicted", are scored on those.`,
		Example: `  sentiglot eval labelled.csv --by language
  sentiglot eval labelled.csv --model mine.model --compare small`,
		RunE: f.run,
	}
	f.model.register(cmd)
	f.files.registerLabelled(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.predictedColumn, "predicted-column", "", "score the predictions in this `COLUMN`, in place of a model")
	flags.StringVar(&f.compare, "compare", "", "run a paired test against this `MODEL`")
	flags.StringVar(&f.compareColumn, "compare-column", "", "run a paired test against the predictions in this `COLUMN`")
	flags.StringVar(&f.by, "by", "", "also score each value of this `COLUMN`; \"file\" scores each file")
	flags.BoolVar(&f.keepNeutral, "keep-neutral", false, "let the model answer neutral in a file that has no neutral rows")
	flags.BoolVar(&f.json, "json", false, "print one JSON object")
	cmd.MarkFlagsMutuallyExclusive("model", "predicted-column")
	cmd.MarkFlagsMutuallyExclusive("compare", "compare-column")
	return cmd
}

func (f *evalFlags) run(cmd *cobra.Command, paths []string) error {
	ctx := cmd.Context()
	r, err := f.files.open(ctx, paths, "", f.predictedColumn, f.compareColumn)
	if err != nil {
		return err
	}
	defer r.Close()
	options := evaluation.Options{Options: f.files.Options, By: f.by, KeepNeutral: f.keepNeutral, Progress: newProgress("scoring", "rows")}
	choices := [][2]string{{f.predictedColumn, f.model.name}, {f.compareColumn, f.compare}}
	if f.predictedColumn == "" && f.compareColumn == "" && !cmd.Flags().Changed("model") {
		if predictions := evaluation.Predictions(r); predictions != nil {
			options.Systems, choices = []evaluation.System{*predictions}, choices[1:]
			notef("predictions: %s; pass --model to score the texts anew", predictions.Name)
		}
	}
	for _, choice := range choices {
		if column, name := choice[0], choice[1]; column != "" {
			predictions, err := dataset.Named(r, column)
			if err != nil {
				return err
			}
			options.Systems = append(options.Systems, evaluation.System{Name: fmt.Sprintf("column %q", column), Column: predictions})
		} else if name != "" || options.Systems == nil {
			opened, err := f.model.openClassifier(ctx, name)
			if err != nil {
				return err
			}
			defer opened.Close()
			options.Systems = append(options.Systems, evaluation.System{Name: cmp.Or(name, model.Default), Model: opened})
		}
	}
	result, err := evaluation.Run(ctx, r, options)
	clearProgress()
	if err != nil {
		return err
	}
	for _, note := range result.Notes {
		notef("%s", note)
	}
	if f.json {
		return printJSON(result)
	}
	_, err = io.WriteString(stdout(), formatEvaluation(result, f.by))
	return err
}

var measureNames = []string{"accuracy", "macro-F1", "weighted F1", "macro-recall", "F1-bar", "alpha", "alpha, nominal", "alpha, ordinal"}

func formatEvaluation(r *evaluation.Result, by string) string {
	sections := []string{fmt.Sprintf("%s on %d rows\n", oneLine(r.System), r.Rows)}

	rows := [][]string{{"measure", "score", "95% interval", "always " + r.Majority.Label}}
	for i, name := range measureNames {
		if score := *r.List()[i]; score.Defined() {
			rows = append(rows, []string{name, formatScore(score), formatInterval(*r.Intervals.List()[i]), formatScore(*r.Majority.List()[i])})
		}
	}
	if r.CalibrationError.Defined() {
		rows = append(rows, []string{"calibration error", formatScore(r.CalibrationError)})
	}
	sections = append(sections, formatTable(rows), formatClasses(r.Classes), formatConfusion(r.Report))

	if r.Thresholds != nil {
		rows = [][]string{{"--min-confidence", "rows decided", "coverage", "accuracy", "95% interval"}}
		for _, t := range r.Thresholds {
			rows = append(rows, []string{fmt.Sprint(t.MinConfidence), fmt.Sprint(t.Rows), formatScore(t.Coverage), formatScore(t.Accuracy), formatInterval(t.AccuracyInterval)})
		}
		sections = append(sections, formatTable(rows))
	}

	if c := r.Compare; c != nil {
		rows = [][]string{{"measure", r.System, c.System, "difference", "95% interval"}}
		for i, name := range measureNames {
			if score := *r.List()[i]; score.Defined() {
				rows = append(rows, []string{name, formatScore(score), formatScore(*c.Scores.List()[i]), formatScore(*c.Difference.List()[i]), formatInterval(*c.Intervals.List()[i])})
			}
		}
		sections = append(sections, formatTable(rows)+fmt.Sprintf("McNemar's test: p = %.3g; rows right in the first alone: %d, in the second alone: %d\n", c.PValue, c.OnlyFirst, c.OnlySecond))
	}

	if r.Groups != nil {
		rows = [][]string{{by, "rows", "accuracy", "macro-F1", "95% interval", "F1-bar", "alpha"}}
		if r.Compare != nil {
			rows[0] = append(rows[0], "macro-F1 of "+r.Compare.System, "p")
		}
		for _, g := range r.Groups {
			row := []string{cmp.Or(g.Name, "(blank)"), fmt.Sprint(g.Rows), formatScore(g.Accuracy), formatScore(g.MacroF1), formatInterval(g.Intervals.MacroF1), formatScore(g.F1Bar), formatScore(g.Alpha)}
			if g.Compare != nil {
				row = append(row, formatScore(g.Compare.Scores.MacroF1), formatScore(g.Compare.PValue))
			}
			rows = append(rows, row)
		}
		sections = append(sections, formatTable(rows))
	}
	return strings.Join(sections, "\n")
}

func formatConfusion(r metrics.Report) string {
	rows := [][]string{{`true \ predicted`}}
	for i, class := range r.Classes {
		rows[0] = append(rows[0], class.Label)
		row := []string{class.Label}
		for _, count := range r.Confusion[i] {
			row = append(row, fmt.Sprint(count))
		}
		rows = append(rows, row)
	}
	return formatTable(rows)
}
