package experiment

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const onVectors = "[[system]]\nrecipe = 'bilstm'\nvectors = 'v'\n[[table]]\nprotocol = 'zero-shot'\nrows = ['en > de']\n"

func put(path, text string) {
	must(0, os.MkdirAll(filepath.Dir(path), 0o750))
	must(0, os.WriteFile(path, []byte(text), 0o600))
}

func TestVectorsLearnNoTestText(t *testing.T) {
	lastOfGerman, _, _ := strings.Cut(strings.Split(kin.csv(150, 2), "\n")[150], ",")
	o := corpora(t,
		"more.unlabelled.txt", "a line of its own\n@someone "+strings.ToUpper(lastOfGerman)+"\n",
		"more.test.unlabelled.txt", "a line of a test file\n")
	e := open(t, onVectors+"[vectors.v]\ntext = ['more.*']\ncorpora = ['de']\n", o)
	var got []string
	for text, err := range e.spaceTexts(t.Context(), e.plan.Vectors["v"]) {
		got = append(got, must(text, err))
	}
	if want := append(texts(e.data.corpora["de"].rest[:105]), "a line of its own"); !slices.Equal(got, want) {
		t.Errorf("%d texts, which end in %q", len(got), got[max(0, len(got)-3):])
	}
}

func TestVectorsNeedKnownCorpora(t *testing.T) {
	plan := filepath.Join(folder(t, "plan.toml", onVectors+"[vectors.v]\ncorpora = ['en', 'ed']\n"), "plan.toml")
	if _, err := Open(t.Context(), plan, corpora(t)); err == nil || !strings.Contains(err.Error(), `line 8: corpora: "ed"`) {
		t.Error(err)
	}
}

func TestVectorsAreKnownByAllTheyComeFrom(t *testing.T) {
	o := corpora(t, "x.bpe.vs10.d2.w2v.bin", "vectors", "x.bpe.vs10.model", "pieces")
	key := func(source string) string { return open(t, onVectors+"[vectors.v]\n"+source, o).plan.Vectors["v"].key }
	published, trained := key("file = ['*.w2v.bin']"), key("text = ['hr.csv']")
	put(filepath.Join(o.Data, "x.bpe.vs10.model"), "other pieces")
	if key("file = ['*.w2v.bin']") == published {
		t.Error("another SentencePiece model gave the same key")
	}
	if o.TextColumn = "text"; key("text = ['hr.csv']") == trained {
		t.Error("another text column gave the same key")
	}
}

const unsupervised = onVectors + `
[vectors.en]
corpora = ["en"]
[vectors.de]
corpora = ["de"]
[vectors.v]
align = "muse-unsupervised"
source = "de"
target = "en"
` + ngram

func TestOnlyVectorsStillToMakeAreCharged(t *testing.T) {
	e := open(t, unsupervised, corpora(t))
	for _, step := range []struct {
		cost float64
		make string
	}{{costPerGame + 2*costPerSpace, "en"}, {costPerGame + costPerSpace, "v"}, {0, "de"}} {
		if _, cost := e.work(); cost < step.cost || cost > step.cost+costPerSpace/2 {
			t.Errorf("before %s is made the cost is %g, want about %g", step.make, cost, step.cost)
		}
		put(e.spacePath(e.plan.Vectors[step.make]), "")
	}
}

func TestAFailedAlignmentStaysInTheReport(t *testing.T) {
	o := corpora(t)
	e := open(t, unsupervised, o)
	put(e.spacePath(e.plan.Vectors["v"])+".failed", "it found nothing")
	for system, want := range map[string]error{"ngram": nil, "bilstm": ErrFailed} {
		o.Systems = []string{system}
		err := open(t, unsupervised, o).Run(t.Context())
		if row := results(o)["bilstm zero-shot en de"]; !errors.Is(err, want) || row["status"] != failed || row["note"] != "it found nothing" {
			t.Error(system, err, row)
		}
	}
}
