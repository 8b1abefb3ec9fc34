//go:build linux

package main

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/sentiglot/sentiglot/vectors"
)

func init() {
	sections = append(sections,
		section{"align-supervised", alignSupervised}, section{"align-unsupervised", alignUnsupervised},
		section{"align-csls", alignCSLS}, section{"align-quality", alignQuality})
}

// originalVecmap returns the original's script, from the folder that VECMAP names or from a fresh clone.
func originalVecmap() string {
	folder := os.Getenv("VECMAP")
	if folder == "" {
		folder = must(os.MkdirTemp(work, "vecmap"))
		run("git", "clone", "--quiet", "https://github.com/artetxem/vecmap", folder)
	}
	return filepath.Join(folder, "map_embeddings.py")
}

// An alignTask is plain files, which is what the original reads.
type alignTask struct{ name, source, target, train, test string }

func sharedTask(language string) alignTask {
	pair := language + "-en"
	unzip := func(name string) string {
		in := must(os.Open(shared + "data/" + name + ".gz"))
		defer in.Close()
		path := filepath.Join(work, pair+"."+filepath.Base(name))
		must(0, os.WriteFile(path, must(io.ReadAll(must(gzip.NewReader(in)))), 0o600))
		return path
	}
	dictionary := "dictionaries/for-vectors/" + pair
	return alignTask{pair, unzip("vectors/" + pair + "/" + language + ".vec"), unzip("vectors/" + pair + "/en.vec"), unzip(dictionary + ".train.txt"), unzip(dictionary + ".test.txt")}
}

// wideTask invents words of 300 dimensions, each joined from six real vectors. A
// word's translation is itself with noise.
func wideTask(n int) alignTask {
	english := must(vectors.Open(context.Background(), shared+"data/vectors/es-en/en.vec.gz"))
	parts, random := english.Matrix(0), rand.New(rand.NewPCG(1, 2))
	var words, pairs []string
	matrix := make([]float32, 0, 300*n)
	for i := range n {
		words, pairs = append(words, fmt.Sprint("w", i)), append(pairs, fmt.Sprint("w", i, " w", i))
		for range 6 {
			matrix = append(matrix, parts[random.IntN(english.Len())*50:][:50]...)
		}
	}
	save := func(name string) string {
		path := filepath.Join(work, name)
		must(0, must(vectors.New(words, 300, matrix)).Save(context.Background(), path))
		return path
	}
	source := save("wide.source.vec")
	for i := range matrix {
		matrix[i] += parts[random.IntN(len(parts))]
	}
	return alignTask{fmt.Sprint(n, " x 300"), source, save("wide.target.vec"), write("wide.train", pairs[:5000]), write("wide.test", pairs[5000:6500])}
}

func (t alignTask) ours(args ...string) timing {
	return ours(append([]string{"vectors", "align", t.source, t.target, "-o", work}, args...)...)
}

func (t alignTask) theirs(script string, args ...string) timing {
	return python(append(append([]string{script}, args...), t.source, t.target, filepath.Join(work, "source.vec"), filepath.Join(work, "target.vec"))...)
}

// precision scores the latest alignment, in per cent.
func (t alignTask) precision(retrieval string) float64 {
	scored := ours("vectors", "eval", filepath.Join(work, "source.vec"), filepath.Join(work, "target.vec"), "-d", t.test, "--retrieval", retrieval, "--json")
	return 100 * number(string(scored.output), "p_at_1")
}

// race takes the best of some runs of each whole command.
func (t alignTask) race(what string, runs int, our, their []string) {
	script := originalVecmap()
	best := func(command func() timing) (timing, float64) {
		fastest := command()
		for range runs - 1 {
			if next := command(); next.seconds < fastest.seconds {
				fastest = next
			}
		}
		return fastest, t.precision("csls")
	}
	a, ourScore := best(func() timing { return t.ours(our...) })
	b, theirScore := best(func() timing { return t.theirs(script, their...) })
	report(what+", "+t.name, "ms", 1000*a.seconds, 1000*b.seconds, "the original", b.seconds/a.seconds)
	report("    its peak memory", "MB", a.peakMB, b.peakMB, "the original", b.peakMB/a.peakMB)
	report("    its P@1 by CSLS", "%", ourScore, theirScore, "the original", ourScore/theirScore)
}

func alignSupervised() {
	for i, t := range []alignTask{sharedTask("es"), wideTask(20_000)} {
		t.race("vecmap", []int{5, 1}[i], []string{"-d", t.train}, []string{"--supervised", t.train})
	}
}

func alignUnsupervised() {
	sharedTask("es").race("vecmap-unsupervised", 1, nil, []string{"--unsupervised"})
}

// alignCSLS counts two operations for each term of each cosine between the vocabularies.
func alignCSLS() {
	const n = 200_000
	t := wideTask(n)
	scored := ours("vectors", "eval", t.source, t.target, "-d", t.test, "--json")
	fmt.Printf("eval by CSLS, %s: %.1f s, %.0f Gop/s over the whole command, %.0f MB\n", t.name, scored.seconds, 2*300*n*n/1e9/scored.seconds, scored.peakMB)
}

func alignQuality() {
	for _, t := range []alignTask{sharedTask("es"), sharedTask("it")} {
		show := func(label string, args ...string) {
			took := t.ours(args...)
			fmt.Printf("%s %-36s P@1 %.1f by CSLS, %.1f by cosine, %5.1f s\n", t.name, label, t.precision("csls"), t.precision("nn"), took.seconds)
		}
		for _, method := range []string{"vecmap", "muse", "least-squares"} {
			show(method, "--method", method, "-d", t.train)
		}
		show("vecmap-semi-supervised, 25 pairs", "--method", "vecmap-semi-supervised", "-d", firstLines(t.train, 25))
		for _, method := range []string{"vecmap-identical", "muse-identical"} {
			show(method, "--method", method)
		}
		for _, method := range []string{"vecmap-unsupervised", "muse-unsupervised"} {
			for seed := range 5 {
				show(fmt.Sprint(method, ", seed ", seed), "--method", method, "--seed", fmt.Sprint(seed))
			}
		}
	}
}

func firstLines(path string, n int) string {
	return write("first", strings.Split(string(must(os.ReadFile(path))), "\n")[:n])
}
