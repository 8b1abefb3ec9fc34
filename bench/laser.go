//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/internal/kernel"
)

func init() { sections = append(sections, section{"laser", laser}) }

// laserOps is the multiplications and additions for one token: two for each weight of the LSTMs.
const laserOps = 2 * 2 * 4 * 512 * (320 + 4*1024 + 5*512)

// seededLASER returns a checkpoint of LASER2's shape, which times as the published one does.
func seededLASER() string {
	folder := filepath.Join(must(os.UserCacheDir()), "sentiglot-peers", "laser")
	checkpoint := filepath.Join(folder, "2-zip", "laser2.pt")
	if _, err := os.Stat(filepath.Join(folder, "2-zip", "laser2.spm")); err != nil {
		must(0, os.RemoveAll(folder))
		must(0, os.MkdirAll(folder, 0o700))
		job := must(json.Marshal(map[string]any{"texts": texts("umsab/*.train"), "pieces": 16000}))
		python("internal/encoder/laser/testdata/checkpoints.py", write("job.json", []string{string(job)}), folder)
	}
	return checkpoint
}

func laser() {
	ctx, checkpoint, tweets := context.Background(), seededLASER(), every(7, texts("umsab/*.test"))
	file, vectors := write("tweets.txt", tweets), filepath.Join(work, "vectors")
	ids := ours("tokenize", file, "--model", checkpoint).output
	perText := float64(bytes.Count(ids, []byte(",")))/float64(len(tweets)) + 1
	fmt.Printf("LASER2: %d tweets of %.1f tokens\n", len(tweets), perText)
	var exact []float32
	for _, precision := range []sentiglot.Precision{sentiglot.F32, sentiglot.Int8} {
		model := must(sentiglot.Open(ctx, checkpoint, sentiglot.WithPrecision(precision)))
		var our []float32
		library := func() float64 {
			return float64(len(tweets)) / seconds(func() { our = slices.Concat(must(model.Embed(ctx, tweets))...) })
		}
		speed := library()
		line := python("bench/laser_peer.py", checkpoint, write("ids", []string{string(bytes.TrimSpace(ids))}), fmt.Sprint(precision), vectors).lastLine
		speed, peer := max(speed, library()), number(line, "texts_per_s")
		whole := float64(len(tweets)) / ours("embed", file, "--model", checkpoint, "--precision", fmt.Sprint(precision), "-o", filepath.Join(work, "out.npy")).seconds
		report(fmt.Sprint("LASER2, library, ", precision), "texts/s", speed, peer, "PyTorch", speed/peer)
		report(fmt.Sprint("LASER2, embed, ", precision), "texts/s", whole, peer, "PyTorch", whole/peer)
		their := kernel.Cast[float32](must(os.ReadFile(vectors)))
		if exact == nil {
			exact = their
		}
		fmt.Printf("    %.0f Gop/s; error as a share of the spread between texts: ours %.2g, PyTorch's %.2g; %s\n",
			speed*perText*laserOps/1e9, relativeError(our, exact, model.Dimension()), relativeError(their, exact, model.Dimension()), line)
		must(0, model.Close())
	}
}

// relativeError compares the distance to the exact rows with that between neighbouring ones.
func relativeError(got, exact []float32, width int) float64 {
	var off, spread float64
	for i, x := range exact {
		off = math.Hypot(off, float64(got[i]-x))
		spread = math.Hypot(spread, float64(exact[(i+width)%len(exact)]-x))
	}
	return off / spread
}
