//go:build linux

package main

import (
	"path/filepath"

	"github.com/sentiglot/sentiglot/internal/kernel"
)

func init() {
	sections = append(sections, section{"train-small", func() { train("MiniLM", miniLM) }}, section{"train-wide", func() { train("mBERT", mBERT) }})
}

// train times one epoch on 2,100 tweets, at batch 32.
func train(name, encoder string) {
	some := every(7, rows("umsab/*.train")) // Its labels take turns, so a step of three would meet only one.
	file := write("train.tsv", append([]string{"label\ttext"}, some[:len(some) / *thin]...))
	peer := []string{shared + "peers/finetune.py", encoder, file, "--epochs", "1"}
	if kernel.Paths()[0].Fastest == kernel.BF16 {
		peer = append(peer, "--bf16")
	}
	finetune := func() timing {
		return ours("train", file, "--encoder", encoder, "--epochs", "1", "--batch", "32", "--json", "-o", filepath.Join(work, "out.model"))
	}
	const key = "examples_per_s"
	whole, first, frozen, second := python(peer...), finetune(), python(append(peer, "--frozen-embeddings")...), finetune()
	speed := max(number(string(first.output), key), number(string(second.output), key))
	report(name+", finetune", "rows/s", speed, number(whole.lastLine, key), "PyTorch", speed/number(whole.lastLine, key))
	report(name+", finetune", "rows/s", speed, number(frozen.lastLine, key), "PyTorch, word table frozen", speed/number(frozen.lastLine, key))
	peak := max(first.peakMB, second.peakMB)
	report("    its peak memory", "MB", peak, whole.peakMB, "PyTorch", whole.peakMB/peak)
}
