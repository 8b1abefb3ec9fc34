package experiment

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/internal/testenv"
)

func TestCorporaMustShareTheirLabels(t *testing.T) {
	plan := filepath.Join(folder(t, "plan.toml", transferPlan), "plan.toml")
	o := corpora(t, "fr.csv", "text,label\na,0\nb,1\n")
	if _, err := Open(t.Context(), plan, o); err == nil || !strings.Contains(err.Error(), "fr has 0, 1") || !strings.Contains(err.Error(), "--labels") {
		t.Error(err)
	}
	o.Labels = map[string]string{"0": "negative", "1": "positive"}
	if _, err := Open(t.Context(), plan, o); err != nil {
		t.Error(err)
	}
}

func TestCapsKeepTheTarget(t *testing.T) {
	o := corpora(t)
	for most, want := range map[int]int{60: 30, 300: 105} {
		o.MaxRows = map[string]int{"": most}
		e := open(t, ngram+"[[table]]\nprotocol = 'all-others'\nrows = ['de']\n", o)
		rows := e.cells[0].runs[0].stages[0]
		if own := len(rows) - len(e.data.without(rows, e.data.corpora["de"].rest)); len(rows) != most || own != want {
			t.Errorf("under a cap of %d, %d of %d rows are the target's", most, own, len(rows))
		}
	}
	o.MaxRows = map[string]int{"": 50}
	e := open(t, "[[system]]\nrecipe = 'svm'\n[[table]]\nprotocol = 'learning-curve'\nsizes = [50, 51]\nrows = ['en > de']\n", o)
	if n := len(e.cells[0].runs[0].stages[0]); n != 100 {
		t.Errorf("two stages of 50 rows have %d", n)
	}
	if above := e.cells[1]; above.runs != nil || above.status != notRun || !strings.Contains(above.note, "cap of 50") {
		t.Error(above.result)
	}
}

const twoReferences = `about = "A star marks a doubt."
[published_reference]
paper = { de = "77" }
[[system]]
name = "a"
recipe = "ngram"
[[system]]
name = "b"
recipe = "svm"
stands_for = "paper"
[[system]]
name = "c"
recipe = "ngram"
epochs = 5
[[table]]
protocol = "zero-shot"
gap = true
reference = ["a", "b"]
published = ["paper"]
rows = ["en > de", "en > hr"]
`

func TestASystemRunsWithItsReferenceAndIsCappedAlone(t *testing.T) {
	o := corpora(t)
	o.Systems, o.Rows, o.MaxRows = []string{"c"}, []string{"de"}, map[string]int{"": 50}
	var got []string
	for _, r := range open(t, twoReferences, o).pending() {
		got = append(got, fmt.Sprint(r.system.Name, " ", r.label(), " ", len(r.stages[0])))
	}
	if want := []string{"c en → de 50", "a de 105", "b de 105"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestATableHasOneReference(t *testing.T) {
	o := corpora(t)
	o.Systems, o.Rows = []string{"a"}, []string{"de"}
	must(0, open(t, twoReferences, o).Run(t.Context()))
	o.Systems, o.Rows = []string{"b"}, nil
	e := open(t, twoReferences, o)
	must(0, e.Run(t.Context()))
	if got := e.referenceOf(e.cells[0]).system.Name; got != "b" {
		t.Errorf("the reference of the first row is %s", got)
	}
	for _, want := range []string{"A star marks a doubt.\n", "& b, target only \\\\", " (77) \\\\"} {
		if got := output(o, "tables.tex"); !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}

func TestAModelOfOneClassIsScored(t *testing.T) {
	o := corpora(t)
	e := open(t, transferPlan, o)
	must(0, os.MkdirAll(filepath.Join(o.Output, cellsFolder), 0o750))
	r := e.cells[0].runs[0]
	must(0, e.run(t.Context(), r, "", map[string]error{r.models[0]: fmt.Errorf("failed: %w", &sentiglot.OneClassError{Class: "neutral"})}))
	must(0, open(t, transferPlan, o).Run(t.Context()))
	within(t, results(o), "ngram zero-shot en de", "accuracy", 0.33, 0.34)
	within(t, results(o), "ngram zero-shot en de", "f1_bar", 0, 0)
	if got := output(o, "tables.md"); !strings.Contains(got, "en → de: The model calls every text one class") {
		t.Error(got)
	}
}

func TestAMatrixOutlivesABadSourceAndAnotherRun(t *testing.T) {
	o := corpora(t, "fr.csv", "text,label\na,positive\nb,negative\n")
	plan := ngram + fmt.Sprintf(`[[system]]
recipe = "head"
encoder = '%s'
preparation = "Clean, lowercase"
[[table]]
protocol = "matrix"
systems = ["head"]
[[table]]
protocol = "target-only"
systems = ["ngram"]
rows = ["en"]
`, testenv.TinyCheckpoint(t))
	err := open(t, plan, o).Run(t.Context())
	before := results(o)
	if !errors.Is(err, ErrFailed) || before["head matrix fr en"]["status"] != failed || before["head matrix de en"]["status"] != done {
		t.Fatal(err, before)
	}
	o.Systems = []string{"ngram"}
	must(0, open(t, plan, o).Run(t.Context()))
	if after := results(o); !maps.EqualFunc(before, after, maps.Equal) {
		t.Errorf("%v became %v", before, after)
	}
}

func TestAnEncoderIsKnownByItsTokenizerToo(t *testing.T) {
	o := corpora(t)
	encoder := filepath.Join(o.Data, "encoder")
	must(0, os.CopyFS(encoder, os.DirFS(testenv.TinyCheckpoint(t))))
	key := func() string {
		return open(t, "[[system]]\nrecipe = 'head'\nencoder = './encoder'\n[[table]]\nprotocol = 'target-only'\n", o).cells[0].runs[0].key
	}
	before, file := key(), tokenizerFiles(encoder)[0]
	put(file, string(must(os.ReadFile(file)))+"\n")
	if key() == before {
		t.Errorf("a change in %s gave the same key", file)
	}
}
