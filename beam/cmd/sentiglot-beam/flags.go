package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/beam/shards"
	"github.com/sentiglot/sentiglot/internal/scoring"
	"github.com/sentiglot/sentiglot/table"
)

const usage = `Scores each file as sentiglot predict does, on Apache Beam.

Usage:
  sentiglot-beam FILE... -o FOLDER [flags]

A FILE may be a pattern, a folder or a gs:// address. FOLDER gets scored/ with a file
for each input, bad/ with the rows that could not be read and why, and summary.json.
A second run scores only the files that are new, changed or unfinished.

The job runs on this machine unless --runner is flink, spark or dataflow.
--help-beam lists Beam's own flags too, such as --endpoint and --project.

Flags:
`

// A job is what the command line asks for.
type job struct {
	shards.Options
	patterns []string
	output   string
	verbose  bool
}

// parseFlags adds our flags to those that Beam has put in package flag.
func parseFlags() *job {
	j, ours := &job{}, flag.NewFlagSet("", flag.ExitOnError)
	ours.StringVar(&j.output, "output", "", "write into this `FOLDER`; also -o")
	ours.StringVar(&j.Model.Name, "model", "small", "a ready `MODEL`, a hub name, or a file or folder that every worker can read; also -m")
	ours.StringVar(&j.Model.Encoder, "encoder", "", "the `FOLDER` or hub name of the model's encoder, if it has moved")
	ours.StringVar(&j.Model.Vectors, "vectors", "", "the `FILE` of the model's word vectors, if it has moved")
	// Dataflow has taken --labels, for a job's tags.
	ours.StringVar(&j.Model.Labels, "model-labels", "", "rename or merge labels with a `MAP` such as 0=negative,1=positive")
	ours.IntVar(&j.Model.Threads, "threads", 0, "use `N` cores of each worker (default: all that are usable)")
	ours.StringVar(&j.TextColumn, "text-column", "", "the `COLUMN` of texts: a name, a number from 1, or a path such as data.text")
	ours.StringVar(&j.Encoding, "encoding", "", "the code page's `NAME`, for files that are not UTF-8")
	ours.BoolVar(&j.NoHeader, "no-header", false, "the first row of each file is data")
	ours.IntVar(&j.HeaderRow, "header-row", 0, "row `N` names the columns")
	ours.BoolVar(&j.verbose, "verbose", false, "show Beam's log when the workers are on this machine")
	ours.Func("min-confidence", "leave a row undecided if no class has this `PROBABILITY`", func(value string) (err error) {
		j.MinConfidence, err = scoring.ParseConfidence(value)
		return err
	})
	choice(ours, &j.Model.Precision, "precision", "the `TYPE` to compute in", sentiglot.Int8, sentiglot.BF16, sentiglot.F32)
	choice(ours, &j.Quotes, "quotes", "whether \" quotes cells, as a `WORD`", "yes", "no")
	choice(ours, &j.InputFormat, "input-format", "read every input in this `FORMAT`", table.CSV, table.TSV, table.JSONLines, table.Lines)
	choice(ours, &j.Format, "format", "write this `FORMAT` in place of each input's", table.CSV, table.TSV, table.JSONLines, table.Parquet)

	ours.VisitAll(func(f *flag.Flag) { flag.Var(f.Value, f.Name, f.Usage) })
	flag.StringVar(&j.output, "o", "", "short for --output")
	flag.StringVar(&j.Model.Name, "m", "small", "short for --model")
	help, helpBeam := flag.Bool("help", false, "describe the command"), flag.Bool("help-beam", false, "list every flag")
	flag.BoolVar(help, "h", false, "short for --help")
	flag.Usage = func() { notef("see \"sentiglot-beam --help\"") }

	// Package flag stops at the first file, but flags may follow it.
	for flag.Parse(); flag.NArg() > 0; _ = flag.CommandLine.Parse(flag.Args()[1:]) { // which exits on an error
		j.patterns = append(j.patterns, flag.Arg(0))
	}
	if *help || *helpBeam {
		if *helpBeam {
			ours = flag.CommandLine
		}
		fmt.Print(usage)
		ours.SetOutput(os.Stdout)
		ours.PrintDefaults()
		os.Exit(0)
	}
	return j
}

// choice adds a flag that takes one of a few words.
func choice[T ~string](flags *flag.FlagSet, target *T, name, usage string, words ...T) {
	list := strings.ReplaceAll(strings.Trim(fmt.Sprint(words), "[]"), " ", ", ")
	flags.Func(name, usage+": "+list, func(value string) error {
		if *target = T(strings.ToLower(value)); !slices.Contains(words, *target) {
			return errors.New("use one of " + list)
		}
		return nil
	})
}

func (j *job) check() error {
	switch {
	case len(j.patterns) == 0:
		return errors.New("name the files to score")
	case j.output == "":
		return errors.New("name a folder for the results with -o")
	case *runners.Runner != "dataflow" && flag.Lookup("labels").Value.String() != "":
		return errors.New("--labels is Dataflow's flag; use --model-labels to rename a model's labels")
	case !slices.Contains([]string{"", "prism", "flink", "spark", "dataflow", "universal"}, *runners.Runner):
		return errors.New("--runner takes prism, flink, spark, dataflow or universal")
	}
	return nil
}
