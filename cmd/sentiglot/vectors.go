package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/sentiglot/sentiglot/vectors"
)

func init() { commands = append(commands, vectorsCommand) }

func vectorsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "vectors",
		Short: "Train, align and inspect word vectors",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(alignCommand(), vectorsEvalCommand(), mergeCommand(), neighborsCommand(), vectorsTrainCommand())
	return cmd
}

// checkNotInput refuses an output that would replace one of the inputs.
func checkNotInput(output string, inputs ...string) error {
	for _, input := range inputs {
		a, errA := os.Stat(output)
		b, errB := os.Stat(input)
		if errA == nil && errB == nil && os.SameFile(a, b) {
			return usagef("%s is also an input, and would be lost; write to another file", output)
		}
	}
	return nil
}

// openSpaces opens one or two files of vectors at once. Of one, b is a.
func openSpaces(ctx context.Context, paths []string, maxWords uint) (a, b *vectors.Space, err error) {
	spaces := make([]*vectors.Space, len(paths))
	group, ctx := errgroup.WithContext(ctx)
	for i, path := range paths {
		group.Go(func() (err error) {
			spaces[i], err = vectors.OpenFirst(ctx, path, int(maxWords))
			return err
		})
	}
	err = group.Wait()
	if a, b = spaces[0], spaces[len(spaces)-1]; err == nil {
		err = a.Comparable(b)
	}
	if err != nil {
		closeSpaces(a, b)
	}
	return a, b, err
}

func closeSpaces(a, b *vectors.Space) {
	if a != nil {
		_ = a.Close()
	}
	if b != nil && b != a {
		_ = b.Close()
	}
}
