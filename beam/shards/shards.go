// Package shards is an Apache Beam transform that scores files of texts.
//
//	list, err := shards.List(ctx, []string{"gs://posts/*.jsonl.gz"}, "gs://results/run1", "")
//	reports := shards.Score(s, beam.CreateList(s, list), shards.Options{Model: shards.Model{Name: "small"}})
//
// A shard is scored by one worker, on all its cores, into what sentiglot predict
// would write. Its files have fixed names and appear whole, so that a runner's
// retries neither lose nor double a row. A program imports the ready models and
// the Beam file systems that it needs.
package shards

import (
	"context"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/sentiglot/sentiglot/table"
)

func init() {
	register.DoFn2x2[context.Context, Shard, Report, error](&scoreFn{})
	beam.RegisterType(reflect.TypeFor[Shard]())
	beam.RegisterType(reflect.TypeFor[Report]())
}

// A Shard is one input, and where its results go. Each is a path or an address
// such as gs://bucket/name.
type Shard struct {
	Input  string `json:"input"`
	Output string `json:"output"` // the scored rows; compressed if it ends in .gz or .zst
	Bad    string `json:"bad"`    // a BadRow a line; written only if there are any
	Done   string `json:"done"`   // the Report, written last
}

// A Report says what became of a shard.
type Report struct {
	Shard   Shard `json:"shard"`
	Rows    int64 `json:"rows"` // in Shard.Output
	BadRows int64 `json:"bad_rows"`
	// Failure says why the shard could not be read to its end. It then has no output.
	Failure string `json:"failure,omitempty"`
	// Notes holds the choices made in reading it, such as the column of texts.
	Notes []string `json:"notes,omitempty"`
	// Checksum covers the input's bytes, the model and the options. A shard whose
	// Done file has the same is not scored again, and has Reused set.
	Checksum string `json:"checksum"`
	Reused   bool   `json:"reused,omitempty"`
}

// A BadRow is a row that could not be read.
type BadRow struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Reason string `json:"reason"`
	Row    string `json:"row"`
	// Bytes is the row, if it is not UTF-8 and so Row cannot hold it exactly.
	Bytes []byte `json:"base64,omitempty"`
}

// Options are the flags of sentiglot predict. The zero value suits most files.
type Options struct {
	Model         Model
	MinConfidence float64
	Format        table.Format // of the outputs; "" follows each input

	TextColumn  string
	InputFormat table.Format
	Encoding    string
	NoHeader    bool
	HeaderRow   int
	Quotes      string // "yes", "no", or "" to find out
}

// Score takes a PCollection<Shard>, writes each one's files, and returns a
// PCollection<Report>. Bad input does not fail the pipeline: see Report.Failure.
func Score(s beam.Scope, shards beam.PCollection, o Options) beam.PCollection {
	s = s.Scope("sentiglot.Score")
	// A runner would otherwise score every shard on the worker that listed them.
	return beam.ParDo(s, &scoreFn{o}, beam.Reshuffle(s, shards))
}

type scoreFn struct{ Options Options }

func (fn *scoreFn) ProcessElement(ctx context.Context, shard Shard) (Report, error) {
	return fn.Options.score(ctx, shard)
}
