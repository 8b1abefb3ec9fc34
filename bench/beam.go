//go:build linux

package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

func init() {
	sections = append(sections, section{"beam", beamSmall}, section{"beam-ngram", beamNgram})
}

func beamSmall() {
	ours("model", "pull", "small")
	beamJob("small", "small", texts("umsab/*")[:18_000])
}

// beamNgram takes a model so fast that Beam's own costs show.
func beamNgram() {
	model, tweets := filepath.Join(work, "ngram.model"), texts("umsab/*")
	ours("train", write("train.tsv", rows("umsab/*.train")), "--recipe", "ngram", "-o", model)
	posts := make([]string, 1_800_000)
	for i := range posts {
		posts[i] = fmt.Sprint(tweets[i%len(tweets)], " ", i) // so that no result is reused
	}
	beamJob("ngram", model, posts)
}

// beamJob scores the same files with predict and on Prism, and compares the rows.
func beamJob(name, model string, posts []string) {
	const shards = 12
	run("env", "CGO_ENABLED=0", "go", "build", "-C", "beam", "-o", work, "./cmd/sentiglot-beam")
	var files []string
	for some := range slices.Chunk(posts, len(posts)/shards) {
		files = append(files, write(fmt.Sprintf("shard-%02d.txt", len(files)), some))
	}
	whole, folder := filepath.Join(work, "whole.tsv"), filepath.Join(work, name)
	alone := ours(append([]string{"predict", "-m", model, "-o", whole}, files...)...)
	job := run(filepath.Join(work, "sentiglot-beam"), append([]string{"-m", model, "-o", folder}, files...)...)

	body := func(path string) []byte {
		_, rows, _ := bytes.Cut(must(os.ReadFile(path)), []byte("\n"))
		return rows
	}
	var joined []byte
	for _, path := range must(filepath.Glob(filepath.Join(folder, "scored", "*"))) {
		joined = append(joined, body(path)...)
	}
	if !bytes.Equal(joined, body(whole)) || bytes.Count(joined, []byte("\n")) != len(posts) {
		log.Panic("the job's rows are not predict's")
	}
	rate := float64(len(posts)) / job.seconds
	report(name+" on Prism, with equal rows", "texts/s", rate, float64(len(posts))/alone.seconds, "predict", alone.seconds/job.seconds)
	report("    its peak memory", "MB", job.peakMB, alone.peakMB, "predict", alone.peakMB/job.peakMB)
	fmt.Printf("    a billion such posts take %.1f core-hours\n", 1e9/rate*float64(runtime.NumCPU())/3600)
}
