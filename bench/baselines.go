//go:build linux

package main

import (
	"fmt"
	"path/filepath"
	"runtime"
	"syscall"
)

func init() {
	sections = append(sections, section{"svm", svmSpeed}, section{"ngram-train", ngramTraining}, section{"ngram-predict", ngramScoring},
		section{"baselines-quality", baselinesQuality})
}

const baselinesPeer = "bench/baselines.py"

// fastTextModels are its defaults, which are its quickest, and settings with the
// kinds of feature that ngram has.
var fastTextModels = [][2]string{
	{"words", `"dim": 100`},
	{"n-grams", `"dim": 16, "wordNgrams": 2, "minn": 3, "maxn": 4, "bucket": 1000000`},
}

func labelledFile(name string, patterns ...string) string {
	lines := []string{"label\ttext"}
	for _, pattern := range patterns {
		lines = append(lines, rows(pattern)...)
	}
	return write(name+".tsv", lines)
}

func codeMixedTraining() string {
	return labelledFile("en+es", "semeval2017/en.dev", "sentistrength/*", "tass/es.train")
}

// baselineCorpora have 35,000 and 129,000 rows.
func baselineCorpora() []string {
	return []string{codeMixedTraining(), labelledFile("13-languages", "mozetic-binary/*")}
}

func quickest(seconds func() float64) float64 { return min(seconds(), seconds()) }

// trainBaseline times the whole command, and returns the model.
func trainBaseline(recipe, file string, flags ...string) (model string, seconds float64) {
	model = filepath.Join(work, recipe+".model")
	return model, ours(append([]string{"train", file, "--recipe", recipe, "--quotes", "no", "-o", model}, flags...)...).seconds
}

func trainingSeconds(recipe, file string) float64 {
	syscall.Sync() // Saving a model waits for the disk, which must not be busy with other files.
	return quickest(func() float64 { _, seconds := trainBaseline(recipe, file); return seconds })
}

func svmSpeed() {
	for _, file := range baselineCorpora() {
		our := trainingSeconds("svm", file)
		their := quickest(func() float64 { return number(python(baselinesPeer, "svm", file).lastLine, "seconds") })
		report("svm, "+filepath.Base(file), "ms", 1000*our, 1000*their, "scikit-learn", their/our)
	}
}

// trainFastText times its library from a prepared file to a saved model.
func trainFastText(file, settings string) (model string, seconds float64) {
	model = filepath.Join(work, "fasttext.bin")
	settings = fmt.Sprintf(`{%s, "thread": %d}`, settings, runtime.GOMAXPROCS(0))
	return model, number(python(baselinesPeer, "fasttext", file, model, settings).lastLine, "seconds")
}

func ngramTraining() {
	for _, file := range baselineCorpora() {
		our := trainingSeconds("ngram", file)
		for _, peer := range fastTextModels {
			their := quickest(func() float64 { _, seconds := trainFastText(file, peer[1]); return seconds })
			report("ngram, train, "+filepath.Base(file), "ms", 1000*our, 1000*their, "fastText, "+peer[0], their/our)
		}
	}
}

// ngramScoring needs fastText's own command too.
func ngramScoring() {
	all := texts("*/*")
	for i, file := range baselineCorpora() {
		posts := every([]int{1, 4}[i], all)
		input := write("posts.txt", posts)
		speed := func(command ...string) float64 {
			return float64(len(posts)) / quickest(func() float64 { return run("taskset", append([]string{"-c", "0"}, command...)...).seconds })
		}
		ourModel, _ := trainBaseline("ngram", file)
		for _, peer := range fastTextModels {
			model, _ := trainFastText(file, peer[1])
			our := speed(filepath.Join(work, "sentiglot"), "predict", input, "--model", ourModel)
			for _, command := range [][]string{{"fasttext", "predict", model, input}, {"fasttext", "predict-prob", model, input, "3"}} {
				their := speed(command...)
				report(fmt.Sprintf("ngram, %d texts, one core", len(posts)), "texts/s", our, their, "fastText "+command[1]+", "+peer[0], our/their)
			}
		}
	}
}

// baselinesQuality gives fastText the best of six settings on the development
// rows, and ours their defaults.
func baselinesQuality() {
	for _, task := range [][3]string{
		{codeMixedTraining(), "en-es-cs/*.train", "en-es-cs/*.test"},
		{labelledFile("umsab", "umsab/*.train"), "umsab/*.dev", "umsab/*.test"},
		{labelledFile("hotels", "wccrs-hotels/*.train"), "wccrs-hotels/*.dev", "wccrs-hotels/*.test"},
	} {
		dev, test := labelledFile("dev", task[1]), labelledFile("test", task[2])
		peer := []string{baselinesPeer, "fasttext-quality", task[0], dev, test}
		for _, model := range fastTextModels {
			for _, schedule := range []string{`"lr": 0.1, "epoch": 5`, `"lr": 0.5, "epoch": 5`, `"lr": 0.7, "epoch": 10`} {
				peer = append(peer, fmt.Sprintf("{%s, %s}", model[1], schedule))
			}
		}
		fmt.Printf("%-22s fastText macro-F1 %.1f\n", task[2], 100*number(python(peer...).lastLine, "macro_f1"))
		for _, recipe := range []string{"ngram", "svm"} {
			model, _ := trainBaseline(recipe, task[0], "--threads", "1")
			scores := string(ours("eval", test, "--quotes", "no", "--model", model, "--json").output)
			fmt.Printf("%-22s %-8s macro-F1 %.1f, accuracy %.1f\n", task[2], recipe, 100*number(scores, "macro_f1"), 100*number(scores, "accuracy"))
		}
	}
}
