package main

import (
	"context"
	"encoding/json"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/internal/scoring"
	"github.com/sentiglot/sentiglot/table"
)

func init() { commands = append(commands, tokenizeCommand) }

func tokenizeCommand() *cobra.Command {
	var models modelFlags
	var files fileFlags
	cmd := &cobra.Command{
		Use:     "tokenize [FILE...]",
		Short:   "Print the token ids of each text",
		Long:    "Prints one JSON array of token ids for each row of the input, from its text as given.",
		Example: `  sentiglot tokenize --text "dober dan" --model FacebookAI/xlm-roberta-base`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			return files.withEncoder(cmd.Context(), paths, "", &models, func(model *sentiglot.Model, in *scoring.Input) error {
				encode := func(_ context.Context, texts []string) (lines [][]byte, _ error) {
					for _, text := range texts {
						line, _ := json.Marshal(append([]int32{}, model.Tokenize(text)...)) // no ids are [], not null
						lines = append(lines, append(line, '\n'))
					}
					return lines, nil
				}
				return scoring.Each(cmd.Context(), in, 0, encode, func(_ []table.Row, lines [][]byte) error {
					_, err := os.Stdout.Write(slices.Concat(lines...))
					return err
				})
			})
		},
	}
	models.register(cmd)
	files.registerUnlabelled(cmd)
	return cmd
}
