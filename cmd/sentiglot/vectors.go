package main

import (
	"os"

	"github.com/spf13/cobra"
)

func init() { commands = append(commands, vectorsCommand) }

// vectorsCommands holds the constructor of each command under "vectors". A
// command's file adds its own.
var vectorsCommands []func() *cobra.Command

func vectorsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "vectors",
		Short: "Train, align and inspect word vectors",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	for _, command := range vectorsCommands {
		cmd.AddCommand(command())
	}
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
