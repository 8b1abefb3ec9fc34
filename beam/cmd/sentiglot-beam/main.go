// Command sentiglot-beam scores many files of texts on Apache Beam.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/gcs"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/options/jobopts"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/runners/dataflow"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/runners/flink"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/runners/spark"

	"github.com/sentiglot/sentiglot/beam/shards"
	"github.com/sentiglot/sentiglot/internal/terminal"
	_ "github.com/sentiglot/sentiglot/models/base"
	_ "github.com/sentiglot/sentiglot/models/small"
	_ "github.com/sentiglot/sentiglot/models/tiny"
)

func init() { register.Function1x0(announce) }

func main() {
	j := parseFlags()
	beam.Init() // on a worker, this does not return
	if err := j.check(); err != nil {
		notef("sentiglot-beam: %v\nsee \"sentiglot-beam --help\"", err)
		os.Exit(2)
	}
	if err := j.run(context.Background()); err != nil {
		notef("sentiglot-beam: %v", err)
		os.Exit(1)
	}
}

func notef(format string, args ...any) {
	fmt.Fprintln(os.Stderr, strings.Map(terminal.Harmless, fmt.Sprintf(format, args...)))
}

func (j *job) run(ctx context.Context) error {
	list, err := shards.List(ctx, j.patterns, j.output, j.Format)
	if err != nil {
		return err
	}
	runner := cmp.Or(*runners.Runner, "prism")
	if embedded := runner == "prism" && *jobopts.Endpoint == ""; embedded || jobopts.IsLoopback() {
		// The workers are in this process, and announce tells of their progress.
		if err := j.Model.Load(ctx); err != nil {
			return err
		}
		if !j.verbose {
			slog.SetLogLoggerLevel(slog.LevelError + 1)
		}
	} else if *jobopts.WorkerBinary == "" && runtime.GOOS == "linux" && runtime.GOARCH == "amd64" {
		// Beam would compile this program again, which needs Go and its source.
		if *jobopts.WorkerBinary, err = os.Executable(); err != nil {
			return err
		}
	}
	summary := strings.TrimSuffix(j.output, "/") + "/summary.json"
	p, s := beam.NewPipelineWithRoot()
	reports := shards.Score(s, beam.CreateList(s, list), j.Options)
	beam.ParDo0(s, announce, reports)
	shards.Summarise(s, reports, summary)

	sum, err := shards.Await(ctx, summary, func() error {
		_, err := beam.Run(ctx, runner, p)
		return err
	})
	switch {
	case err != nil && *jobopts.Async && errors.Is(err, shards.ErrUnfinished):
		notef("the job has started, and writes %s at its end", summary)
		return nil
	case err != nil:
		return err
	}
	notef("%d shards, %d of them done earlier: %d rows scored, %d bad", sum.Shards, sum.Reused, sum.Rows, sum.BadRows)
	if len(sum.Failures) > 0 {
		return fmt.Errorf("%d of the shards could not be read; %s lists them. The first:\n%s", len(sum.Failures), summary, sum.Failures[0])
	}
	return nil
}

// announce prints a line for a finished shard: on a cluster, to the worker's log.
func announce(r shards.Report) {
	switch {
	case r.Failure != "":
		notef("%s: cannot be read", r.Shard.Input)
	case !r.Reused:
		notef("%s: %s", r.Shard.Input, strings.Join(append([]string{fmt.Sprintf("%d rows, %d bad", r.Rows, r.BadRows)}, r.Notes...), "; "))
	}
}
