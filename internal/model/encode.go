package model

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/sentiglot/sentiglot/internal/cache"
	"github.com/sentiglot/sentiglot/internal/device/cpu"
	"github.com/sentiglot/sentiglot/internal/kernel"
)

// EncodingsLimit returns the most bytes of encodings to keep in the cache.
func EncodingsLimit() (int64, error) {
	const variable, usual = "SENTIGLOT_ENCODINGS_MB", 4000 // a million vectors of LASER's
	text := os.Getenv(variable)
	if text == "" {
		return usual * 1e6, nil
	}
	megabytes, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return 0, fmt.Errorf("%s is %q; set it to a whole number of megabytes, or to 0 to keep no encodings", variable, text)
	}
	return int64(megabytes) * 1e6, nil
}

// PartSize returns how many texts to take between reports of progress: some seconds
// of work, and enough of it to keep every core busy.
func PartSize(s cpu.Settings) int { return max(512, 128*s.Threads) }

// Encode returns the sentence vectors of texts, row after row, for a head to learn
// from. It keeps them in the cache as it goes, and takes from there what it can.
// Report is told how many of the others it has encoded. The model is loaded.
func (m *Model) Encode(ctx context.Context, s cpu.Settings, texts []string, report func(done, total int)) ([]float32, error) {
	limit, err := EncodingsLimit()
	if err != nil {
		return nil, err
	}
	reader, err := m.Reader(ctx)
	if err != nil {
		return nil, err
	}
	m.Merge()
	net := m.Embed()
	vectors := kernel.Dense(make([]float32, len(texts)*net.Outputs), net.Outputs)

	// A text is known by its tokens, so that no change of tokenizer goes unseen.
	hashes, first, wanted := make([]cache.Hash, len(texts)), map[cache.Hash]int{}, map[cache.Hash][]float32{}
	var tokens []int32
	for i, text := range texts {
		tokens = reader.Tokens(tokens[:0], text)
		sum := sha256.Sum256(kernel.Cast[byte](tokens))
		if hashes[i] = cache.Hash(sum[:]); wanted[hashes[i]] == nil {
			first[hashes[i]], wanted[hashes[i]] = i, vectors.Row(i)
		}
	}
	identity := fmt.Sprintln(m.Digest, m.Preparation, reader.Prefix, reader.Suffix, reader.Room, s, cpu.PackVersion, sample)
	kept := cache.NewEncodings(m.options.Cache, identity, net.Outputs, limit)
	kept.Take(wanted)
	var missing []int
	for hash := range wanted {
		missing = append(missing, first[hash])
	}
	slices.Sort(missing)

	if len(missing) > 0 {
		scorer, err := m.Scorer(s, reader, net)
		if err != nil {
			return nil, err
		}
		defer scorer.Close()
		done := 0
		for part := range slices.Chunk(missing, PartSize(s)) {
			partTexts, partHashes := make([]string, len(part)), make([]cache.Hash, len(part))
			for k, i := range part {
				partTexts[k], partHashes[k] = texts[i], hashes[i]
			}
			answers, err := reader.Run(ctx, scorer, net, partTexts)
			if err != nil {
				return nil, err
			}
			values := make([]float32, 0, len(part)*net.Outputs)
			for k, i := range part {
				copy(vectors.Row(i), answers[k].Values)
				values = append(values, answers[k].Values...)
			}
			kept.Put(partHashes, values)
			done += len(part)
			report(done, len(missing))
		}
	}
	for i, hash := range hashes {
		copy(vectors.Row(i), vectors.Row(first[hash]))
	}
	return vectors.Data, nil
}
