// Command sentiglot scores the sentiment of texts in any language.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	_ "github.com/sentiglot/sentiglot/models/base"
	_ "github.com/sentiglot/sentiglot/models/small"
	_ "github.com/sentiglot/sentiglot/models/tiny"
)

func main() { os.Exit(run()) }

// commands holds each command's constructor. A command's file adds its own.
var commands []func() *cobra.Command

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the program at once

	root := &cobra.Command{
		Use:           "sentiglot",
		Short:         "Score the sentiment of texts in any language",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		root.Version = info.Main.Version
	}
	usage := root.UsageFunc()
	root.SetUsageFunc(func(cmd *cobra.Command) error {
		cmd.Flags().VisitAll(plainSwitch)
		return usage(cmd)
	})
	// What fails before a command starts is cobra's verdict on the command line.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}
	for _, command := range commands {
		root.AddCommand(command())
	}

	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case !started || errors.As(err, new(usageError)):
		notef("sentiglot: %v\nsee \"%s --help\"", err, cmd.CommandPath())
		return 2
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		notef("sentiglot: %s", strings.Replace(err.Error(), context.Canceled.Error(), "interrupted", 1))
	default:
		notef("sentiglot: %v", err)
	}
	return 1
}

// plainSwitch hides a flag's IsBoolFlag, for which the help would add "[=true|false]" to its name.
func plainSwitch(f *pflag.Flag) {
	if f.Value.Type() == "bool" {
		f.Value = struct{ pflag.Value }{f.Value}
	}
}

// A usageError is a mistake on the command line, and gives exit status 2.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }
