package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/sentiglot/sentiglot/internal/dataset"
)

// unlabelledFlags are those of a command that makes a model from another and from texts.
type unlabelledFlags struct {
	model  modelFlags
	files  fileFlags
	output string
	json   bool
}

// register adds all but the flags of files.
func (f *unlabelledFlags) register(cmd *cobra.Command) {
	f.model.register(cmd)
	cmd.Flags().StringVarP(&f.output, "output", "o", "", "write the model to this `FILE`")
	cmd.Flags().BoolVar(&f.json, "json", false, "print one JSON object")
	_ = cmd.MarkFlagRequired("output")
}

// read returns the texts of the files, and nothing else in them.
func (f *unlabelledFlags) read(ctx context.Context, paths []string) (texts []string, _ error) {
	files := f.files
	files.Labelled, files.LabelColumn = false, ""
	in, err := files.openTexts(ctx, paths, f.output)
	if err != nil {
		return nil, err
	}
	defer in.Reader.Close()
	parts, err := dataset.Load(in.Reader, in.Texts)
	for _, p := range parts {
		texts = append(texts, p.Values[0]...)
	}
	return texts, err
}

// finish prints a report, or returns the error that came in its place.
func (f *unlabelledFlags) finish(report any, err error, format func() string) error {
	if clearProgress(); err != nil {
		return offerTiny(f.model.name, err)
	}
	if notef("wrote %s", f.output); f.json {
		return printJSON(report)
	}
	_, err = io.WriteString(stdout(), format())
	return err
}
