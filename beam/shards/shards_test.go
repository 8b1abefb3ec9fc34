package shards

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/memfs"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/internal/testenv"
	"github.com/sentiglot/sentiglot/table"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func tiny(t *testing.T) Options {
	t.Setenv("SENTIGLOT_CACHE", t.TempDir())
	return Options{Model: Model{Name: testenv.TinyCheckpoint(t)}}
}

func content(t *testing.T, name string) string {
	var data bytes.Buffer
	if err := read(t.Context(), name, &data); err != nil {
		t.Fatal(err)
	}
	return data.String()
}

// A runner may start a shard again while its first attempt still runs.
func TestAttemptsShareOneModelAndOneOutput(t *testing.T) {
	o, folder := tiny(t), t.TempDir()
	input := filepath.Join(folder, "a.txt")
	must(0, os.WriteFile(input, []byte(strings.Repeat("a post\n", 2500)), 0o600))
	shard := must(List(t.Context(), []string{input}, filepath.Join(folder, "out"), ""))[0]
	var attempts sync.WaitGroup
	var models [4]*sentiglot.Model
	for i := range models {
		attempts.Go(func() {
			models[i] = must(o.Model.open(t.Context()))
			_, _ = o.score(t.Context(), shard) // one that fails is tried again below
		})
	}
	attempts.Wait()
	report := must(o.score(t.Context(), shard))
	if models != [4]*sentiglot.Model{models[0], models[0], models[0], models[0]} {
		t.Error("the model was opened more than once")
	}
	files := must(os.ReadDir(filepath.Dir(shard.Output)))
	if lines := strings.Count(content(t, shard.Output), "\n"); lines != 2501 || report.Rows != 2500 || len(files) != 1 {
		t.Errorf("%d lines in %v, with the report %+v", lines, files, report)
	}
}

func TestAnInterruptedAttemptLeavesNothing(t *testing.T) {
	for _, name := range []string{filepath.Join(t.TempDir(), "a.csv"), "memfs://out/a.csv"} {
		err := write(t.Context(), name, func(w io.Writer) error {
			must(io.WriteString(w, "half"))
			return context.Canceled
		})
		if !errors.Is(err, context.Canceled) || exists(t.Context(), name) {
			t.Errorf("%s: got %v, or a file", name, err)
		}
	}
}

func TestRemoteShardsAndModels(t *testing.T) {
	o := tiny(t)
	memfs.Write("memfs://in/a.csv", []byte("id,text\n1,good\n2\n"))
	memfs.Write("memfs://in/b.csv", []byte("a,b\n1,2\n"))
	list := must(List(t.Context(), []string{"memfs://in/"}, "memfs://out", table.JSONLines))
	first, second := must(o.score(t.Context(), list[0])), must(o.score(t.Context(), list[1]))
	if got := content(t, "memfs://out/scored/a.jsonl"); !strings.Contains(got, "good") || first.Rows != 1 || first.BadRows != 1 {
		t.Errorf("got %q and %+v", got, first)
	}
	if got := content(t, "memfs://out/bad/a.csv.jsonl"); !strings.HasPrefix(got, `{"file":"memfs://in/a.csv","line":3,`) {
		t.Errorf("got %s", got)
	}
	if !strings.HasPrefix(second.Failure, "memfs://in/b.csv: no column") {
		t.Errorf("got %+v", second)
	}
	memfs.Write("memfs://mine.model", []byte("no model"))
	if err := (Model{Name: "memfs://mine.model"}).Load(t.Context()); err == nil || !strings.Contains(err.Error(), "mine.model") {
		t.Errorf("got %v", err)
	}
}

func TestAnEarlierJobsResultsAreNeitherReplacedNorDoubled(t *testing.T) {
	o, root := tiny(t), t.TempDir()
	for _, month := range []string{"jan", "feb"} {
		must(0, os.MkdirAll(filepath.Join(root, "in", month), 0o750))
		must(0, os.WriteFile(filepath.Join(root, "in", month, "part.txt"), []byte("a post\n"), 0o600))
	}
	list := func(pattern string, format table.Format) ([]Shard, error) {
		return List(t.Context(), []string{filepath.Join(root, "in", pattern, "part.txt")}, filepath.Join(root, "out"), format)
	}
	must(o.score(t.Context(), must(list("jan", ""))[0]))
	must(list("jan", ""))
	for pattern, format := range map[string]table.Format{"feb": "", "*": "", "jan": table.JSONLines} {
		if _, err := list(pattern, format); err == nil || !strings.Contains(err.Error(), "an earlier job") {
			t.Errorf("%s: got %v", pattern, err)
		}
	}
}

func TestOutputNames(t *testing.T) {
	for _, c := range []struct {
		input  string
		format table.Format
		want   string
	}{
		{"a/b.csv.gz", "", "a/b.csv.gz"}, {"b.TXT.zst", "", "b.tsv.zst"}, {"v1.2/part-0", "", "v1.2/part-0"},
		{"RC_2021.01.zst", table.CSV, "RC_2021.01.csv.zst"}, {"b.ndjson.gz", table.Parquet, "b.parquet"},
	} {
		if got := outputName(c.input, c.format); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
