package main

import (
	"bufio"
	"compress/gzip"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot/internal/hub"
)

// A source gives so many texts to each round, for models to label. Its corpus is the name by which it is left out.
type source struct {
	corpus, files string
	rows          int
}

// pool is what is learned beside the labelled rows. The labels of its
// labelled corpora are not used.
var pool = []source{
	{"unlabelled", "corpora/en.tweets-*", 4000},
	{"unlabelled", "corpora/es.tweets-*", 7000},
	{"unlabelled", "corpora/en-es.tweets-*", 7000},
	{"tatoeba", "parallel/tatoeba.en-es.*", 4000},
	{"semeval2017", "sentiment/semeval2017/en.dev.*", 3500},
	{"mozetic", "sentiment/mozetic*/de.all.*", 5000},
	{"mozetic", "sentiment/mozetic-binary/pt.all.*", 4000},
	{"mozetic", "sentiment/mozetic-binary/[bhprs][gulkv].all.*", 3500},
}

// retold are the corpora whose labelled rows models label too. Their probabilities
// say more of a row than its label does.
var retold = []string{"umsab", "sentimix"}

// texts returns a source's rows, with no labels.
func (s source) texts() (rows []row) {
	if strings.HasPrefix(s.files, "sentiment/") {
		return unlabelled(read(s.files))
	}
	for _, path := range files(s.files) {
		f := must(os.Open(path))
		lines := bufio.NewScanner(must(gzip.NewReader(f)))
		for lines.Scan() {
			for text := range strings.SplitSeq(lines.Text(), "\t") {
				rows = append(rows, row{text: text, weight: 1})
			}
		}
		must(0, lines.Err())
		f.Close()
	}
	return rows
}

func unlabelled(labelled []row) (rows []row) {
	for _, r := range labelled {
		rows = append(rows, row{text: r.text, weight: 1})
	}
	return rows
}

// words returns the words of tiny's languages that base reads as one token. Debian's
// word lists, and the words of texts, say which those are.
func words(texts []row) (rows []row) {
	const weight = 0.5
	wanted := map[string]bool{}
	note := func(text string) {
		for word := range strings.FieldsSeq(strings.ToLower(text)) {
			wanted[word] = true
		}
	}
	for _, r := range texts {
		note(r.text)
	}
	for _, list := range []string{"american-english", "brazilian", "french", "italian", "ngerman", "spanish"} {
		note(string(must(os.ReadFile(filepath.Join("/usr/share/dict", list)))))
	}
	ctx := context.Background()
	vocabulary := must(must(hub.Client{}.Snapshot(ctx, "sentence-transformers/LaBSE", "")).File(ctx, "vocab.txt"))
	arabic, latin := regexp.MustCompile(`^[ء-ي]{3,}$`), regexp.MustCompile(`^[a-zß-ÿœ]{3,}$`)
	for word := range strings.FieldsSeq(string(must(os.ReadFile(vocabulary)))) {
		if word = strings.ToLower(word); arabic.MatchString(word) || wanted[word] && latin.MatchString(word) {
			rows, wanted[word] = append(rows, row{text: word, weight: weight}), false
		}
	}
	return rows
}

// fragments returns runs of a few words from texts. Their labels show which words of
// a text bear its sentiment.
func fragments(texts []row) (rows []row) {
	const length, weight = 4, 0.5
	for _, r := range texts {
		for run := range slices.Chunk(strings.Fields(r.text), length) {
			if len(run) > 1 {
				rows = append(rows, row{text: strings.Join(run, " "), weight: weight})
			}
		}
	}
	return rows
}

// spliced returns new texts, each the start of one and the end of another.
func spliced(texts []row) (rows []row) {
	r := random()
	for range scaled(3 * len(texts) / 2) {
		a, b := strings.Fields(texts[r.IntN(len(texts))].text), strings.Fields(texts[r.IntN(len(texts))].text)
		rows = append(rows, row{text: strings.Join(slices.Concat(a[:(len(a)+1)/2], b[len(b)/2:]), " "), weight: 1})
	}
	return rows
}
