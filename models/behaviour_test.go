package models_test

import (
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/internal/model"
	"github.com/sentiglot/sentiglot/internal/testenv"
	_ "github.com/sentiglot/sentiglot/models/base"
	_ "github.com/sentiglot/sentiglot/models/small"
	_ "github.com/sentiglot/sentiglot/models/tiny"
)

func open(t *testing.T, name string) func(text string) sentiglot.Result {
	if h, _ := model.Peek(name); h.Encoder.Name != "" {
		testenv.HubFile(t, h.Encoder.Name, "config.json")
		t.Setenv("SENTIGLOT_CACHE", t.TempDir())
	}
	m, err := sentiglot.Open(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { m.Close() })
	return func(text string) sentiglot.Result {
		results, err := m.Predict(t.Context(), []string{text})
		if err != nil {
			t.Fatal(err)
		}
		return results[0]
	}
}

// The sentences are model-written and model-labelled, and no model has learned them.
// Of the emoji, the first eight of each class were learned alone, in written/patterns.txt.
func TestBehaviour(t *testing.T) {
	file, err := os.ReadFile("testdata/behaviour.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"small", "base"} {
		t.Run(name, func(t *testing.T) {
			predict, cases, failed := open(t, name), map[string]int{}, map[string][]string{}
			expect := func(behaviour, text string, ok bool) {
				if cases[behaviour]++; !ok {
					failed[behaviour] = append(failed[behaviour], text)
				}
			}
			is := func(behaviour, text, label string) { expect(behaviour, text, predict(text).Label == label) }
			alike := func(behaviour, a, b string, within float64) {
				x, y := predict(a), predict(b)
				expect(behaviour, b, x.Label == y.Label && math.Abs(x.Probability(x.Label)-y.Probability(x.Label)) <= within)
			}
			for _, line := range strings.Split(strings.TrimSpace(string(file)), "\n")[1:] {
				c := strings.Split(line, "\t")
				positive, negated, negative, fact, carrier, named := c[1], c[2], c[3], c[4], c[5], c[6]
				is("plain", positive, "positive")
				is("plain", negative, "negative")
				is("negation", negated, "negative")
				is("fact", fact, "neutral")
				is("glued emoji", carrier+"😍", "positive")
				is("glued emoji", carrier+"😡", "negative")
				for _, text := range []string{positive, negative, fact} {
					alike("shouting", text, strings.ToUpper(text), 0.01)
					is("twice", text+" "+text, predict(text).Label)
				}
				alike("name", fmt.Sprintf(named, "Maria"), fmt.Sprintf(named, "Ahmed"), 0.1)
				alike("link", "@ana "+positive+" https://a.org/x", "@worst_ever "+positive+" www.terrible.com/hate", 0)
			}
			for label, all := range map[string]string{"positive": "😀 😍 👍 ❤️ 🎉 🥳 👏🏽 😊😊 😻 💗 😚 🌹 💯 🤣", "negative": "😡 😢 👎 💔 🤬 🤮 😞 😭😭 😥 😓 😾 👿 😕 😨"} {
				for emoji := range strings.FieldsSeq(all) {
					is("emoji alone", emoji, label)
				}
			}
			for behaviour, n := range cases {
				if t.Logf("%s: %d of %d", behaviour, n-len(failed[behaviour]), n); len(failed[behaviour]) > n*15/100 {
					t.Errorf("%s fails for %q", behaviour, failed[behaviour])
				}
			}

			for text, note := range map[string]string{
				"https://t.co/x": "only links or handles", "@ana @bo": "only links or handles", "ᏣᎳᎩ ᎦᏬᏂᎯᏍᏗ ᎣᏍᏓ!": "mostly unknown characters",
				"so good 🦤": "", strings.Repeat("all is well. ", 200): "long text",
			} {
				if got := predict(text).Note; !strings.HasPrefix(got, note) || note == "" && got != "" {
					t.Errorf("%.20q has the note %q, want %q", text, got, note)
				}
			}
		})
	}
}

func TestTinyNeedsNoNetwork(t *testing.T) {
	t.Setenv("HF_HUB_OFFLINE", "1")
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	predict := open(t, "tiny")
	for text, want := range map[string]string{"what a wonderful day": "positive", "qué servicio tan horrible": "negative", "das ist wirklich toll": "positive"} {
		if r := predict(text); r.Label != want || r.Note != "" {
			t.Errorf("%q gives %v, want %s", text, r, want)
		}
	}
	for _, text := range []string{"Tämä ravintola oli todella ihana", "ეს რესტორანი შესანიშნავია"} {
		if predict(text).Note == "" {
			t.Errorf("%q has no note", text)
		}
	}
}

func TestSizesAndCards(t *testing.T) {
	for name, most := range map[string]int{"tiny": 10e6, "small": 6e6, "base": 12e6} {
		h, _ := model.Peek(name)
		if ready := model.Ready[name]; len(ready.File) > most || ready.Card == "" || !strings.Contains(h.Training[0].Description, "Licence") {
			t.Errorf("%s has %d bytes, or no card, or does not credit its data", name, len(ready.File))
		}
	}
}
