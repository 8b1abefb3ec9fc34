package shards

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
)

func init() {
	register.DoFn3x1[context.Context, int, func(*Report) bool, error](&summaryFn{})
	register.Iter1[Report]()
}

// A Summary adds up the reports of a job.
type Summary struct {
	Shards  int64 `json:"shards"`
	Reused  int64 `json:"reused"`
	Rows    int64 `json:"rows"`
	BadRows int64 `json:"bad_rows"`
	// Failures holds each Report.Failure.
	Failures []string `json:"failures"`
}

// Summarise writes the Summary of a PCollection<Report> to a JSON file, once
// every shard is done.
func Summarise(s beam.Scope, reports beam.PCollection, name string) {
	s = s.Scope("sentiglot.Summarise")
	beam.ParDo0(s, &summaryFn{absolute(name)}, beam.GroupByKey(s, beam.AddFixedKey(s, reports)))
}

type summaryFn struct{ Name string }

func (fn *summaryFn) ProcessElement(ctx context.Context, _ int, next func(*Report) bool) error {
	sum := Summary{Failures: []string{}}
	for r := (Report{}); next(&r); {
		sum.Shards, sum.Rows, sum.BadRows = sum.Shards+1, sum.Rows+r.Rows, sum.BadRows+r.BadRows
		if r.Reused {
			sum.Reused++
		}
		if r.Failure != "" {
			sum.Failures = append(sum.Failures, r.Failure)
		}
	}
	slices.Sort(sum.Failures)
	return writeJSON(ctx, fn.Name, sum)
}

// ErrUnfinished is what Await wraps if there is no summary.
var ErrUnfinished = errors.New("the job has not finished, or its workers do not share this machine's files")

// Await calls run, which runs a pipeline to its end, and returns the summary
// that it wrote. Beam reports no error for a job that was cancelled, and its
// counters include attempts that failed.
func Await(ctx context.Context, summary string, run func() error) (sum Summary, err error) {
	if err := remove(ctx, summary); err != nil {
		return sum, err
	}
	if err := run(); err != nil {
		return sum, err
	}
	if err := readJSON(ctx, summary, &sum); err != nil {
		return sum, fmt.Errorf("%w: %w", ErrUnfinished, err)
	}
	return sum, nil
}
