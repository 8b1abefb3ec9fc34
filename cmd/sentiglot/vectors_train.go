package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sentiglot/sentiglot/internal/atomicfile"
	"github.com/sentiglot/sentiglot/vectors"
)

func init() { vectorsCommands = append(vectorsCommands, vectorsTrainCommand) }

func vectorsTrainCommand() *cobra.Command {
	var t vectors.Training
	var files fileFlags
	var output, method string
	cmd := &cobra.Command{
		Use:   "train CORPUS... -o OUT.bin|OUT.vec",
		Short: "Train word vectors on unlabelled text",
		Long: `Trains one set of vectors on all the corpora, which may be compressed or larger than memory.
skipgram and cbow are fastText's methods, with its defaults. bpe-glove is MultiBPEmb's: it
learns one byte-pair vocabulary, and GloVe vectors for its pieces.

OUT.bin is a fastText model, which has vectors for unseen words too. OUT.vec is text.
bpe-glove also writes its SentencePiece model, with ".model" added to the name.`,
		Example: `  sentiglot vectors train english.txt.gz spanish.txt.gz -o mixed.bin
  sentiglot vectors train posts.csv --method bpe-glove --pieces 10000 -o pieces.vec`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			t.Method, t.TempDir = vectors.Method(strings.ToLower(method)), filepath.Dir(output)
			if err := checkVectorsTraining(cmd, &t, output); err != nil {
				return usageError{err}
			}
			in, err := files.openTexts(cmd.Context(), paths, output)
			if err != nil {
				return err
			}
			defer in.Reader.Close()
			if model, err := os.Stat(output + ".model"); err == nil && t.Method == vectors.BPEGloVe && in.Reader.Reads(model) {
				return usagef("%s.model is also an input, and would be lost; write to another file", output)
			}
			// Find out now, and not after hours, that the output cannot be written.
			trial, err := atomicfile.Create(output)
			if err != nil {
				return err
			}
			trial.Discard()

			share := -1.0
			texts := func(yield func(string, error) bool) {
				for {
					rows, err := in.Reader.Batch(1024)
					if errors.Is(err, io.EOF) || err != nil && !yield("", err) {
						return
					}
					for _, row := range rows {
						if !yield(in.Texts.Get(row), nil) {
							return
						}
					}
					share = in.Reader.Progress(rows[len(rows)-1])
				}
			}
			unit := "words"
			if t.Method == vectors.BPEGloVe {
				unit = "pairs"
			}
			reading, training := newProgress("reading", "words"), newProgress("training", unit)
			t.Progress = func(done int, fraction float64) {
				if fraction < 0 {
					reading(done, share)
				} else {
					training(done, fraction)
				}
			}
			began := time.Now()
			space, err := vectors.Train(cmd.Context(), texts, t)
			if err != nil {
				return err
			}
			if err := space.Save(cmd.Context(), output); err != nil {
				return err
			}
			notef("wrote %s: %d vectors of %d dimensions, in %s", output, space.Len(), space.Dim(), time.Since(began).Round(100*time.Millisecond))
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&output, "output", "o", "", "the `FILE` to write: .bin, .vec or .w2v.bin")
	flags.StringVar(&method, "method", string(vectors.Skipgram), "the `METHOD`: skipgram, cbow or bpe-glove")
	flags.IntVar(&t.Dim, "dim", 0, "give each vector `N` dimensions (default 100)")
	flags.IntVar(&t.Epochs, "epochs", 0, "make `N` passes (default 5; 15 for bpe-glove)")
	flags.Float64Var(&t.Rate, "lr", 0, "the learning `RATE` (default 0.05)")
	flags.IntVar(&t.Window, "window", 0, "look `N` words to each side (default 5; 15 pieces for bpe-glove)")
	flags.IntVar(&t.MinCount, "min-count", 0, "leave out words or pieces seen fewer than `N` times (default 5)")
	flags.IntVar(&t.Negatives, "negatives", 0, "draw `N` wrong words for each right one (default 5)")
	flags.Float64Var(&t.Sample, "sample", 0, "thin out words above this `FREQUENCY`; 1 keeps all (default 0.0001)")
	flags.IntVar(&t.MinN, "minn", 0, "the shortest character n-gram has `N` characters (default 3)")
	flags.IntVar(&t.MaxN, "maxn", 0, "the longest has `N`; 0 trains whole words alone (default 6)")
	flags.IntVar(&t.Buckets, "buckets", 0, "hash n-grams into `N` rows (default 2000000)")
	flags.IntVar(&t.Pieces, "pieces", 0, "bpe-glove: learn at most `N` pieces (default 25000)")
	flags.Uint64Var(&t.Seed, "seed", 0, "the random seed `N`; a run on one thread repeats exactly")
	flags.IntVar(&t.Threads, "threads", 0, "use `N` cores (default: all that are usable)")
	files.register(cmd)
	_ = cmd.MarkFlagRequired("output") // it fails only for an unknown name
	return cmd
}

// checkVectorsTraining settles what a typed 0 means, which to the library is
// the default, and refuses flags that the method would ignore.
func checkVectorsTraining(cmd *cobra.Command, t *vectors.Training, output string) error {
	flags := cmd.Flags()
	zero := func(name string) bool { return flags.Changed(name) && flags.Lookup(name).Value.String() == "0" }
	t.NoGrams = zero("maxn") || zero("buckets")
	for _, name := range []string{"dim", "epochs", "lr", "window", "min-count", "negatives", "sample", "minn", "pieces"} {
		if zero(name) && (name != "minn" || !t.NoGrams) {
			return fmt.Errorf("--%s must be above 0", name)
		}
	}
	foreign := []string{"pieces"}
	if t.Method == vectors.BPEGloVe {
		foreign = []string{"negatives", "sample", "minn", "maxn", "buckets"}
	}
	if err := cmp.Or(t.Check(), vectors.CheckName(output)); err != nil {
		return err
	}
	if i := slices.IndexFunc(foreign, flags.Changed); i >= 0 {
		return fmt.Errorf("--%s does not apply to %s", foreign[i], t.Method)
	}
	return nil
}
