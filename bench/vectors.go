//go:build linux

package main

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
)

func init() {
	for _, method := range []string{"skipgram", "cbow"} {
		sections = append(sections,
			section{"vectors-" + method, func() { trainVectors(method) }},
			section{"vectors-" + method + "-quality", func() { scoreVectors(method) }})
	}
}

// plainCorpus returns all the corpora as one text file, which the peers need.
func plainCorpus() string {
	out := must(os.Create(filepath.Join(work, "corpus.txt")))
	defer out.Close()
	for _, path := range must(filepath.Glob(shared + "data/corpora/*.gz")) {
		f := must(os.Open(path))
		must(io.Copy(out, must(gzip.NewReader(f))))
		f.Close()
	}
	return out.Name()
}

// trainWith trains at fastText's defaults, with "sentiglot" or a peer.
func trainWith(program, method, corpus, out string, epochs int) timing {
	threads := fmt.Sprint(runtime.GOMAXPROCS(0))
	if program == "sentiglot" {
		return ours("vectors", "train", corpus, "-o", out, "--method", method, "--epochs", fmt.Sprint(epochs), "--threads", threads)
	}
	return python("bench/vectors.py", program, method, corpus, out, fmt.Sprint(epochs), threads)
}

// trainVectors times one epoch, from the start of the command to the saved file.
func trainVectors(method string) {
	corpus := plainCorpus()
	for _, format := range []string{".bin", ".vec"} {
		timed := func(program string) timing {
			out := filepath.Join(work, "vectors"+format)
			defer os.Remove(out) // before the next run has to wait for its writing
			return trainWith(program, method, corpus, out, 1)
		}
		our := timed("sentiglot")
		for _, peer := range []string{"fasttext", "gensim"} {
			their := timed(peer)
			report(method+", one epoch to "+format, "s", our.seconds, their.seconds, peer, their.seconds/our.seconds)
			report("    its peak memory", "MB", our.peakMB, their.peakMB, peer, their.peakMB/our.peakMB)
		}
	}
}

// scoreVectors compares word similarity after five epochs, as the mean rank
// correlation over the English and Spanish sets.
func scoreVectors(method string) {
	corpus, out := plainCorpus(), filepath.Join(work, "vectors.bin")
	eval := []string{"vectors", "eval", out, "--json"}
	for _, set := range must(filepath.Glob(shared + "data/wordsim/*.tsv.gz")) {
		eval = append(eval, "--similarity", set)
	}
	for _, program := range []string{"sentiglot", "fasttext"} {
		seconds := trainWith(program, method, corpus, out, 5).seconds
		fmt.Printf("%-44s %9.3f in %5.1f s  %s\n", method+", word similarity after five epochs", number(string(ours(eval...).output), "spearman"), seconds, program)
	}
}
