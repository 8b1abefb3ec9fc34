package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"
)

func neighborsCommand() *cobra.Command {
	var among string
	var count, maxWords uint
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "neighbors VECTORS WORD",
		Aliases: []string{"neighbours"},
		Short:   "List the words nearest to a word",
		Example: "  sentiglot vectors neighbors aligned/source.vec perro --in aligned/target.vec",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			paths, word := []string{args[0]}, args[1]
			if among != "" {
				paths = append(paths, among)
			}
			a, b, err := openSpaces(cmd.Context(), paths, maxWords)
			if err != nil {
				return err
			}
			defer closeSpaces(a, b)
			neighbors, err := a.Neighbors(cmd.Context(), word, int(count), b)
			if err != nil {
				return fmt.Errorf("%s: %w", paths[0], err)
			}
			if asJSON {
				return printJSON(map[string]any{"word": word, "neighbors": neighbors})
			}
			rows := [][]string{{"word", "cosine"}}
			for _, n := range neighbors {
				rows = append(rows, []string{n.Word, fmt.Sprintf("%.3f", n.Cosine)})
			}
			_, err = io.WriteString(stdout(), formatTable(rows))
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&among, "in", "", "look among the words of this aligned `FILE`, to translate")
	flags.UintVarP(&count, "top", "k", 10, "list `N` words")
	flags.UintVar(&maxWords, "max-words", 0, "read the first `N` words of each file (default: all)")
	flags.BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}
