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

func init() { sections = append(sections, section{"beam", beamJob}) }

// beamJob scores the same files with predict and on Prism, and compares the rows.
func beamJob() {
	const shards, each = 12, 1500
	run("env", "CGO_ENABLED=0", "go", "build", "-C", "beam", "-o", work, "./cmd/sentiglot-beam")
	ours("model", "pull", "small")
	var files []string
	for posts := range slices.Chunk(texts("umsab/*")[:shards*each], each) {
		files = append(files, write(fmt.Sprintf("shard-%02d.txt", len(files)), posts))
	}
	whole, folder := filepath.Join(work, "whole.tsv"), filepath.Join(work, "results")
	alone := ours(append([]string{"predict", "-o", whole}, files...)...)
	job := run(filepath.Join(work, "sentiglot-beam"), append([]string{"-o", folder}, files...)...)

	body := func(path string) []byte {
		_, rows, _ := bytes.Cut(must(os.ReadFile(path)), []byte("\n"))
		return rows
	}
	var joined []byte
	for _, path := range must(filepath.Glob(filepath.Join(folder, "scored", "*"))) {
		joined = append(joined, body(path)...)
	}
	if !bytes.Equal(joined, body(whole)) || bytes.Count(joined, []byte("\n")) != shards*each {
		log.Panic("the job's rows are not predict's")
	}
	rate := shards * each / job.seconds
	report("small on Prism, with equal rows", "texts/s", rate, shards*each/alone.seconds, "predict", alone.seconds/job.seconds)
	report("    its peak memory", "MB", job.peakMB, alone.peakMB, "predict", alone.peakMB/job.peakMB)
	fmt.Printf("    a billion such posts take %.0f core-hours\n", 1e9/rate*float64(runtime.NumCPU())/3600)
}
