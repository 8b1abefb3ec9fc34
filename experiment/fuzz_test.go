package experiment

import (
	"io"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var manyRuns = ngram + "[[table]]\nprotocol = 'cross-validation'\nfolds = 100\nrows = [" + strings.Repeat("'*',", 200) + "]\n"

func TestTooManyRuns(t *testing.T) {
	if _, err := layOut(t.Context(), "p", manyRuns, corpora(t)); err == nil || !strings.Contains(err.Error(), "line 4: with this table the plan has over") {
		t.Error(err)
	}
}

// Any text is refused at one of its lines, or is a plan whose cells can be divided, sized and reported.
func FuzzPlan(f *testing.F) {
	for _, name := range []string{"transfer", "code-mixed", "matrix"} {
		f.Add(must(Plan(name)))
	}
	for _, plan := range []string{
		"", manyRuns, transferPlan, transferPlan + "gap = true\nreference = []", transferPlan + "rows = []", "title = 'a",
		"seeds = [1, 2]\n" + ngram + "max_rows = 4\n[[table]]\nprotocol = 'learning-curve'\nsizes = [0, 3, 50]\nrows = ['en > *', 'de']\nquoted = ['a: 1']",
		ngram + "[[table]]\nprotocol = 'all-others'\ntarget_share = 0.2\ntest_share = 0.5\ngap = true",
	} {
		f.Add(plan)
	}
	var files []string
	for i, name := range []string{"en.csv", "de.csv", "hr.csv", "first.csv", "second.csv", "mixed.train.csv", "mixed.test.csv"} {
		files = append(files, name, usual.csv(12, uint64(i)))
	}
	o := Options{Data: folder(f, append(files, "first.unlabelled.txt", "a b\n")...), Output: filepath.Join(f.TempDir(), "out"), Threads: 1}
	lineOf := regexp.MustCompile(`^plan, line (\d+): `)
	f.Fuzz(func(t *testing.T, text string) {
		e, err := layOut(t.Context(), "plan", text, o)
		if err != nil {
			if found := lineOf.FindStringSubmatch(err.Error()); found != nil {
				if line := must(strconv.Atoi(found[1])); line < 1 || line > 1+strings.Count(text, "\n") {
					t.Fatalf("there is no such line: %v", err)
				}
			} else if _, wrong := parsePlan(text); wrong != nil { // Otherwise the plan's corpora are at fault.
				t.Fatalf("no line is named: %v", err)
			}
			return
		}
		for _, s := range e.plan.Systems {
			s.Encoder = "" // which could name any file, or a model to download
			e.identify(t.Context(), s)
		}
		for _, c := range e.cells {
			e.recall(c)
		}
		e.work()
		r := e.report()
		must(0, r.writeMarkdown(io.Discard))
		must(0, r.writeLaTeX(io.Discard))
		must(0, e.writeCSV(io.Discard))
	})
}
