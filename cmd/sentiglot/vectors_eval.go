package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sentiglot/sentiglot/vectors"
)

// vectorsReport is what "vectors eval --json" prints.
type vectorsReport struct {
	Words     int    `json:"words"`
	Dim       int    `json:"dim"`
	Retrieval string `json:"retrieval,omitempty"`
	*vectors.TranslationScores
	Spearman   *float64           `json:"spearman,omitempty"` // the mean over the sets
	Similarity []similarityReport `json:"similarity,omitempty"`
}

type similarityReport struct {
	File string `json:"file"`
	vectors.SimilarityScores
}

func vectorsEvalCommand() *cobra.Command {
	var dictionary string
	var sets []string
	var maxWords, threads uint
	var nearest, asJSON bool
	cmd := &cobra.Command{
		Use:   "eval A [B]",
		Short: "Score word vectors on translation or word similarity",
		Long: `With --dictionary, measures how often a word of A has its translation among its first
1, 5 and 10 matches in B. With --similarity, correlates cosines with people's judgements;
if B is given, the second word of each pair is looked up there.`,
		Example: `  sentiglot vectors eval aligned/source.vec aligned/target.vec --dictionary es-en.test.txt
  sentiglot vectors eval en.bin --similarity simlex999.tsv`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, paths []string) (err error) {
			ctx := cmd.Context()
			var d vectors.Dictionary
			switch {
			case dictionary != "" && len(paths) == 1:
				return usagef("--dictionary needs two files of vectors: the source's and the target's")
			case dictionary == "" && sets == nil && len(paths) == 2:
				return usagef("give --dictionary or --similarity to compare two files by")
			case dictionary != "":
				if d, err = vectors.ReadDictionary(ctx, dictionary); err != nil {
					return err
				}
				if !cmd.Flags().Changed("max-words") {
					maxWords = 200_000
				}
			}
			a, b, err := openSpaces(ctx, paths, maxWords)
			if err != nil {
				return err
			}
			defer closeSpaces(a, b)
			report := vectorsReport{Words: a.Len(), Dim: a.Dim()}
			if err := report.addSimilarities(ctx, a, b, sets); err != nil {
				return err
			}
			if dictionary != "" {
				if report.Retrieval = "csls"; nearest {
					report.Retrieval = "nn"
				} else if a.Len()/1000*b.Len() > 1e7 {
					notef("CSLS compares %d words with %d, which may take minutes; --retrieval nn and --max-words are faster", a.Len(), b.Len())
				}
				scores, err := vectors.ScoreTranslation(ctx, a, b, d, vectors.Retrieval{Nearest: nearest, Threads: int(threads)})
				if err != nil {
					return fmt.Errorf("%s: %w", dictionary, err)
				}
				report.TranslationScores = &scores
			}
			if asJSON {
				return printJSON(report)
			}
			_, err = io.WriteString(stdout(), report.format())
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&dictionary, "dictionary", "d", "", "a `FILE` with a word of A and its translation on each line")
	flags.StringArrayVar(&sets, "similarity", nil, "a `FILE` with two words and a score on each line; may be repeated")
	flags.Func("retrieval", "rank translations by `csls|nn`; nn is plain cosine (default csls)", func(value string) error {
		if nearest = strings.EqualFold(value, "nn"); !nearest && !strings.EqualFold(value, "csls") {
			return errors.New("use csls or nn")
		}
		return nil
	})
	flags.UintVar(&maxWords, "max-words", 0, "read the first `N` words of each file; 0 is all (default: 200000 with a dictionary, else all)")
	flags.UintVar(&threads, "threads", 0, "use `N` cores (default: all that are usable)")
	flags.BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}

func (r *vectorsReport) addSimilarities(ctx context.Context, a, b *vectors.Space, paths []string) error {
	var mean float64
	for _, path := range paths {
		set, err := vectors.ReadSimilarities(ctx, path)
		if err != nil {
			return err
		}
		scores, err := vectors.ScoreSimilarity(a, b, set)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		mean += scores.Spearman / float64(len(paths))
		r.Spearman, r.Similarity = &mean, append(r.Similarity, similarityReport{path, scores})
	}
	return nil
}

func (r *vectorsReport) format() string {
	text := fmt.Sprintf("%d words of %d dimensions\n", r.Words, r.Dim)
	score := func(x float64) string { return fmt.Sprintf("%.3f", x) }
	if t := r.TranslationScores; t != nil {
		text += "\n" + formatTable([][]string{
			{"retrieval", "words", "tested", "P@1", "P@5", "P@10"},
			{r.Retrieval, fmt.Sprint(t.Listed), fmt.Sprint(t.Tested), score(t.At1), score(t.At5), score(t.At10)},
		})
	}
	if r.Similarity != nil {
		rows := [][]string{{"set", "pairs", "in vocabulary", "tested", "Spearman", "Pearson"}}
		for _, s := range r.Similarity {
			rows = append(rows, []string{s.File, fmt.Sprint(s.Pairs), fmt.Sprint(s.InVocabulary), fmt.Sprint(s.Tested), score(s.Spearman), score(s.Pearson)})
		}
		text += "\n" + formatTable(rows)
	}
	return text
}
