//go:build linux

package main

import (
	"context"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
	decimal "golang.org/x/text/number"

	"github.com/sentiglot/sentiglot"
)

func init() { sections = append(sections, section{"scripts", scripts}) }

// A kind is texts of one script and length.
type kind struct {
	name  string
	long  bool
	texts []string
}

// published returns a column of a file on GitHub, less texts of under so many bytes.
func published(repository, path string, column, shortest int) (all []string) {
	clone := filepath.Join(work, repository)
	if _, err := os.Stat(clone); err != nil {
		run("git", "clone", "--quiet", "--bare", "--depth=1", "--filter=blob:none", "https://github.com/"+repository, clone)
	}
	content := strings.TrimPrefix(string(run("git", "-C", clone, "show", "HEAD:"+path).output), "\ufeff")
	r := csv.NewReader(strings.NewReader(content))
	if r.LazyQuotes, r.FieldsPerRecord = true, -1; !strings.HasSuffix(path, ".csv") {
		r = csv.NewReader(strings.NewReader(strings.ReplaceAll(content, `"`, "")))
		r.Comma = '\t'
	}
	for _, row := range must(r.ReadAll())[1:] {
		if text := strings.Join(strings.Fields(row[column]), " "); len(text) >= shortest {
			all = append(all, text)
		}
	}
	return all
}

// kinds has posts and then reviews in four scripts. No setting was chosen on any of them.
var kinds = sync.OnceValue(func() []kind {
	const chinese, post, review = "SophonPlus/ChineseNlpCorpus", 30, 600
	bulgarian := texts("mozetic-binary/bg.all")
	var joined []string
	for some := range slices.Chunk(bulgarian, 8) {
		joined = append(joined, strings.Join(some, " "))
	}
	return []kind{
		{"Czech posts", false, texts("czech-facebook/*")},
		{"Bulgarian tweets", false, bulgarian},
		{"Arabic tweets", false, published("mahmoudnabil/ASTD", "data/Tweets.txt", 0, post)},
		{"Chinese comments", false, published(chinese, "datasets/waimai_10k/waimai_10k.csv", 1, post)},
		{"Dutch book reviews", true, published("clips/pattern", "test/corpora/polarity-nl-bol.com.csv", 1, review)},
		{"Bulgarian tweets, eight to a text", true, joined},
		{"Arabic restaurant reviews", true, published("hadyelsahar/large-arabic-sentiment-analysis-resouces", "datasets/RES1.csv", 1, review)},
		{"Chinese hotel reviews", true, published(chinese, "datasets/ChnSentiCorp_htl_all/ChnSentiCorp_htl_all.csv", 1, review)},
	}
})

// some returns n texts, nearly all different, each made of the halves of two.
func (k kind) some(n int) []string {
	random, all := rand.New(rand.NewPCG(1, 1)), make([]string, n)
	for i := range all {
		a, b := []rune(k.texts[random.IntN(len(k.texts))]), []rune(k.texts[random.IntN(len(k.texts))])
		all[i] = string(a[:len(a)/2]) + string(b[len(b)/2:])
	}
	return all
}

// inLists returns requests that carry the texts in a field, 32 to each.
func inLists(path, field string, all []string) (requests []string) {
	for some := range slices.Chunk(all, 32) {
		requests = append(requests, jsonRequest(path, field, some))
	}
	return requests
}

func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

// scripts sets small and tiny, through each interface, beside their peers.
func scripts() {
	fastText, _ := trainFastText(labelledFile("umsab", "umsab/*.train"), fastTextModels[0][1])
	for _, race := range []struct {
		model, peer string
		n           int
		speed       func(file string, k kind, n int) float64
	}{
		{"small", "best int8 peer", 1000, func(file string, k kind, _ int) (best float64) {
			batch := map[bool]string{false: "8", true: "1"}[k.long]
			for _, peer := range chosen(int8Peers) {
				best = max(best, peerSpeed(peer, miniLM, file, append([]string{"--max-tokens", "512", "--batch", batch}, perCore...)))
			}
			return best
		}},
		{"tiny", "fastText", 100_000, func(file string, _ kind, n int) float64 {
			return float64(n) / quickest(func() float64 { return run("fasttext", "predict", fastText, file).seconds })
		}},
	} {
		ctx := context.Background()
		model, s := must(sentiglot.Open(ctx, race.model)), serve("--model", race.model)
		printRow("Texts a second, `"+race.model+"`", "Bytes a text", "Command", "Library", "HTTP", race.peer, "Ratio")
		for _, k := range kinds() {
			n, best := race.n, func(once func() float64) float64 { return once() }
			if k.long {
				n /= 10
			}
			if model.Quick() {
				best = quickest
			}
			all := k.some(n)
			file, requests := write("texts.txt", all), inLists("/v1/sentiment", "texts", all)
			speed := func(once func() float64) float64 { return float64(n) / best(once) }
			must(model.Predict(ctx, all[:n/10])) // so that the word table is not read from a cold disk
			our := speed(func() float64 {
				return ours("predict", file, "--model", race.model, "--format", "csv").seconds
			})
			their := race.speed(file, k, n)
			library := speed(func() float64 { return seconds(func() { must(model.Predict(ctx, all)) }) })
			served := speed(func() float64 { return s.seconds(requests) })
			printRow(k.name, fmt.Sprint(len(strings.Join(all, ""))/n), figure(our, 3), figure(library, 3), figure(served, 3), figure(their, 3), fmt.Sprintf("%.2f", our/their))
		}
		s.stop()
		must(0, model.Close())
	}
}

// figure writes so many significant digits.
func figure(x float64, digits int) string {
	rounded := must(strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64))
	return message.NewPrinter(language.English).Sprint(decimal.Decimal(rounded, decimal.MaxFractionDigits(6)))
}
