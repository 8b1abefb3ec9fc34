//go:build linux

package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
)

func init() {
	sections = append(sections,
		section{"pick-head", func() { pickStudy("--recipe", "head") }},
		section{"pick-finetune", func() { pickStudy("--epochs", "3") }})
}

// sampled writes n of a corpus's rows, starting at from in the seed's order.
func sampled(name, corpus string, seed, from, n int) string {
	all := rows(corpus)
	rand.New(rand.NewPCG(uint64(seed), 0)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return write(name, slices.Concat([]string{"label\ttext"}, all[from:from+n]))
}

// umsabOnly returns a model that, unlike small, has seen no corpus but UMSAB.
var umsabOnly = sync.OnceValue(func() string {
	path := filepath.Join(work, "umsab.model")
	ours(append([]string{"train", "--recipe", "lora", "--encoder", miniLM, "-o", path}, must(filepath.Glob(shared+"data/sentiment/umsab/*.train.*"))...)...)
	return path
})

// pickStudy trains that model on 300 picked rows and on 300 random ones from the
// same pool, and compares their macro-F1 on a test split.
func pickStudy(recipe ...string) {
	const pool, dev, test = 2000, 60, 1000
	picked, model := filepath.Join(work, "picked.tsv"), filepath.Join(work, "picked.model")
	plainly := func(args ...string) timing { return ours(append(args, "--quotes", "no", "--threads", "1")...) }
	var sum, squares, pairs float64
	for seed := 1; seed <= 3; seed++ {
		for _, corpus := range [][2]string{
			{"rusentitweet/ru.train", "rusentitweet/ru.test"}, {"wccrs-hotels/pl.train", "wccrs-hotels/pl.test"},
			{"afrisenti/pt.train", "afrisenti/pt.test"}, {"sentimix/en-es.train", "sentimix/en-es.dev"},
		} {
			poolFile, devFile := sampled("pool.tsv", corpus[0], seed, 0, pool), sampled("dev.tsv", corpus[0], seed, pool, dev)
			testFile := sampled("test.tsv", corpus[1], seed, 0, test)
			f1 := func(informative bool) float64 {
				defer os.Remove(picked)
				plainly("pick", poolFile, "-n", "300", "--for", "training", "--seed", strconv.Itoa(seed), fmt.Sprint("--informative=", informative), "--model", umsabOnly(), "-o", picked)
				plainly(append([]string{"train", picked, "--model", umsabOnly(), "--dev", devFile, "--seed", strconv.Itoa(seed), "-o", model}, recipe...)...)
				return 100 * number(string(plainly("eval", testFile, "--model", model, "--json").output), "macro_f1")
			}
			informative, random := f1(true), f1(false)
			fmt.Printf("%-24s seed %d: picked %.1f, random %.1f\n", corpus[0], seed, informative, random)
			sum, squares, pairs = sum+informative-random, squares+(informative-random)*(informative-random), pairs+1
		}
	}
	fmt.Printf("mean gain in macro-F1 %.2f, standard error %.2f\n", sum/pairs, math.Sqrt((squares-sum*sum/pairs)/(pairs-1)/pairs))
}
