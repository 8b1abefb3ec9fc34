package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/internal/scoring"
)

func init() { commands = append(commands, embedCommand) }

func embedCommand() *cobra.Command {
	var models modelFlags
	var files fileFlags
	var output string
	cmd := &cobra.Command{
		Use:     "embed [FILE...] -o OUT.npy",
		Short:   "Turn each text into a vector",
		Long:    "Writes a float32 matrix in NumPy's format, with a row for each row of the input.",
		Example: "  sentiglot embed posts.csv --model sentence-transformers/LaBSE -o posts.npy",
		RunE: func(cmd *cobra.Command, paths []string) error {
			if !strings.HasSuffix(strings.ToLower(output), ".npy") {
				return usagef("name the output with -o FILE.npy")
			}
			in, err := files.openTexts(cmd.Context(), paths, output)
			if err != nil {
				return err
			}
			defer in.Reader.Close()
			// models.open may offer tiny, which gives no vectors.
			model, err := sentiglot.Open(cmd.Context(), models.name, models.options(models.name)...)
			if clearProgress(); err != nil {
				return err
			}
			defer model.Close()
			in.Progress = newProgress("embedding", "rows")
			defer clearProgress()
			return scoring.EmbedFile(cmd.Context(), model, in, output)
		},
	}
	models.register(cmd)
	files.registerUnlabelled(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to this .npy `FILE`")
	return cmd
}
