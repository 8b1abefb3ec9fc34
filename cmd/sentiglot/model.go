package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sentiglot/sentiglot/internal/hub"
	"github.com/sentiglot/sentiglot/internal/model"
)

func init() { commands = append(commands, modelCommand) }

func modelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "model", Short: "List, describe, download and export models", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return usagef("name what to do: list, info, pull or export") },
	}
	cmd.AddCommand(
		&cobra.Command{Use: "list", Short: "List the ready models, and those downloaded", Args: cobra.NoArgs, RunE: listModels},
		infoCommand(), pullCommand(), exportCommand(),
	)
	return cmd
}

// finding returns how to find a model for a command that does not run it.
func (f *modelFlags) finding() model.Options {
	return model.Options{Hub: hub.Client{Progress: downloadProgress()}, Cache: model.DefaultCache(), Encoder: f.encoder, Vectors: f.vectors}
}

func listModels(*cobra.Command, []string) error {
	cached, err := hub.Client{}.Cached()
	if err != nil {
		return err
	}
	var list strings.Builder
	for _, name := range slices.Sorted(maps.Keys(model.Ready)) {
		h, _ := model.Peek(name)
		fmt.Fprintf(&list, "%s\tready, on %s\n", name, cmp.Or(h.Encoder.Name, "no encoder"))
	}
	for _, entry := range append(cached, model.DownloadedLASER(model.DefaultCache())...) {
		fmt.Fprintf(&list, "%s\tdownloaded, %d MB\n", entry.Repo, entry.Bytes/1e6)
	}
	_, err = io.WriteString(stdout(), list.String())
	return err
}

func infoCommand() *cobra.Command {
	var f modelFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use: "info [MODEL]", Short: "Describe a model", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name := cmp.Or(strings.Join(args, ""), model.Default)
			h, ours := model.Peek(name)
			var network string
			if !ours {
				m, err := model.Open(cmd.Context(), name, f.finding())
				if err != nil {
					return err
				}
				defer m.Close()
				h, network = m.Header, m.Encoder.String()
			}
			card := model.Ready[name].Card
			if asJSON {
				return printJSON(struct {
					model.Header
					Card string `json:"card,omitempty"`
				}{h, card})
			} else if card != "" {
				card = "\n" + card
			}
			_, err := io.WriteString(stdout(), formatHeader(name, network, h)+card)
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}

func formatHeader(name, network string, h model.Header) string {
	var text strings.Builder
	line := func(what, value string) {
		if value != "" {
			fmt.Fprintf(&text, "%-12s %s\n", what, oneLine(value))
		}
	}
	line("model", name)
	line("labels", cmp.Or(strings.Join(h.Labels, ", "), "none: an encoder, for embed and train"))
	line("network", network)
	line("recipe", h.Recipe)
	line("encoder", h.Encoder.Name)
	line("commit", h.Encoder.Commit)
	line("vectors", h.Vectors.Name)
	line("sha256", cmp.Or(h.Encoder.Checksum, h.Vectors.Checksum))
	line("settings", string(h.Settings))
	if h.Window > 0 {
		line("window", fmt.Sprint(h.Window, " tokens"))
	}
	if h.Standalone {
		line("standalone", "yes: the file holds the encoder")
	}
	if h.Format > 0 {
		line("preparation", h.Preparation)
		line("temperature", fmt.Sprintf("%.3f", h.Temperature))
	}
	if h.Shift != nil {
		line("shift", strings.Trim(fmt.Sprintf("%.3f", h.Shift), "[]"))
	}
	for _, t := range h.Training {
		steps := ""
		if t.Epochs > 0 {
			steps = fmt.Sprintf("%d epochs, batch %d, rate %g, ", t.Epochs, t.Batch, t.Rate)
		}
		line("training", fmt.Sprintf("%s on %d rows: %sseed %d", t.Recipe, t.Rows, steps, t.Seed))
		for part := range strings.Lines(t.Description) {
			line("data", strings.TrimSpace(part))
		}
	}
	return text.String()
}

func pullCommand() *cobra.Command {
	var f modelFlags
	cmd := &cobra.Command{
		Use:   "pull [MODEL]",
		Short: "Download a model, or bring it up to date and repair it",
		Long:  "Downloads what a model needs, checks it, and packs it, so that later commands start at once and need no network.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, options := cmp.Or(strings.Join(args, ""), model.Default), f.finding()
			options.Refresh = true
			fresh, err := model.Open(cmd.Context(), name, options)
			if err != nil {
				return err
			}
			defer fresh.Close()
			if err := fresh.Fetch(cmd.Context()); err != nil {
				return err
			}
			packed, err := f.open(cmd.Context(), name)
			if err != nil {
				return err
			}
			notef("%s is ready", name)
			return packed.Close()
		},
	}
	f.registerEngine(cmd)
	return cmd
}

func exportCommand() *cobra.Command {
	var f modelFlags
	var format, output string
	cmd := &cobra.Command{
		Use:   "export MODEL --format hf|standalone -o PATH",
		Short: "Write a model for transformers, or as one file that needs no hub",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			export, ok := model.Exports[strings.ToLower(format)]
			if !ok {
				return usagef("there is no format %q; use hf or standalone", format)
			}
			m, err := model.Open(cmd.Context(), args[0], f.finding())
			if err != nil {
				return err
			}
			defer m.Close()
			if err := export(m, cmd.Context(), output); err != nil {
				return err
			}
			notef("wrote %s", output)
			return nil
		},
	}
	cmd.Flags().StringVar(&format, "format", "", "`hf` for a folder that transformers loads, or standalone")
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to this `PATH`")
	cmd.Flags().StringVar(&f.encoder, "encoder", "", "the `FOLDER` or hub name of the model's encoder, if it has moved since training")
	_, _ = cmd.MarkFlagRequired("format"), cmd.MarkFlagRequired("output")
	return cmd
}
