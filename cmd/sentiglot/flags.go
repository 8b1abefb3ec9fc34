package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/internal/dataset"
	"github.com/sentiglot/sentiglot/internal/hub"
	"github.com/sentiglot/sentiglot/internal/label"
	"github.com/sentiglot/sentiglot/internal/model"
	"github.com/sentiglot/sentiglot/internal/scoring"
	"github.com/sentiglot/sentiglot/table"
)

// The flags that several commands share. Each value is checked as it is
// parsed, so a bad one is a usage error.

// modelFlags choose a model and how to run it.
type modelFlags struct {
	name, encoder, vectors string
	precision              sentiglot.Precision
	threads                uint
}

// register adds --model, --encoder, --vectors and the engine's flags.
func (f *modelFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.name, "model", "m", "small", "a ready `MODEL`, a model file, a Hugging Face folder, or a hub name with optional @revision")
	cmd.Flags().StringVar(&f.encoder, "encoder", "", "the `FOLDER` or hub name of the model's encoder, if it has moved since training; or laser1@LANGUAGE")
	cmd.Flags().StringVar(&f.vectors, "vectors", "", "the `FILE` of the model's word vectors, if it has moved since training")
	f.registerEngine(cmd)
}

// registerEngine adds --precision and --threads.
func (f *modelFlags) registerEngine(cmd *cobra.Command) {
	cmd.Flags().Func("precision", "the `TYPE` to compute in: int8, bf16 or f32 (default: int8 for scoring, head and lora)", func(value string) error {
		if value = strings.ToLower(value); value != "int8" && value != "bf16" && value != "f32" {
			return fmt.Errorf("use int8, bf16 or f32")
		}
		f.precision = sentiglot.Precision(value)
		return nil
	})
	cmd.Flags().UintVar(&f.threads, "threads", 0, "use `N` cores (default: all that are usable)")
}

// options returns the flags as the library takes them, with a bar for downloads.
// --encoder and --vectors are for the model of --model alone.
func (f *modelFlags) options(name string, more ...sentiglot.Option) []sentiglot.Option {
	options := []sentiglot.Option{sentiglot.WithPrecision(f.precision), sentiglot.WithDownloadProgress(downloadProgress())}
	if f.threads > 0 {
		options = append(options, sentiglot.WithThreads(int(f.threads)))
	}
	if name == f.name {
		options = append(options, sentiglot.WithEncoder(f.encoder), sentiglot.WithVectors(f.vectors))
	}
	return append(options, more...)
}

// open opens the named model, which is f.name for that of --model.
func (f *modelFlags) open(ctx context.Context, name string, more ...sentiglot.Option) (*sentiglot.Model, error) {
	defer clearProgress()
	model, err := sentiglot.Open(ctx, name, f.options(name, more...)...)
	return model, offerTiny(name, err)
}

// labels returns those that the classifier of --model has under a mapping. It reads no weights.
func (f *modelFlags) labels(ctx context.Context, mapping label.Map) ([]string, error) {
	m, err := model.Open(ctx, f.name, f.finding())
	if clearProgress(); err != nil {
		return nil, err
	}
	defer m.Close()
	if m.Labels == nil {
		return nil, m.NoHead()
	}
	labels, _ := mapping.Rename(m.Labels)
	return labels, nil
}

// openClassifier is open, but refuses a bare encoder.
func (f *modelFlags) openClassifier(ctx context.Context, name string, more ...sentiglot.Option) (*sentiglot.Model, error) {
	model, err := f.open(ctx, name, more...)
	if err == nil && model.Labels() == nil {
		defer model.Close()
		_, err = model.Predict(ctx, []string{"a text"}) // its error says how to train a head
		return nil, err
	}
	return model, err
}

// offerTiny adds a way out to the failed download of a ready model's encoder.
func offerTiny(name string, err error) error {
	if _, ready := model.Ready[name]; ready && errors.Is(err, hub.ErrDownload) && !errors.Is(err, context.Canceled) {
		return fmt.Errorf("%w\n--model tiny needs no download, but is less accurate and knows fewer languages", err)
	}
	return err
}

// fileFlags say how to read files.
type fileFlags struct {
	dataset.Options
	texts []string
}

// register adds the flags that every reader of files has.
func (f *fileFlags) register(cmd *cobra.Command) {
	f.Notify = func(message string) { notef("%s", message) }
	flags := cmd.Flags()
	flags.StringVar(&f.TextColumn, "text-column", "", "the `COLUMN` of texts: a name, a number from 1, or a path such as data.text")
	flags.StringVar(&f.Encoding, "encoding", "", "the code page's `NAME`, such as windows-1252, for files that are not UTF-8")
	flags.BoolVar(&f.NoHeader, "no-header", false, "the first row is data")
	flags.IntVar(&f.HeaderRow, "header-row", 0, "row `N` names the columns")
	flags.StringArrayVar(&f.Sheets, "sheet", nil, "read the sheet with this `NAME`, or * for all; may be repeated")
	flags.Func("quotes", "whether \" quotes cells: `yes|no`", func(value string) error {
		quoted, ok := map[string]bool{"yes": true, "no": false}[strings.ToLower(value)]
		if f.Quotes = &quoted; !ok {
			return fmt.Errorf("use yes or no")
		}
		return nil
	})
	flags.Func("input-format", "read the input in this `FORMAT`: csv, tsv, jsonl, txt, fasttext or conll", func(value string) (err error) {
		f.Format, err = table.ParseFormat(value)
		return err
	})
	cmd.MarkFlagsMutuallyExclusive("no-header", "header-row")
}

// registerLabels adds --labels.
func (f *fileFlags) registerLabels(cmd *cobra.Command) {
	var specs []string
	cmd.Flags().Func("labels", "rename, merge or drop labels with a `MAP` such as 0=negative,2=drop,4=positive", func(value string) (err error) {
		specs = append(specs, value)
		f.Labels, err = label.Parse(strings.Join(specs, ","))
		return err
	})
}

// registerLabelled adds the flags of a command that reads labelled files.
func (f *fileFlags) registerLabelled(cmd *cobra.Command) {
	f.Labelled = true
	f.register(cmd)
	f.registerLabels(cmd)
	cmd.Flags().StringVar(&f.LabelColumn, "label-column", "", "the `COLUMN` of true labels")
}

// registerUnlabelled adds the flags of a command that reads texts alone.
func (f *fileFlags) registerUnlabelled(cmd *cobra.Command) {
	f.register(cmd)
	cmd.Flags().StringArrayVarP(&f.texts, "text", "t", nil, "take this `TEXT` in place of a file; may be repeated")
}

// open opens the files, once sure that output, which is standard output if it
// is "", is none of them. columns names any that other flags ask for.
func (f *fileFlags) open(ctx context.Context, paths []string, output string, columns ...string) (*table.Reader, error) {
	switch {
	case f.texts != nil && len(paths) > 0:
		return nil, usagef("give files or --text, not both; a text with spaces needs quotes round it")
	case f.texts != nil:
		return table.FromTexts(ctx, f.texts), nil
	case len(paths) == 0 && isTerminal(os.Stdin):
		notef("reading what you type, a line at a time; Ctrl-C stops")
	}
	r, err := f.Open(ctx, paths, columns...)
	if err != nil {
		return nil, err
	}
	target, err := os.Stat(output)
	if output == "" {
		output = "standard output"
		target, err = os.Stdout.Stat()
	}
	if err == nil && target.Mode().IsRegular() && r.Reads(target) {
		r.Close()
		return nil, usagef("%s is also an input, and would be lost; write to another file", output)
	}
	return r, nil
}

// openTexts opens the input of a command that answers for each text. The
// caller closes its Reader.
func (f *fileFlags) openTexts(ctx context.Context, paths []string, output string) (*scoring.Input, error) {
	r, err := f.open(ctx, paths, output)
	if err != nil {
		return nil, err
	}
	texts, err := f.Texts(r)
	if err != nil {
		r.Close()
		return nil, err
	}
	return &scoring.Input{Reader: r, Texts: texts}, nil
}

// readLabelled loads labelled files for a command that will write output,
// which must be none of them. With known nil, the labels may be any names;
// otherwise each must be one of known. weightColumn may be "".
func (f *fileFlags) readLabelled(ctx context.Context, paths []string, output string, known []string, weightColumn string) (*dataset.Set, error) {
	r, err := f.open(ctx, paths, output, weightColumn)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return f.Read(r, known, weightColumn)
}

// checkNotModel refuses an output that would replace the model, its encoder or its word vectors.
func (f *modelFlags) checkNotModel(output string) error {
	if err := model.NotAt(context.Background(), f.name, f.finding(), output); err != nil {
		return usageError{err}
	}
	return nil
}
