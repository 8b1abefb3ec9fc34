//go:build linux

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/internal/adapt"
	"github.com/sentiglot/sentiglot/metrics"
)

func init() {
	sections = append(sections, section{"adapt-english", adaptEnglish}, section{"adapt-small", adaptSmall}, section{"distill", distill})
}

func shuffled(lines []string) []string {
	rand.New(rand.NewPCG(1, 0)).Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	return lines
}

// adaptGain returns what adapt's shift gains in macro-F1 on some rows, and what the class
// shares of a hundred of them gain on the rest.
func adaptGain(model, name string, lines []string) (gain, withLabels float64) {
	m := must(sentiglot.Open(context.Background(), model))
	defer m.Close()
	var gold []int
	var all []string
	for _, line := range shuffled(lines) {
		label, text, _ := strings.Cut(line, "\t")
		gold, all = append(gold, slices.Index(polarities, label)), append(all, text)
	}
	var logits [][]float32
	for _, r := range must(m.Predict(context.Background(), all)) {
		logits = append(logits, r.Logits())
	}
	f1 := func(shift []float32, from int) float64 {
		return 100 * float64(metrics.Evaluate(polarities, gold[from:], adapt.Choices(logits[from:], shift), nil).MacroF1)
	}
	none := make([]float32, len(polarities))
	gain, withLabels = f1(adapt.Shift(logits, 1), 0)-f1(none, 0), f1(adapt.Match(logits, gold[:100]), 100)-f1(none, 100)
	fmt.Printf("%-28s %.1f: %+.1f, or with 100 labels %+.1f\n", name, f1(none, 0), gain, withLabels)
	return gain, withLabels
}

// adaptTo prints the gain on up to 1,000 rows of each corpus.
func adaptTo(model string, corpora ...string) {
	var mean, meanWithLabels float64
	for _, corpus := range corpora {
		all := shuffled(rows(corpus))
		gain, withLabels := adaptGain(model, corpus, all[:min(len(all), 1000)])
		mean, meanWithLabels = mean+gain/float64(len(corpora)), meanWithLabels+withLabels/float64(len(corpora))
	}
	fmt.Printf("mean gain %+.1f, or with 100 labels %+.1f\n", mean, meanWithLabels)
}

func adaptEnglish() {
	model := filepath.Join(work, "english.model")
	english := slices.Concat(rows("umsab/en.train"), shuffled(rows("semeval2017/en.dev"))[:4000])
	ours("train", labelled("english.tsv", english), "--quotes", "no", "--recipe", "lora", "--epochs", "1", "--batch", "16", "--encoder", miniLM, "-o", model)
	adaptTo(model, "umsab/es.test", "umsab/pt.test", "umsab/hi.test", "en-es-cs/en-es.train", "dravidian/en-ta.all", "rusentitweet/ru.test",
		"mozetic/bs.all", "wccrs-hotels/pl.test", "kinit-reviews/sk.test", "senticomments/sr.all", "afrisenti/ha.test")
}

func adaptSmall() {
	adaptTo("small", "en-es-cs/en-es.train", "kinit-reviews/sk.test", "senticomments/sr.all", "swe-emoji/sv.all")
	all := shuffled(rows("en-es-cs/en-es.*"))
	for _, most := range polarities {
		var unequal []string
		for _, class := range polarities {
			own := slices.DeleteFunc(slices.Clone(all), func(row string) bool { return !strings.HasPrefix(row, class) })
			unequal = append(unequal, own[:map[bool]int{true: 720, false: 90}[class == most]]...)
		}
		adaptGain("small", "en-es-cs, 80% "+most, unequal)
	}
}

// distill has small teach on 100,000 English tweets, half of TweetEval's test among them,
// and scores both on the other half.
func distill() {
	student, held := filepath.Join(work, "student.model"), shuffled(rows("tweeteval/en.test"))
	var pool []string
	for _, row := range held[len(held)/2:] {
		pool = append(pool, strings.SplitN(row, "\t", 2)[1])
	}
	pool = slices.Concat(pool, texts("semeval2017/*"), texts("mozetic/en.all"), unzipped("data/corpora/en.tweets-2009.txt.gz"))[:100_000]
	fmt.Printf("%s", ours("distill", write("pool.txt", pool), "-o", student).output)
	test := labelled("held.tsv", held[:len(held)/2])
	for _, model := range []string{"small", student} {
		fmt.Printf("%s: macro-F1 %.1f\n", filepath.Base(model), 100*evaluate(test, "--quotes", "no", "--model", model).MacroF1)
	}
}

func labelled(name string, lines []string) string {
	return write(name, append([]string{"label\ttext"}, lines...))
}
