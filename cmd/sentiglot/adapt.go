package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sentiglot/sentiglot"
)

func init() { commands = append(commands, adaptCommand) }

func adaptCommand() *cobra.Command {
	var f unlabelledFlags
	var dev []string
	cmd := &cobra.Command{
		Use:   "adapt FILE... -o MODEL",
		Short: "Fit a model to your texts, with no labels",
		Long: `Moves the thresholds between the model's classes to suit the texts, of which it
needs 500. Any labels in their files are ignored.`,
		Example: `  sentiglot adapt posts.csv -o mine.model
  sentiglot adapt posts.csv --model english.model --dev labelled.csv -o mine.model`,
		RunE: func(cmd *cobra.Command, paths []string) (err error) {
			a := sentiglot.Adaptation{From: f.model.name, Progress: trainingProgress()}
			if a.Texts, err = f.read(cmd.Context(), paths); err != nil {
				return err
			}
			if dev != nil {
				labels, err := f.model.labels(cmd.Context(), f.files.Labels)
				if err != nil {
					return f.finish(nil, err, nil)
				}
				f.files.Judging = true
				set, err := f.files.readLabelled(cmd.Context(), dev, f.output, labels, "")
				if err != nil {
					return err
				}
				a.Dev = examplesOf(set)
			}
			r, err := sentiglot.Adapt(cmd.Context(), f.output, a, f.model.options(a.From, sentiglot.WithLabels(f.files.Labels))...)
			if clearProgress(); err == nil && r.Unchanged {
				notef("nothing did better on the labelled rows, so the model is kept as it was")
			} else if err == nil && dev == nil && slices.Equal(r.Before.Shares, r.After.Shares) {
				notef("the texts alone give no cause to change an answer; a hundred labelled rows, as --dev, would tell more")
			}
			return f.finish(r, err, func() string { return formatAdaptation(r) })
		},
	}
	f.register(cmd)
	f.files.registerLabelled(cmd)
	cmd.Flags().StringArrayVar(&dev, "dev", nil, "try the class shares of this labelled `FILE` too, and keep what scores best on it; may be repeated")
	return cmd
}

func formatAdaptation(r *sentiglot.AdaptReport) string {
	rows := [][]string{{fmt.Sprintf("of %d texts", r.Rows), "before", "after"}}
	for i, name := range r.Labels {
		rows = append(rows, []string{name, fmt.Sprintf("%.1f%%", 100*r.Before.Shares[i]), fmt.Sprintf("%.1f%%", 100*r.After.Shares[i])})
	}
	if before, after := r.Before.Dev, r.After.Dev; before != nil {
		rows = append(rows,
			[]string{fmt.Sprintf("macro-F1 on %d labelled rows", before.Rows), formatScore(before.MacroF1), formatScore(after.MacroF1)},
			[]string{"accuracy", formatScore(before.Accuracy), formatScore(after.Accuracy)})
	}
	return formatTable(rows)
}
