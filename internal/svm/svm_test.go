package svm

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/sentiglot/sentiglot/internal/testenv"
)

func TestTokens(t *testing.T) {
	for text, want := range map[string]string{
		"Čaša й 2nd a 42 I'm":               "casa|2nd| >2| >4| >8| >16| <=32",
		"@ana #best http://t.co/a1, $AAPL":  " user| hashtag| link|$aapl| stock| >2| >4| >8| >16| <=32",
		"SOOOO good.... no... 10:30 expert": "soo|good| ....|no|expert| exaggerated| capitals| >2| >4| >8| >16| >32| <=64",
		"what?! no!! why???":                "what| ?| !|no| !!|why| ??| last?| >2| >4| >8| >16| <=32",
		"xD :-)) D: :Do </3":                " happy| happy| sad|do| sad| last sad| >2| >4| >8| >16| <=32",
		"😂😂":                                " >2| <=4",
	} {
		var tokens []string
		s := scanner{emit: func(token []byte) { tokens = append(tokens, string(token)) }}
		if s.scan(text); !strings.HasPrefix(strings.Join(tokens, "|"), want) || tokens[len(tokens)-1] != " <=512" {
			t.Errorf("%q gives %q, want %q and then the other lengths", text, strings.Join(tokens, "|"), want)
		}
	}
}

func TestTermsAndDeltas(t *testing.T) {
	var rows []Row
	for class, counts := range [][3]int{{10, 8, 5}, {10, 1, 0}, {10, 1, 0}} {
		for word, n := range counts {
			rows = append(rows, slices.Repeat([]Row{{Text: []string{"even", "mostly mostly", "loving loves"}[word], Class: class}}, n)...)
		}
	}
	rows = append(rows, Row{Text: "rare rare rare rare"})
	m := &Model{classes: 3, stemmer: "en"}
	if _, err := m.features(t.Context(), rows, 2); err != nil {
		t.Fatal(err)
	}
	love := m.words["love"]
	got := []float32{m.delta[m.words["even"]], m.delta[m.words["most"]], m.delta[love], m.delta[m.pairs[[2]uint32{love, love}]]}
	if _, kept := m.words["rare"]; kept || !slices.Equal(got, []float32{0, 3, float32(math.Log2(10)), float32(math.Log2(10))}) {
		t.Errorf("the deltas are %v, and the words %v", got, m.words)
	}
}

func TestBinsDecideOnlyNearThePlanes(t *testing.T) {
	for _, c := range []struct {
		p, q, rows float32
		want       int
	}{{0.5, 0.5, 5, 0}, {0.5, 0.5, 4, 2}, {0.5, 2, 5, 2}, {0.5, -0.5, 0, 1}, {-0.5, 0.5, 0, 1}, {-9, -9, 0, 0}} {
		m := &Model{classes: 3, planes: []float32{c.p, c.q}, counts: make([]float32, 3*bins)}
		_, _, _, bin := m.place(nil)
		m.bin(bin)[0] = c.rows
		logits := make([]float32, 3)
		if m.Scorer()(logits, "text"); slices.Index(logits, slices.Max(logits)) != c.want {
			t.Errorf("%+v gives %v", c, logits)
		}
	}
}

func corpus(t *testing.T, names ...string) (rows []Row) {
	labels, texts := testenv.Corpus(t, names...)
	for i, text := range texts {
		rows = append(rows, Row{text, slices.Index([]string{"negative", "neutral", "positive"}, labels[i]), 1})
	}
	return rows
}

func TestAgainstLinearSVC(t *testing.T) {
	rows, dev := corpus(t, testenv.Monolingual...), corpus(t, "en-es-cs/en-es.train")
	ours, err := Learn(t.Context(), rows, 3, "", 0, 1)
	if err != nil {
		t.Fatal(err)
	}
	theirs := &Model{classes: 3}
	vectors, _ := theirs.features(t.Context(), rows, 2)
	given := struct {
		Terms, Ends, Classes []int
		Values               []float32
		Width                int
	}{Ends: []int{0}, Width: len(theirs.delta)}
	for i, x := range vectors {
		for _, f := range x {
			given.Terms, given.Values = append(given.Terms, int(f.term)), append(given.Values, f.value)
		}
		given.Ends, given.Classes = append(given.Ends, len(given.Terms)), append(given.Classes, rows[i].Class)
	}
	input, _ := json.Marshal(given)
	if err := json.Unmarshal(testenv.Python(t, input, "testdata/peer.py"), &theirs.planes); err != nil {
		t.Fatal(err)
	}
	theirs.fillBins(rows, vectors)

	var accuracy, objective [2]float64
	for k, m := range []*Model{ours, theirs} {
		score, logits := m.Scorer(), make([]float32, 3)
		for _, row := range dev {
			if score(logits, row.Text); logits[row.Class] == slices.Max(logits) {
				accuracy[k] += 100 / float64(len(dev))
			}
		}
		for _, w := range m.planes {
			objective[k] += float64(w * w / 2)
		}
		for i, x := range vectors {
			p, q, _, _ := m.place(x)
			objective[k] += float64(max(0, 1-p*[]float32{-1, -1, 1}[rows[i].Class]) + max(0, 1-q*[]float32{-1, 1, 1}[rows[i].Class]))
		}
	}
	if t.Logf("accuracies %.2f, objectives %.0f", accuracy, objective); math.Abs(accuracy[0]-accuracy[1]) > 1 || objective[0] > 1.01*objective[1] {
		t.Error("ours is too far from LinearSVC's")
	}
}
