package experiment

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/internal/testenv"
	"github.com/sentiglot/sentiglot/internal/testenv/browser"
)

func TestMain(m *testing.M) {
	cache := must(os.MkdirTemp("", "sentiglot-cache"))
	defer os.RemoveAll(cache)
	os.Setenv("SENTIGLOT_CACHE", cache)
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A language is the letters that its negative, neutral and positive texts are made of.
type language [3]string

var (
	usual    = language{"badxz", "mehkz", "yumgz"}
	kin      = language{"badxq", "mehkq", "yumgq"}
	contrary = language{"yumgz", "badxz", "mehkz"}
)

func (l language) csv(n int, seed uint64) string {
	r, text := rand.New(rand.NewPCG(seed, 0)), "text,label\n"
	for i := range n {
		for range 8 + r.IntN(8) {
			text += string(l[i%3][r.IntN(5)]) + " "
		}
		text += "," + []string{"negative", "neutral", "positive"}[i%3] + "\n"
	}
	return text
}

// folder writes files, given as pairs of a name and its text.
func folder(t testing.TB, files ...string) string {
	root := t.TempDir()
	for pair := range slices.Chunk(files, 2) {
		must(0, os.WriteFile(filepath.Join(root, pair[0]), []byte(pair[1]), 0o600))
	}
	return root
}

func corpora(t *testing.T, more ...string) Options {
	files := []string{"en.csv", usual.csv(150, 1), "de.csv", kin.csv(150, 2), "hr.csv", contrary.csv(150, 3)}
	return Options{Data: folder(t, append(files, more...)...), Output: filepath.Join(t.TempDir(), "out"), Threads: 1}
}

func open(t *testing.T, plan string, o Options) *Experiment {
	t.Helper()
	e, err := Open(t.Context(), filepath.Join(folder(t, "plan.toml", plan), "plan.toml"), o)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// results returns the rows of results.csv, by "system protocol source target", with any target labels after.
func results(o Options) map[string]map[string]string {
	records, all := must(csv.NewReader(strings.NewReader(output(o, "results.csv"))).ReadAll()), map[string]map[string]string{}
	for _, record := range records[1:] {
		row := map[string]string{}
		for i, name := range records[0] {
			row[strings.TrimPrefix(name, "\ufeff")] = record[i]
		}
		all[strings.TrimSpace(strings.Join(record[:4], " ")+" "+row["target_labels"])] = row
	}
	return all
}

func output(o Options, name string) string {
	return string(must(os.ReadFile(filepath.Join(o.Output, name))))
}

func within(t *testing.T, rows map[string]map[string]string, cell, column string, lo, hi float64) {
	t.Helper()
	if x, err := strconv.ParseFloat(rows[cell][column], 64); err != nil || x < lo || x > hi {
		t.Errorf("%s: %s is %q, want from %v to %v; the row is %v", cell, column, rows[cell][column], lo, hi, rows[cell])
	}
}

const ngram = "[[system]]\nrecipe = \"ngram\"\nepochs = 10\n"

func TestProtocols(t *testing.T) {
	o := corpora(t)
	e := open(t, `seeds = [1, 2]`+"\n"+ngram+`
[[table]]
protocol = "cross-validation"
folds = 4
rows = ["en"]
[[table]]
protocol = "zero-shot"
gap = true
rows = ["EN > *"]
[[table]]
protocol = "with-target"
target_share = 0.2
rows = ["en > de"]
[[table]]
protocol = "all-others"
rows = ["de"]
[[table]]
protocol = "curriculum"
rows = ["en -> hr"]
[[table]]
protocol = "learning-curve"
sizes = [0, 30, 1000]
rows = ["en > hr", "xx"]
`, o)
	must(0, e.Run(t.Context()))
	rows := results(o)
	for cell, want := range map[string]struct{ tested, learned, lo, hi float64 }{
		"cross-validation en en":   {150, 113, 0.9, 1},
		"zero-shot en de":          {45, 150, 0.9, 1},
		"zero-shot en hr":          {45, 150, 0, 0.1},
		"target-only hr hr":        {45, 105, 0.9, 1},
		"with-target en de":        {45, 180, 0.9, 1},
		"all-others all others de": {45, 405, 0.3, 1},
		"curriculum en hr":         {45, 255, 0.8, 1},
		"learning-curve en hr 0":   {45, 150, 0, 0.1},
		"learning-curve en hr 30":  {45, 180, 0, 1},
	} {
		within(t, rows, "ngram "+cell, "rows", want.tested, want.tested)
		within(t, rows, "ngram "+cell, "training_rows", want.learned-1, want.learned)
		within(t, rows, "ngram "+cell, "accuracy", want.lo, want.hi)
		within(t, rows, "ngram "+cell, "accuracy_high", want.lo, 3)
	}
	for cell, cause := range map[string]string{"ngram learning-curve en hr 1000": "only 105 rows", "ngram learning-curve xx xx 30": "no labelled corpus xx"} {
		if row := rows[cell]; row["status"] != notRun || row["accuracy"] != "" || !strings.Contains(row["note"], cause) {
			t.Errorf("%s: %v", cell, row)
		}
	}
	// One target loses nothing by transfer, and the other all.
	if gap, n := e.gap(e.plan.Tables[1], e.plan.Systems[0], "accuracy"); n != 2 || math.Abs(gap-0.5) > 0.1 {
		t.Errorf("a gap of %v on %d rows", gap, n)
	}
	if exists(filepath.Join(o.Output, modelsFolder)) {
		t.Error("models were left behind")
	}
}

const transferPlan = ngram + "[[table]]\nprotocol = \"zero-shot\"\nrows = [\"en > de\", \"de > hr\"]\n"

func TestRepeatsOfTestRowsAreNotLearned(t *testing.T) {
	lines := strings.Split(kin.csv(150, 2), "\n")
	o := corpora(t, "en.more.csv", "text,label\n@someone "+strings.ToUpper(lines[150])+"\n"+lines[149]+"\n"+lines[1]+"\n")
	must(0, open(t, transferPlan, o).Run(t.Context()))
	within(t, results(o), "ngram zero-shot en de", "duplicates_removed", 2, 2)
	within(t, results(o), "ngram zero-shot en de", "training_rows", 151, 151)
}

func TestResuming(t *testing.T) {
	o := corpora(t)
	ctx, stop := context.WithCancel(t.Context())
	o.Notify = func(string) { stop() }
	if err := open(t, transferPlan, o).Run(ctx); !errors.Is(err, context.Canceled) || results(o)["ngram zero-shot de hr"]["status"] != notRun {
		t.Fatal(err, results(o))
	}
	left := func(what, plan string, o Options, want int) {
		t.Helper()
		if got := open(t, plan, o).Size().Models; got != want {
			t.Errorf("%s: %d models to train, want %d", what, got, want)
		}
	}
	left("after a stop", transferPlan, o, 1)
	must(0, open(t, transferPlan, o).Run(t.Context()))
	left("after the end", transferPlan, o, 0)
	left("with another setting", strings.Replace(transferPlan, "10", "9", 1), o, 2)
	left("with another seed", "seeds = [5]\n"+transferPlan, o, 2)
	capped := o
	capped.MaxRows, capped.Rows = map[string]int{"NGRAM": 100}, []string{"en>de"}
	left("with a cap, on one row", transferPlan, capped, 1)
	must(0, os.WriteFile(filepath.Join(o.Data, "en.csv"), []byte(strings.Replace(usual.csv(150, 1), "neutral", "positive", 1)), 0o600))
	left("with one label changed", transferPlan, o, 1)
}

func TestAFailedCellStopsNoOther(t *testing.T) {
	o := corpora(t, "fr.csv", "text,label\na,positive\nb,positive\n")
	err := open(t, ngram+"[[table]]\nprotocol = \"zero-shot\"\nrows = [\"fr > de\", \"en > de\"]\n", o).Run(t.Context())
	if rows := results(o); !errors.Is(err, ErrFailed) || rows["ngram zero-shot fr de"]["status"] != failed || rows["ngram zero-shot en de"]["status"] != done {
		t.Error(err, rows)
	}
}

// Cached encodings must give what the model itself would.
func TestAHeadScoresAsItDoesAlone(t *testing.T) {
	o, encoder := corpora(t), testenv.TinyCheckpoint(t)
	e := open(t, fmt.Sprintf("[[system]]\nrecipe = 'head'\nhidden = 8\nlr = 0.02\nencoder = '%s'\n[[table]]\nprotocol = 'zero-shot'\nrows = ['en > de']", encoder), o)
	must(0, e.Run(t.Context()))
	r, training, path := e.cells[0].runs[0], e.plan.Systems[0].training(), filepath.Join(t.TempDir(), "a.model")
	for _, it := range r.stages[0] {
		training.Examples = append(training.Examples, sentiglot.Example{Text: it.text, Label: it.label})
	}
	must(sentiglot.Train(t.Context(), path, training))
	m := must(sentiglot.Open(t.Context(), path))
	defer m.Close()
	for i, got := range must(m.Predict(t.Context(), texts(r.test))) {
		if got.Label != e.data.labels[r.answers.Classes[i]] || got.Probability(got.Label) > 0.5 != r.answers.Sure[i] {
			t.Fatalf("row %d differs", i)
		}
	}

	adapted, shifted := filepath.Join(t.TempDir(), "b.model"), must(loadModel(t.Context(), path, ""))
	defer shifted.Close()
	shifted.Shift = []float32{0, 100, 0}
	must(0, shifted.Save(t.Context(), adapted))
	_, rows, err := e.applyHead(t.Context(), e.plan.Systems[0], adapted, r.test)
	if err != nil || slices.ContainsFunc(rows, func(p []float32) bool { return p[1] < 0.99 }) {
		t.Errorf("a shift is lost: %v, %v", rows, err)
	}
}

func TestVectorsAreMadeAndAligned(t *testing.T) {
	var dictionary string
	for _, letter := range "badxmehkyug" {
		dictionary += fmt.Sprintf("%c %c\n", letter, letter)
	}
	o, told := corpora(t, "de-en.dictionary", dictionary), ""
	o.Notify = func(line string) { told += line + "\n" }
	o.Status = o.Notify
	must(0, open(t, `
[vectors.en]
corpora = ["en"]
dim = 4
[vectors.de]
text = ["de.csv"]
dim = 4
[vectors.both]
align = "muse"
source = "de"
target = "en"
dictionary = ["de-en.*"]
[vectors.absent]
file = ["wiki.vec"]
[[system]]
name = "made"
recipe = "bilstm"
vectors = "both"
epochs = 10
lr = 0.02
[[system]]
name = "absent"
recipe = "bilstm"
vectors = "absent"
[[table]]
protocol = "target-only"
rows = ["en"]
`, o).Run(t.Context()))
	within(t, results(o), "made target-only en en", "accuracy", 0.5, 1)
	_, after, _ := strings.Cut(told, "aligning the vectors both\n")
	if !strings.Contains(told, "training the vectors de: ") || !strings.Contains(after, "aligning the vectors both: ") || strings.Contains(after, "training the vectors") {
		t.Errorf("the user was told:\n%s", told)
	}
	if row := results(o)["absent target-only en en"]; row["status"] != notRun || !strings.Contains(row["note"], "wiki.vec") {
		t.Error(row)
	}
}

const hostile = `=1+1 <img src=x onerror="document.title='x'"> \input{a} 50% | _b_`

func TestMatrixAndPage(t *testing.T) {
	unlabelled := strings.NewReplacer("text,label\n", "", ",negative", "", ",neutral", "", ",positive", "").Replace(kin.csv(60, 7))
	o := corpora(t, "nl.csv", kin.csv(150, 4), "sv.csv", usual.csv(150, 5), "da.unlabelled.txt", unlabelled)
	e := open(t, fmt.Sprintf(`title = '''%s '''
[[system]]
name = '''%[1]s '''
recipe = "ngram"
[[system]]
recipe = "head"
encoder = '%s'
[[table]]
protocol = "matrix"
systems = ["head"]
[[table]]
protocol = "learning-curve"
sizes = [30, 90]
rows = ["en"]
`, hostile, testenv.TinyCheckpoint(t)), o)
	must(0, e.Run(t.Context()))
	rows := results(o)
	within(t, rows, "head matrix sv en", "macro_f1", 0.7, 1)
	within(t, rows, "head matrix hr en", "macro_f1", 0, 0.3)
	for _, r := range e.ranks {
		if r.target != "hr" && r.sources[len(r.sources)-1] != "hr" {
			t.Errorf("the contrary language is not the last for %s: %v", r.target, r.agreement)
		}
	}
	for _, c := range e.cells {
		if c.protocol == bestSet && c.target != "hr" && (slices.Contains(c.sources, c.target) || c.scores["macro_f1"].mean < 0.7) {
			t.Errorf("the set for %s is %v, with %v", c.target, c.sources, c.scores)
		}
	}
	if len(e.ranks) != 6 {
		t.Errorf("%d targets are ranked", len(e.ranks))
	}

	for name, want := range map[string]string{
		"results.csv": "\n\"'=1+1 <img", "tables.md": `\<img src`, "tables.tex": `\textbackslash{}input\{a\} 50\% \textbar{} \_b\_`,
	} {
		if !strings.Contains(output(o, name), want) {
			t.Errorf("%s lacks %s", name, want)
		}
	}
	p := browser.Open(t, "file://"+filepath.ToSlash(filepath.Join(o.Output, "report.html")))
	p.Screenshot("experiment")
	for expression, want := range map[string]any{
		`document.title`:                             hostile,
		`document.images.length`:                     0.0,
		`document.querySelectorAll('circle').length`: 4.0,
		`document.querySelectorAll('.heat').length`:  25.0,
		`new Set([...document.querySelectorAll('.heat')].map(e => getComputedStyle(e).backgroundColor)).size > 3`: true,
	} {
		if got := browser.Eval[any](p, expression); got != want {
			t.Errorf("%s is %v, want %v", expression, got, want)
		}
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	const table = "[[table]]\nprotocol = \"zero-shot\"\nrows = [\"en > de\"]\n"
	for plan, want := range map[string]string{
		ngram + "epoks = 3\n" + table:                                     "line 4: there is no setting",
		ngram + "batch = \"many\"\n" + table:                              "line 4",
		ngram + "rank = 4\n" + table:                                      "line 4: the recipe ngram has no setting rank",
		ngram + "[[table]\n":                                              "line 4",
		ngram + "[[system]]\n\nrecipe = \"forest\"\n" + table:             "line 6: there is no recipe",
		ngram + "[[system]]\nrecipe = \"head\"\n" + table:                 "line 5: the recipes head",
		ngram + table + "[[table]]\n# protocol\nprotocol = \"zero\"\n":    "line 9: protocol",
		ngram + table + "systems = [\"ngram\",\n \"svm\"]\n":              "line 8: systems",
		ngram + table + "target_share = 0.3\n":                            "line 7: target_share has no effect",
		ngram + strings.Replace(table, `"]`, "\",\n\"de > de\"]", 1):      "line 7: de is both",
		"measures = [\"f2\"]\n" + ngram + table:                           "line 1: measures",
		ngram + table + "[vectors.a]\nalign = \"muse\"\nsource = \"b\"\n": "line 9: source",
		ngram: "no [[table]]",

		"[[system]]\nrecipe = 'svm'\nepochs = 3\n" + table:                          "line 3: the recipe svm learns until",
		"[[system]]\nrecipe = 'svm'\nstemmer = 'xx'\n" + table:                      "line 3: there is no stemmer",
		ngram + table + "[corpora]\nen = ['en.*']\nde = ['de[.*']\n":                "line 9: de: the pattern",
		ngram + table + "[vectors.a]\ntext = ['*[']\n":                              "line 8: text: the pattern",
		ngram + table + "[corpora]\nen = ['en.*']\n[vectors.a]\ncorpora = ['ne']\n": "line 10: corpora",
		ngram + table + "[published_reference]\nLASER = { de = '1' }\n":             "line 8: no table has",
		ngram + table + "gap = true\nreference = []\n":                              "line 8: reference names no system",
		ngram + table + "[vectors.\"\"]\nfile = ['a']\n":                            "line 7: the vectors need a name",
		ngram + strings.Replace(table, "en", "en+EN", 1):                            "line 6: a source is listed twice",
	} {
		if _, err := parsePlan(plan); err == nil || !strings.Contains(located("p", plan, err).Error(), want) {
			t.Errorf("%s\ngave %v, want %s", plan, located("p", plan, err), want)
		}
	}
}

func TestPresetsHaveThePapersRows(t *testing.T) {
	for name, want := range map[string][]int{"transfer": {14, 14, 19, 9, 11, 6, 14, 3}, "code-mixed": {1, 1}, "matrix": {1}} {
		var got []int
		for _, table := range must(parsePlan(must(Plan(name)))).Tables {
			got = append(got, len(table.rows))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s has tables of %v rows, want %v", name, got, want)
		}
	}
}

func TestBatchF1(t *testing.T) {
	// A full batch with 16 answered and 8 right, and one row that is both.
	a := &answers{Classes: make([]int, 33), Sure: make([]bool, 33)}
	for i := range 33 {
		a.Classes[i], a.Sure[i] = i/2%2, i%2 == 0
	}
	precision, recall := 8.0/16, 8.0/32
	if got, want := batchF1(make([]int, 33), a), (2*precision*recall/(precision+recall)+1)/2; math.Abs(got-want) > 1e-12 {
		t.Errorf("got %v, want %v", got, want)
	}
}
