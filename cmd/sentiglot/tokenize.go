package main

import (
	"context"
	"encoding/json"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sentiglot/sentiglot/internal/model"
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
			in, err := files.openTexts(cmd.Context(), paths, "")
			if err != nil {
				return err
			}
			defer in.Reader.Close()
			m, err := model.Open(cmd.Context(), models.name, models.finding()) // which needs no weights
			if err != nil {
				return err
			}
			defer m.Close()
			reader, err := m.Reader(cmd.Context())
			if clearProgress(); err != nil {
				return err
			}
			encode := func(_ context.Context, texts []string) (lines [][]byte, _ error) {
				for _, text := range texts {
					line, _ := json.Marshal(reader.Whole(text))
					lines = append(lines, append(line, '\n'))
				}
				return lines, nil
			}
			return scoring.Each(cmd.Context(), in, 0, encode, func(_ []table.Row, lines [][]byte) error {
				_, err := os.Stdout.Write(slices.Concat(lines...))
				return err
			})
		},
	}
	models.register(cmd)
	files.registerUnlabelled(cmd)
	return cmd
}
