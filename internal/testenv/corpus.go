package testenv

import (
	"bufio"
	"compress/gzip"
	"os"
	"strings"
	"testing"
)

// Corpus reads files of ../shared/data/sentiment, named as in "tass/es.train".
func Corpus(t testing.TB, names ...string) (labels, texts []string) {
	t.Helper()
	for _, name := range names {
		f, err := os.Open(Shared(t, "data/sentiment/"+name+".tsv.gz"))
		if err != nil {
			t.Fatal(err)
		}
		defer f.Close()
		unzipped, err := gzip.NewReader(f)
		if err != nil {
			t.Fatal(err)
		}
		lines := bufio.NewScanner(unzipped)
		for lines.Scan(); lines.Scan(); {
			label, text, _ := strings.Cut(lines.Text(), "\t")
			labels, texts = append(labels, label), append(texts, text)
		}
	}
	return labels, texts
}

// Monolingual names the English and Spanish corpora that Yadav and Chakraborty
// (2021) train on.
var Monolingual = []string{"semeval2017/en.dev", "sentistrength/en.all", "sentistrength/es.all", "tass/es.train"}
