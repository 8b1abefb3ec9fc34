package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/sentiglot/sentiglot/vectors"
)

func mergeCommand() *cobra.Command {
	var output string
	var maxWords uint
	cmd := &cobra.Command{
		Use:   "merge A B -o OUT",
		Short: "Make one vocabulary of two aligned ones",
		Long: `Joins two aligned files of vectors. A spelling that both have gets the mean of its two
vectors, and B's other words follow A's.`,
		Example: "  sentiglot vectors merge aligned/source.vec aligned/target.vec -o both.vec",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := vectors.CheckName(output); err != nil {
				return usageError{err}
			}
			a, b, err := openSpaces(cmd.Context(), paths, maxWords)
			if err != nil {
				return err
			}
			defer closeSpaces(a, b)
			if err := checkNotInput(output, slices.Concat(a.Files(), b.Files())...); err != nil {
				return err
			}
			merged, err := vectors.Merge(a, b)
			if err != nil {
				return err
			}
			if err := merged.Save(cmd.Context(), output); err != nil {
				return err
			}
			notef("wrote %s: %d words, from %d and %d", output, merged.Len(), a.Len(), b.Len())
			return nil
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `FILE` to write")
	cmd.Flags().UintVar(&maxWords, "max-words", 0, "take the first `N` words of each file (default: all)")
	_ = cmd.MarkFlagRequired("output")
	return cmd
}
