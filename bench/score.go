//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/internal/kernel"
	_ "github.com/sentiglot/sentiglot/models/base"
	_ "github.com/sentiglot/sentiglot/models/small"
	_ "github.com/sentiglot/sentiglot/models/tiny"
)

func init() {
	sections = append(sections, []section{{"small", small}, {"base", base}, {"wide", wide}, {"long", long}, {"lone", lone}, {"start", start}, {"memory", memory}}...)
}

// A side is one way in which we do a job, and returns its texts per second.
type side struct {
	name string
	run  func() float64
}

// command is a side that times a whole command, start included.
func command(name, file string, n int, verb, model, output string) side {
	ours("model", "pull", model)
	return side{name, func() float64 {
		return float64(n) / ours(verb, file, "--model", model, "-o", filepath.Join(work, output)).seconds
	}}
}

func chosen(peers []string) []string {
	named := slices.DeleteFunc(slices.Clone(peers), func(peer string) bool { return !strings.Contains(peer, *onlyPeer) })
	if len(named) == 0 {
		must(0, fmt.Errorf("-peer %s names none of %q", *onlyPeer, peers))
	}
	return named
}

func peerSpeed(peer, model, file string, flags []string) float64 {
	return number(python(slices.Concat([]string{shared + "peers/infer.py"}, strings.Fields(peer), []string{model, file}, flags)...).lastLine, "texts_per_s")
}

// race runs each peer and, after each, every side of ours, so that both meet the
// same changes in the machine's speed. It compares the best with the best.
func race(model, file string, peers, flags []string, sides ...side) {
	var best float64
	var leader string
	var all []string
	speeds := make([]float64, len(sides))
	for _, peer := range chosen(peers) {
		speed := peerSpeed(peer, model, file, flags)
		if all = append(all, fmt.Sprint(peer, " ", speed)); speed > best {
			best, leader = speed, peer
		}
		for i, s := range sides {
			speeds[i] = max(speeds[i], s.run())
		}
	}
	for i, s := range sides {
		report(s.name, "texts/s", speeds[i], best, leader, speeds[i]/best)
	}
	fmt.Println("   ", strings.Join(all, "; "))
}

var (
	int8Peers = []string{"openvino int8", "ctranslate2 int8", "onnxruntime int8"}
	// Every peer is faster with a worker for each core than with one on all.
	perCore = []string{"--workers", fmt.Sprint(runtime.NumCPU())}
	inBulk  = append([]string{"--batch", "8", "32"}, perCore...)
)

func small() {
	tweets := every(*thin, texts("umsab/*.test"))
	file := write("tweets.txt", tweets)
	race(miniLM, file, int8Peers, inBulk,
		command("small, predict", file, len(tweets), "predict", "small", "out.csv"),
		command("MiniLM, embed", file, len(tweets), "embed", miniLM, "out.npy"))
}

func base() {
	tweets := every(*thin, texts("umsab/*.test"))
	file := write("tweets.txt", tweets)
	race("sentence-transformers/LaBSE", file, int8Peers, inBulk, command("base, predict", file, len(tweets), "predict", "base", "out.csv"))
}

// fromScript returns the folder of a checkpoint that a script makes, once, of an encoder.
func fromScript(script, encoder, name string) string {
	folder := filepath.Join(must(os.UserCacheDir()), "sentiglot-peers", name)
	if _, err := os.Stat(filepath.Join(folder, "tokenizer.json")); err != nil {
		python(script, encoder, folder)
	}
	return folder
}

// withHead is XLM-R under a seeded head, which times as a trained one does.
func withHead() string { return fromScript("bench/with_head.py", xlmR, "xlm-r-with-head") }

func wide() {
	tweets := every(*thin, texts("umsab/*.test"))
	file := write("tweets.txt", tweets)
	race(xlmR, file, int8Peers, inBulk,
		command("XLM-R base, predict", file, len(tweets), "predict", withHead(), "out.csv"),
		command("XLM-R base, embed", file, len(tweets), "embed", xlmR, "out.npy"))
}

// long takes the longest comments. The peers cut a text at 512 tokens; we score all of it.
func long() {
	comments := texts("kks/*")
	slices.SortStableFunc(comments, func(a, b string) int { return len(b) - len(a) })
	comments = every(*thin, comments[:300])
	file, flags := write("long.txt", comments), append([]string{"--max-tokens", "512", "--batch", "1", "4"}, perCore...)
	race(miniLM, file, int8Peers, flags, command("small, predict, long comments", file, len(comments), "predict", "small", "out.csv"))
	race(xlmR, file, int8Peers, flags, command("XLM-R base, predict, long comments", file, len(comments), "predict", withHead(), "out.csv"))
}

func lone() {
	ctx, tweets := context.Background(), every(4**thin, texts("umsab/*.test"))
	model := must(sentiglot.Open(ctx, "small"))
	defer model.Close()
	peers := int8Peers
	if kernel.Paths()[0].Fastest == kernel.BF16 {
		peers = append([]string{"openvino bf16"}, peers...)
	}
	race(miniLM, write("some.txt", tweets), peers, []string{"--batch", "1", "--workers", "1"},
		side{"small, library, one text at a time", func() float64 {
			return float64(len(tweets)) / seconds(func() {
				for i := range tweets {
					must(model.Predict(ctx, tweets[i:i+1]))
				}
			})
		}})
}

func start() {
	const text = "qué día tan awesome"
	quickest := func(once func() timing) timing {
		return slices.MinFunc([]timing{once(), once(), once()}, func(a, b timing) int { return int(1e6 * (a.seconds - b.seconds)) })
	}
	ours("model", "pull", "small")
	their := quickest(func() timing { return python("bench/first_answer.py", miniLM, text) })
	compare := func(what string, our timing) {
		report(what, "ms", 1000*our.seconds, 1000*their.seconds, "transformers", their.seconds/our.seconds)
		report("    its peak memory", "MB", our.peakMB, their.peakMB, "transformers", their.peakMB/our.peakMB)
	}
	compare("small, first answer", quickest(func() timing { return ours("predict", "--text", text) }))
	compare("small, first answer ever, with the packing", quickest(func() timing {
		return run("env", "SENTIGLOT_CACHE="+must(os.MkdirTemp(work, "")), filepath.Join(work, "sentiglot"), "predict", "--text", text)
	}))
}

func memory() {
	posts := every(2, texts("*/*"))[:200_000]
	for _, n := range []int{10, 1} {
		some := every(n, posts)
		t := ours("predict", write("posts.txt", some), "-o", filepath.Join(work, "out.csv"))
		fmt.Printf("small, predict on %d rows: peak memory %.0f MB, %.0f texts/s\n", len(some), t.peakMB, float64(len(some))/t.seconds)
	}
}
