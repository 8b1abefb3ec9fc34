package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sentiglot/sentiglot"
)

func init() { commands = append(commands, distillCommand) }

func distillCommand() *cobra.Command {
	var f unlabelledFlags
	var d sentiglot.Distillation
	cmd := &cobra.Command{
		Use:   "distill FILE... -o MODEL",
		Short: "Make a faster model that answers as another does on your texts",
		Long: `Has the model label the texts, and trains a student on its probabilities. It needs
no labels, and reads none. The more texts, the closer the student comes.`,
		Example: `  sentiglot distill posts.csv -o fast.model
  sentiglot distill posts.csv --model base --student encoder --layers 4 -o fast.model`,
		RunE: func(cmd *cobra.Command, paths []string) (err error) {
			if d.Layers > 0 && d.Student != "encoder" {
				return usagef("--layers needs --student encoder")
			}
			if d.Texts, err = f.read(cmd.Context(), paths); err != nil {
				return err
			}
			d.Teacher, d.Progress = f.model.name, trainingProgress()
			r, err := sentiglot.Distill(cmd.Context(), f.output, d, f.model.options(d.Teacher)...)
			return f.finish(r, err, func() string {
				return formatTable([][]string{
					{"student", fmt.Sprintf("%s, on %d texts", r.Student, r.Rows)},
					{"agreement", fmt.Sprintf("%.1f%% of %d held-out texts", 100*r.Agreement, r.HeldOut)},
					{"speed-up", fmt.Sprintf("%.1f times: %.0f texts a second against %.0f", r.SpeedUp, r.StudentPerSecond, r.TeacherPerSecond)},
					{"size", fmt.Sprintf("%.1f MB", float64(r.Bytes)/1e6)},
				})
			})
		},
	}
	f.register(cmd)
	f.files.register(cmd)
	cmd.Flags().Func("student", "what learns: `ngram|encoder`, which is the teacher's with fewer layers (default ngram)", func(value string) error {
		if d.Student = strings.ToLower(value); d.Student != "ngram" && d.Student != "encoder" {
			return fmt.Errorf("use ngram or encoder")
		}
		return nil
	})
	positive(cmd, &d.Layers, "layers", "give an encoder student `N` layers (default: a third of the teacher's)")
	cmd.Flags().Uint64Var(&d.Seed, "seed", 0, "the seed `N` of the split and the order")
	return cmd
}
