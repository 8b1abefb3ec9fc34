package main

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sentiglot/sentiglot/internal/atomicfile"
	"github.com/sentiglot/sentiglot/internal/prepare"
	"github.com/sentiglot/sentiglot/vectors"
)

type vectorsTrainFlags struct {
	vectors.Training
	files                       fileFlags
	output, method, preparation string
}

func vectorsTrainCommand() *cobra.Command {
	var f vectorsTrainFlags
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
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "", "the `FILE` to write: .bin, .vec or .w2v.bin")
	flags.StringVar(&f.method, "method", string(vectors.Skipgram), "the `METHOD`: skipgram, cbow or bpe-glove")
	flags.StringVar(&f.preparation, "preparation", prepare.None, "take each text through these `STEPS` first, as for \"sentiglot train\"")
	positive(cmd, &f.Dim, "dim", "give each vector `N` dimensions (default 100)")
	positive(cmd, &f.Epochs, "epochs", "pass over the text `N` times (default 5; 15 for bpe-glove)")
	positive(cmd, &f.Rate, "lr", "the learning `RATE` (default 0.05)")
	positive(cmd, &f.Window, "window", "look `N` words to each side (default 5; 15 pieces for bpe-glove)")
	positive(cmd, &f.MinCount, "min-count", "leave out words or pieces seen fewer than `N` times (default 5)")
	positive(cmd, &f.Negatives, "negatives", "draw `N` wrong words for each right one (default 5)")
	positive(cmd, &f.Sample, "sample", "thin out words above this `FREQUENCY`; 1 keeps all (default 0.0001)")
	positive(cmd, &f.Pieces, "pieces", "bpe-glove: learn at most `N` pieces (default 25000)")
	flags.IntVar(&f.MinN, "minn", 0, "the shortest character n-gram has `N` characters (default 3)")
	flags.IntVar(&f.MaxN, "maxn", 0, "the longest character n-gram has `N` characters; 0 trains whole words alone (default 6)")
	flags.IntVar(&f.Buckets, "buckets", 0, "hash n-grams into `N` rows (default 2000000)")
	flags.Uint64Var(&f.Seed, "seed", 0, "the random seed `N`; a run on one thread repeats exactly")
	flags.IntVar(&f.Threads, "threads", 0, "use `N` cores (default: all that are usable)")
	f.files.register(cmd)
	_ = cmd.MarkFlagRequired("output") // it fails only for an unknown name
	return cmd
}

// settle completes the settings, and refuses any that the method would ignore.
func (f *vectorsTrainFlags) settle(given func(flag string) bool) error {
	f.Method = vectors.Method(strings.ToLower(f.method))
	f.NoGrams = given("maxn") && f.MaxN == 0 || given("buckets") && f.Buckets == 0
	if err := cmp.Or(f.Check(), vectors.CheckName(f.output)); err != nil {
		return usageError{err}
	}
	foreign := []string{"pieces"}
	if f.Method == vectors.BPEGloVe {
		foreign = []string{"negatives", "sample", "minn", "maxn", "buckets"}
	}
	if i := slices.IndexFunc(foreign, given); i >= 0 {
		return usagef("--%s does not apply to %s", foreign[i], f.Method)
	}
	// The system's folder for temporary files is often in memory.
	f.TempDir = filepath.Dir(f.output)
	return nil
}

func (f *vectorsTrainFlags) run(cmd *cobra.Command, paths []string) error {
	ctx, began := cmd.Context(), time.Now()
	if err := f.settle(cmd.Flags().Changed); err != nil {
		return err
	}
	preparation, err := prepare.Parse(strings.ToLower(f.preparation))
	if err != nil {
		return usageError{err}
	}
	in, err := f.files.openTexts(ctx, paths, f.output)
	if err != nil {
		return err
	}
	defer in.Reader.Close()
	unit := "words"
	if f.Method == vectors.BPEGloVe {
		unit = "pairs"
		if model, err := os.Stat(f.output + ".model"); err == nil && in.Reader.Reads(model) {
			return usagef("%s.model is also an input, and would be lost; write to another file", f.output)
		}
	}
	// Find out now, and not after hours, if the output cannot be written.
	trial, err := atomicfile.Create(f.output)
	if err != nil {
		return err
	}
	trial.Discard()

	in.Progress, f.Progress = newProgress("reading", "texts"), newProgress("training", unit)
	space, err := vectors.Train(ctx, in.Prepared(ctx, preparation), f.Training)
	if err != nil {
		return err
	}
	if err := space.Save(ctx, f.output); err != nil {
		return err
	}
	notef("wrote %s: %d vectors of %d dimensions, in %s", f.output, space.Len(), space.Dim(), time.Since(began).Round(100*time.Millisecond))
	return nil
}
