//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
)

func init() {
	sections = append(sections, section{"adapt-english", adaptEnglish}, section{"adapt-small", adaptSmall}, section{"distill", distill})
}

func shuffled(lines []string) []string {
	rand.New(rand.NewPCG(1, 0)).Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	return lines
}

// adaptGain adapts a model to the texts of some rows, and returns its gain in macro-F1 on them.
func adaptGain(model, name string, lines []string) float64 {
	file := labelled("target.tsv", lines)
	report := string(ours("adapt", file, "--dev", file, "--quotes", "no", "--model", model, "-o", filepath.Join(work, "adapted.model"), "--json").output)
	before, after := 100*number(report, "before", "dev", "macro_f1"), 100*number(report, "after", "dev", "macro_f1")
	fmt.Printf("%-40s %.1f to %.1f: %+.1f\n", name, before, after, after-before)
	return after - before
}

// adaptTo prints the gain on up to 1,000 rows of each corpus. None had a part in choosing the method.
func adaptTo(model string, corpora ...string) {
	var gains []float64
	var mean float64
	for _, corpus := range corpora {
		all := shuffled(rows(corpus))
		gains = append(gains, adaptGain(model, corpus, all[:min(len(all), 1000)]))
		mean += gains[len(gains)-1] / float64(len(corpora))
	}
	fmt.Printf("mean gain %+.1f, least %+.1f\n", mean, slices.Min(gains))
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
