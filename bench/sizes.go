//go:build linux

package main

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sentiglot/sentiglot"
)

func init() { sections = append(sections, section{"sizes", sizes}) }

var onlyJob = flag.String("job", "", "in the section sizes, time only the jobs whose names have this `text`")

// A load is so many posts in four scripts, with made-up labels, authors and dates.
type load struct {
	file, scored string
	texts        []string
	examples     []sentiglot.Example
}

func newLoad(n int) load {
	l := load{file: filepath.Join(work, "load.csv"), scored: filepath.Join(work, "scored.csv")}
	var posts [][]string
	for _, k := range kinds()[:4] {
		posts = append(posts, k.some(n/4+1))
	}
	f, random := must(os.Create(l.file)), rand.New(rand.NewPCG(2, 2))
	defer f.Close()
	w := csv.NewWriter(f)
	must(0, w.Write([]string{"id", "date", "annotator", "text", "label"}))
	for i := range n {
		text, label := posts[i%4][i/4], polarities[i%4%3] // The script tells the label, but for a third of the rows.
		if random.IntN(3) == 0 {
			label = polarities[random.IntN(3)]
		}
		l.texts, l.examples = append(l.texts, text), append(l.examples, sentiglot.Example{Text: text, Label: label})
		date := time.Unix(1_700_000_000+random.Int64N(365*86400), 0).UTC().Format(time.RFC3339)
		must(0, w.Write([]string{fmt.Sprint(i / 2), date, fmt.Sprint("a", random.IntN(20)), text, label}))
	}
	w.Flush()
	ours("predict", l.file, "--model", "tiny", "-o", l.scored)
	return l
}

// A job is a command, in which IN, SCORED and OUT stand for files, and its twins in the other interfaces.
type job struct {
	name, command string
	least, most   int
	library, http func(load) float64
}

const million = 1_000_000

// scoringJobs are those of one model. Its server and its open copy are not timed as they start.
func scoringJobs(name, path string, most, mostExplained int) (jobs []job) {
	ctx := context.Background()
	called := func(call func(*sentiglot.Model, []string)) func(load) float64 {
		return func(l load) float64 {
			m := must(sentiglot.Open(ctx, path))
			defer m.Close()
			call(m, []string{"warm"})
			return seconds(func() { call(m, l.texts) })
		}
	}
	served := func(requests func([]string) []string) func(load) float64 {
		return func(l load) float64 {
			s := serve("--model", path)
			defer s.stop()
			s.mustSend(requests([]string{"warm"})[0])
			return s.seconds(requests(l.texts))
		}
	}
	jobs = append(jobs, job{"`predict`, " + name, "predict IN -o OUT.csv --model " + path, 1, most,
		called(func(m *sentiglot.Model, texts []string) { must(m.Predict(ctx, texts)) }),
		served(func(texts []string) []string { return inLists("/v1/sentiment", "texts", texts) })})
	if mostExplained > 0 {
		jobs = append(jobs, job{"`explain`, " + name, "explain IN -o OUT.csv --model " + path, 1, mostExplained,
			called(func(m *sentiglot.Model, texts []string) { must(m.Explain(ctx, texts)) }),
			served(func(texts []string) (requests []string) {
				for some := range slices.Chunk(texts, 8) {
					requests = append(requests, request("/v1/sentiment", string(must(json.Marshal(map[string]any{"texts": some, "explain": true})))))
				}
				return requests
			})})
	}
	if path != "tiny" && path != "base" {
		jobs = append(jobs, job{"`embed`, " + name, "embed IN -o OUT.npy --model " + path, 1, most,
			called(func(m *sentiglot.Model, texts []string) { must(m.Embed(ctx, texts)) }),
			served(func(texts []string) []string { return inLists("/embed", "inputs", texts) })})
	}
	return jobs
}

func allJobs() []job {
	ctx, out := context.Background(), filepath.Join(work, "out", "model")
	narrow, words := fromScript("bench/narrow.py", miniLM, "narrow"), filepath.Join(work, "words.vec")
	ours("model", "pull", narrow)
	ours("model", "pull", "small")
	ours("model", "pull", "base")
	ours("vectors", "train", write("words.txt", newLoad(20_000).texts), "--epochs", "1", "-o", words)
	jobs := slices.Concat(scoringJobs("`tiny`", "tiny", million, 100_000), scoringJobs("narrow", narrow, 100_000, 1000),
		scoringJobs("`small`", "small", 1000, 1), scoringJobs("`base`", "base", 1000, 0))

	training := func(name, flags string, most int, t sentiglot.Training, opts ...sentiglot.Option) {
		jobs = append(jobs, job{name: "`train`, `" + t.Recipe + "`" + name, command: "train IN -o OUT --recipe " + t.Recipe + flags, least: 1000, most: most,
			library: func(l load) float64 {
				t.Examples = l.examples
				return seconds(func() { must(sentiglot.Train(ctx, out, t, opts...)) })
			}})
	}
	training("", "", million, sentiglot.Training{Recipe: "ngram"})
	training("", "", million, sentiglot.Training{Recipe: "svm"})
	training("", " --epochs 1 --vectors "+words, 100_000, sentiglot.Training{Recipe: "bilstm", Epochs: 1}, sentiglot.WithVectors(words))
	training(", narrow", " --encoder "+narrow, 100_000, sentiglot.Training{Recipe: "head", From: narrow})
	for _, recipe := range []string{"lora", "finetune"} {
		training(", narrow", " --epochs 1 --lr 0.003 --encoder "+narrow, 100_000, sentiglot.Training{Recipe: recipe, From: narrow, Epochs: 1, Rate: 0.003})
	}
	return append(jobs, []job{
		{name: "`adapt`, `tiny`", command: "adapt IN -o OUT --model tiny", least: 1000, most: million, library: func(l load) float64 {
			return seconds(func() { must(sentiglot.Adapt(ctx, out, sentiglot.Adaptation{Texts: l.texts, From: "tiny"})) })
		}},
		{name: "`distill`, `tiny`", command: "distill IN -o OUT --model tiny", least: 1000, most: million, library: func(l load) float64 {
			return seconds(func() { must(sentiglot.Distill(ctx, out, sentiglot.Distillation{Texts: l.texts, Teacher: "tiny"})) })
		}},
		{name: "`tokenize`, `small`", command: "tokenize IN", least: 1, most: million},
		{name: "`eval`", command: "eval SCORED", least: 1, most: million},
		{name: "`agreement`", command: "agreement IN", least: 1000, most: million},
		{name: "`shares` by week", command: "shares SCORED --time date -o OUT.html", least: 1, most: million},
		{name: "`pick` for validation", command: "pick SCORED -n 300 --for validation -o OUT.xlsx", least: 1000, most: million},
		{name: "`pick --informative`, narrow", command: "pick IN -n 300 --for training --informative -o OUT.xlsx --model " + narrow, least: 1000, most: 100_000},
		{name: "`vectors train`, one epoch", command: "vectors train IN --epochs 1 -o OUT.vec", least: 1000, most: million},
		{name: "reading the rows alone", least: 1, most: million, library: func(l load) float64 { return readingTime(l.scored) }},
	}...)
}

// sizes times each job on ever more rows. The narrow encoder costs next to nothing, and
// so shows all that surrounds a transformer's arithmetic.
func sizes() {
	must(0, os.Setenv("SENTIGLOT_CACHE", filepath.Join(work, "cache"))) // since it is cleared before each job
	jobs := slices.DeleteFunc(allJobs(), func(j job) bool { return !strings.Contains(j.name, *onlyJob) })
	cells, out := make([][]string, len(jobs)), filepath.Join(work, "out")
	for _, n := range []int{1, 1000, 100_000, million} {
		l := newLoad(n)
		files := strings.NewReplacer("IN", l.file, "SCORED", l.scored, "OUT", filepath.Join(out, "file"))
		for i, j := range jobs {
			var times []string
			var peak string
			afresh := func(once func(load) float64) {
				must(0, errors.Join(os.RemoveAll(out), os.Mkdir(out, 0o700)))
				ours("cache", "clear")
				times = append(times, figure(once(l), 2))
			}
			if n >= j.least && n <= j.most {
				if j.command != "" {
					afresh(func(load) float64 {
						t := ours(strings.Fields(files.Replace(j.command))...)
						peak = fmt.Sprintf(" (%.0f)", t.peakMB)
						return t.seconds
					})
				}
				for _, twin := range []func(load) float64{j.library, j.http} {
					if twin != nil && (n < million || j.command == "") {
						afresh(twin)
					}
				}
			}
			cells[i] = append(cells[i], strings.Join(times, " / ")+peak)
			log.Println(n, j.name, times)
		}
	}
	printRow("Seconds: command / library / HTTP (MB)", "1 row", "1,000", "100,000", "1,000,000")
	for i, j := range jobs {
		printRow(append([]string{j.name}, cells[i]...)...)
	}
}
