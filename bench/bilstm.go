//go:build linux

package main

import (
	"fmt"
	"path/filepath"
	"slices"
)

func init() {
	sections = append(sections, section{"bilstm", bilstmSpeed}, section{"bilstm-quality", bilstmQuality}, section{"head-quality", headQuality})
}

// paperCorpora are the English and Spanish texts of Yadav and Chakraborty (2021).
var paperCorpora = []string{"semeval2017/en.dev", "sentistrength/en.all", "tass/es.train", "sentistrength/es.all"}

// paperRows returns those corpora as one file.
func paperRows() string {
	lines := []string{"label\ttext"}
	for _, corpus := range paperCorpora {
		lines = append(lines, rows(corpus)...)
	}
	return write("paper.tsv", lines)
}

// tweetVectors trains fastText vectors on the unlabelled English, Spanish and mixed texts.
func tweetVectors(flags ...string) string {
	path := filepath.Join(work, "tweets.bin")
	ours(slices.Concat([]string{"vectors", "train", "-o", path}, flags, must(filepath.Glob(shared+"data/corpora/*.txt.gz")))...)
	return path
}

// bilstmSpeed has both sides split texts at spaces, so that they see the same words.
func bilstmSpeed() {
	var lines []string
	for _, corpus := range paperCorpora {
		lines = append(lines, texts(corpus)...)
	}
	command := []string{
		"train", paperRows(), "--quotes", "no", "--recipe", "bilstm", "--vectors", tweetVectors("--epochs", "1", "--buckets", "200000"),
		"--preparation", "none", "--epochs", "2", "--json", "-o", filepath.Join(work, "out.model"),
	}
	speed, peer := number(string(ours(command...).output), "examples_per_s"), python("bench/bilstm.py", write("paper.txt", lines)).lastLine
	report("BiLSTM, training", "rows/s", speed, number(peer, "same"), "PyTorch", speed/number(peer, "same"))
	report("BiLSTM, training", "rows/s", speed, number(peer, "fused"), "PyTorch, no recurrent dropout", speed/number(peer, "fused"))
}

// codeMixed trains on the paper's corpora, alone and with EN-ES-CS as a second
// stage, and prints the scores on that corpus's test split.
func codeMixed(name string, flags ...string) {
	const corpus = shared + "data/sentiment/en-es-cs/en-es."
	path := filepath.Join(work, "out.model")
	for stage, then := range [][]string{nil, {"--then", corpus + "train.tsv.gz"}} {
		took := ours(slices.Concat([]string{"train", paperRows(), "--quotes", "no", "-o", path}, flags, then)...).seconds
		scores := string(ours("eval", corpus+"test.tsv.gz", "--model", path, "--json").output)
		fmt.Printf("%-44s accuracy %.1f, macro-F1 %.1f, trained in %.0f s\n",
			name+[]string{", zero-shot", ", second stage"}[stage], 100*number(scores, "accuracy"), 100*number(scores, "macro_f1"), took)
	}
}

func bilstmQuality() { codeMixed("BiLSTM", "--recipe", "bilstm", "--vectors", tweetVectors()) }

func headQuality() {
	labse := []string{"--recipe", "head", "--encoder", "sentence-transformers/LaBSE"}
	codeMixed("LaBSE, one layer", labse...)
	codeMixed("LaBSE, hidden layer of 8", append(labse, "--hidden", "8")...)
}
