package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/sentiglot/sentiglot/internal/atomicfile"
	"github.com/sentiglot/sentiglot/vectors"
	"github.com/sentiglot/sentiglot/vectors/align"
)

type alignFlags struct {
	align.Options
	folder, dictionary string
	maxWords           uint
	keepFailed, asJSON bool
}

func alignCommand() *cobra.Command {
	var f alignFlags
	cmd := &cobra.Command{
		Use:   "align SOURCE TARGET -o DIR",
		Short: "Map the word vectors of two languages into one space",
		Long: `Aligns two files of word vectors, and writes DIR/source.vec and DIR/target.vec.

Methods with --dictionary:  vecmap (the default), muse, least-squares, and for a
                            few dozen pairs vecmap-semi-supervised
Methods from shared words:  vecmap-identical, muse-identical
Methods with neither:       vecmap-unsupervised (the default), muse-unsupervised`,
		Example: `  sentiglot vectors align es.vec en.vec -o aligned --dictionary es-en.txt
  sentiglot vectors align es.vec en.vec -o aligned --method muse-unsupervised`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if cmd.Flags().Changed("refinements") && f.Refinements == 0 {
				f.Refinements = -1
			}
			if err := f.check(); err != nil {
				return usageError{err}
			}
			return f.run(cmd.Context(), paths)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.folder, "output", "o", "", "the `DIR` to write into")
	flags.StringVar((*string)(&f.Method), "method", "", "the `METHOD`, of those above")
	flags.StringVarP(&f.dictionary, "dictionary", "d", "", "a `FILE` with a source word and its translation on each line")
	flags.UintVar(&f.maxWords, "max-words", 0, "read and write only the first `N` words of each file (default: all)")
	flags.IntVar(&f.Vocabulary, "vocabulary", 0, "search the first `N` words of each side for pairs (default 20000)")
	flags.BoolVar(&f.Raw, "raw", false, "do not centre the vectors and scale them to unit length first")
	flags.IntVar(&f.Refinements, "refinements", 0, "muse: refine at most `N` times (default 5; unsupervised, 30)")
	flags.IntVar(&f.Restarts, "restarts", 0, "muse-unsupervised: play `N` games side by side (default 4)")
	flags.IntVar(&f.Epochs, "epochs", 0, "muse-unsupervised: give up after `N` epochs (default: a quarter of the dimension, at least 12)")
	flags.IntVar(&f.Steps, "steps", 0, "muse-unsupervised: `N` steps of the map in an epoch (default 4000)")
	flags.IntVar(&f.Hidden, "hidden", 0, "muse-unsupervised: a discriminator `N` wide (default: by the dimension)")
	flags.Float64Var(&f.Rate, "lr", 0, "muse-unsupervised: the map's learning `RATE` (default 1)")
	flags.BoolVar(&f.keepFailed, "keep-failed", false, "write an unsupervised alignment that has failed, and still exit with an error")
	flags.Uint64Var(&f.Seed, "seed", 0, "the `NUMBER` that random choices follow from")
	flags.IntVar(&f.Threads, "threads", 0, "use `N` cores (default: all that are usable)")
	flags.BoolVar(&f.asJSON, "json", false, "print one JSON object")
	_ = cmd.MarkFlagRequired("output")
	return cmd
}

func (f *alignFlags) check() error {
	f.Method = align.Method(strings.TrimSuffix(strings.ToLower(string(f.Method)), "-supervised"))
	if f.Method == "vecmap-semi" {
		f.Method = align.VecmapSemiSupervised
	}
	if err := f.Check(); err != nil {
		return err
	}
	switch info, err := os.Stat(f.folder); {
	case f.folder == "" || err == nil && !info.IsDir():
		return fmt.Errorf("-o takes a folder, and %q is not one", f.folder)
	case f.Method.NeedsDictionary() && f.dictionary == "":
		return fmt.Errorf("%s needs --dictionary; without one, use %s or %s", f.Method, align.VecmapUnsupervised, align.MUSEUnsupervised)
	case f.Method != "" && !f.Method.NeedsDictionary() && f.dictionary != "":
		return fmt.Errorf("%s takes no --dictionary; to score the result on one, use \"vectors eval\"", f.Method)
	}
	return nil
}

func (f *alignFlags) run(ctx context.Context, paths []string) (err error) {
	if f.dictionary != "" {
		if f.Dictionary, err = vectors.ReadDictionary(ctx, f.dictionary); err != nil {
			return err
		}
	}
	source, target, err := openSpaces(ctx, paths, f.maxWords)
	if err != nil {
		return err
	}
	defer closeSpaces(source, target)
	// The outputs are begun first, so that one which cannot be written costs no long run.
	_, missing := os.Stat(f.folder)
	if err := os.MkdirAll(f.folder, 0o777); err != nil {
		return err
	} else if missing != nil {
		defer os.Remove(f.folder) // only if it is empty
	}
	var files [2]*atomicfile.File
	for i, name := range []string{"source.vec", "target.vec"} {
		path := filepath.Join(f.folder, name)
		if err := checkNotInput(path, slices.Concat(source.Files(), target.Files(), []string{f.dictionary})...); err != nil {
			return err
		}
		if files[i], err = atomicfile.Create(path); err != nil {
			return err
		}
		defer files[i].Discard()
	}

	var bar func(int, float64)
	f.Progress = func(unit string, count int) {
		if bar == nil {
			bar = newProgress("aligning", unit)
		}
		bar(count, -1)
	}
	result, failure := align.Align(ctx, source, target, f.Options)
	clearProgress()
	if errors.Is(failure, align.ErrFailed) && !f.keepFailed {
		return fmt.Errorf("%w\nnothing was written; try another --seed, --method %s, or a small dictionary with --method %s", failure, align.VecmapIdentical, align.VecmapSemiSupervised)
	} else if result == nil {
		return failure
	}

	// Neither file is replaced until both are whole, since one is of no use with another run's other.
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return result.Source.WriteText(ctx, files[0]) })
	group.Go(func() error { return result.Target.WriteText(ctx, files[1]) })
	if err := group.Wait(); err != nil {
		return err
	}
	if err := atomicfile.CommitAll(files[:]...); err != nil {
		return err
	}
	if failure != nil {
		return failure
	}
	return f.report(result)
}

func (f *alignFlags) report(result *align.Result) error {
	basis := ""
	switch e := result.Evidence; {
	case e != nil && !e.Sound:
		notef("the alignment may be wrong, as its matches score only %.2f for structure; check it with \"vectors eval\"", e.Structure)
	case f.Dictionary != nil:
		basis = fmt.Sprintf(", from %d known pairs of %d", result.Pairs, len(f.Dictionary))
	case result.Pairs > 0:
		basis = fmt.Sprintf(", from %d shared spellings", result.Pairs)
	}
	if f.asJSON {
		return printJSON(result)
	}
	notef("aligned %d and %d words by %s%s; wrote source.vec and target.vec in %s", result.Source.Len(), result.Target.Len(), result.Method, basis, f.folder)
	return nil
}
