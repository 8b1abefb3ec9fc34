//go:build linux

package main

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot/internal/device/cpu"
	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/model"
	"github.com/sentiglot/sentiglot/metrics"
)

func init() {
	for _, name := range []string{"small", "base", "tiny"} {
		sections = append(sections, section{name + "-quality", func() { readyQuality(name) }})
	}
	sections = append(sections, section{"tiny", tinySpeed}, section{"windows", windows})
}

var reviews = flag.String("reviews", "", "for the section windows, a `file` of long reviews: lines of polarity<TAB>text")

// scores is part of what eval prints with --json.
type scores struct {
	Name             string
	MacroF1          float64 `json:"macro_f1"`
	WeightedF1       float64 `json:"weighted_f1"`
	Accuracy         float64
	CalibrationError float64 `json:"calibration_error"`
	Groups           []scores
}

func evaluate(args ...string) (s scores) {
	must(0, json.Unmarshal(ours(append([]string{"eval", "--json"}, args...)...).output, &s))
	return s
}

func unzipped(path string) []string {
	f := must(os.Open(shared + path))
	defer f.Close()
	return strings.Split(strings.TrimSpace(string(must(io.ReadAll(must(gzip.NewReader(f)))))), "\n")
}

// readyQuality scores a ready model on every test split, and beside XLM-T on UMSAB's.
func readyQuality(name string) {
	scored := func(lines []string) string {
		out := filepath.Join(work, "scored.tsv")
		ours("predict", write("tests.tsv", lines), "--quotes", "no", "--text-column", "text", "--model", name, "-o", out)
		return out
	}
	show := func(s scores) {
		fmt.Printf("%-6s %-22s macro-F1 %.1f, weighted F1 %.1f, accuracy %.1f, calibration error %.3f\n", name, s.Name, 100*s.MacroF1, 100*s.WeightedF1, 100*s.Accuracy, s.CalibrationError)
	}
	lines, theirs := []string{"corpus\txlmt\tlabel\ttext"}, unzipped("data/predictions/xlm-t.umsab-test.tsv.gz")
	for language := range strings.FieldsSeq("ar en fr de hi it pt es") {
		for _, row := range rows("umsab/" + language + ".test") {
			lines = append(lines, "umsab/"+language+"\t"+strings.Split(theirs[len(lines)], "\t")[2]+"\t"+row)
		}
	}
	file, mean := scored(lines), 0.0
	umsab := evaluate(file, "--label-column", "label", "--by", "corpus")
	for _, language := range umsab.Groups {
		show(language)
		mean += 100 * language.MacroF1 / 8
	}
	umsab.Name = "umsab, pooled"
	show(umsab)
	_, paired, _ := strings.Cut(string(ours("eval", file, "--label-column", "label", "--predicted-column", "sentiment", "--compare-column", "xlmt").output), "true \\ predicted")
	fmt.Printf("%-6s the mean of UMSAB's languages is %.1f\n%s", name, mean, paired)

	lines = []string{"corpus\tlabel\ttext"}
	for _, path := range must(filepath.Glob(shared + "data/sentiment/*/*.test.tsv.gz")) {
		corpus := strings.TrimSuffix(strings.TrimPrefix(path, shared+"data/sentiment/"), ".test.tsv.gz")
		for _, row := range rows(corpus + ".test") {
			if !strings.HasPrefix(corpus, "umsab") {
				lines = append(lines, corpus+"\t"+row)
			}
		}
	}
	for _, corpus := range evaluate(scored(lines), "--label-column", "label", "--by", "corpus").Groups {
		show(corpus)
	}
}

// tinySpeed sets the whole command beside fastText's, with a model of UMSAB.
func tinySpeed() {
	posts := texts("*/*")
	input, umsab := write("posts.txt", posts), labelledFile("umsab", "umsab/*.train")
	speed := func(cores string, command ...string) float64 {
		return float64(len(posts)) / quickest(func() float64 { return run("taskset", append([]string{"-c", cores}, command...)...).seconds })
	}
	tiny := []string{filepath.Join(work, "sentiglot"), "predict", input, "--model", "tiny"}
	for _, peer := range fastTextModels {
		theirs, _ := trainFastText(umsab, peer[1])
		our, their := speed("0", tiny...), speed("0", "fasttext", "predict", theirs, input)
		report(fmt.Sprintf("tiny, %d texts, one core", len(posts)), "texts/s", our, their, "fastText, "+peer[0], our/their)
	}
	two, one := speed("0,1", tiny...), speed("0", tiny...)
	report("tiny, two cores", "texts/s", two, one, "one core", two/one)
}

// windows compares ways to read long reviews with small.
func windows() {
	if *reviews == "" {
		return
	}
	var gold []int
	var all []string
	for line := range strings.Lines(string(must(os.ReadFile(*reviews)))) {
		label, text, _ := strings.Cut(line, "\t")
		gold, all = append(gold, slices.Index(polarities, label)), append(all, text)
	}
	ctx := context.Background()
	m := must(model.Open(ctx, "small", model.Options{}))
	defer m.Close()
	must(0, m.Load(ctx))
	m.Merge()
	r, net := must(m.Reader(ctx)), m.Classify()
	scorer, whole := must(m.Scorer(cpu.Settings{Path: kernel.Paths()[0], Type: kernel.Int8, Threads: 2}, r, net)), r.Tokenize
	for _, way := range []struct{ window, most int }{{m.Window, 1 << 30}, {512, 510}, {128, 126}} {
		r.Room, r.Tokenize = way.window-2, func(dst []int32, text string) []int32 {
			dst = whole(dst, text)
			return dst[:min(len(dst), way.most)]
		}
		var given []int
		for _, a := range must(r.Run(ctx, scorer, net, all)) {
			given = append(given, slices.Index(a.Values, slices.Max(a.Values)))
		}
		s := metrics.Evaluate(polarities, gold, given, nil)
		fmt.Printf("%d reviews, windows of %d, cut: %v: macro-F1 %.1f, accuracy %.1f\n", len(all), way.window, way.most < way.window, 100*s.MacroF1, 100*s.Accuracy)
	}
}
