package model

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot/internal/cache"
	"github.com/sentiglot/sentiglot/internal/device/cpu"
	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/nn"
	"github.com/sentiglot/sentiglot/internal/tokenize"
)

// tokenizerFiles are all those that a tokenizer may be made of.
// The first few are enough if the first is there.
var tokenizerFiles = []string{
	"tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "vocab.txt", "vocab.json", "merges.txt",
}

const modernTokenizerFiles = 3

// sample is the text on which int8 layers are fitted to their inputs. What it
// finds are channels that are large whatever the text, so a little is enough.
//
//go:embed sample.txt
var sample string

// derive returns something made from the model, from the cache if it is there.
func (m *Model) derive(key cache.Key, build func() ([]byte, error)) ([]byte, error) {
	block, err := cache.Get(m.options.Cache, key, build)
	if err != nil {
		return nil, m.explain(err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.blocks = append(m.blocks, block)
	return block.Data, nil
}

func (m *Model) compile(ctx context.Context) ([]byte, error) {
	return tokenize.Compile(func(name string) ([]byte, error) { return m.source.read(ctx, name) })
}

func (m *Model) loadTokenizer(ctx context.Context) (err error) {
	if m.compiled == nil {
		key := cache.Key{Source: m.source.place, Kind: "tokenizer", Stamp: fmt.Sprint(tokenize.Version, " ", m.source.stamp())}
		m.compiled, err = m.derive(key, func() ([]byte, error) { return m.compile(ctx) })
	}
	return err
}

// Reader returns the model's way from texts to tokens.
func (m *Model) Reader(ctx context.Context) (*Reader, error) {
	if err := m.loadTokenizer(ctx); err != nil {
		return nil, err
	}
	t, err := tokenize.Load(m.compiled)
	if err != nil {
		return nil, m.explain(err)
	}
	r := &Reader{tokenizer: t, lower: m.Preparation == lowerCase}
	r.prefix, r.suffix = t.Frame()
	r.room = m.Config.Window() - len(r.prefix) - len(r.suffix)
	switch {
	case t.Size() > m.Config.Words:
		err = fmt.Errorf("its tokenizer has %d tokens and its word table only %d, so they do not belong together", t.Size(), m.Config.Words)
	case len(r.prefix) == 0 || r.room < 1:
		err = errors.New("its tokenizer starts a text with no special token, or its window has no room for one")
	}
	return r, m.explain(err)
}

// verify checks the weights against their checksums, and that the encoder is the
// one that the model was trained on. It sets the digest.
func (m *Model) verify(ctx context.Context) error {
	f, err := m.source.weights(ctx, ".")
	if err != nil {
		return m.explain(err)
	}
	h := sha256.New()
	if err := f.Sample(h); err != nil {
		return m.explain(err)
	}
	key := cache.Key{Source: m.source.place, Kind: "checksum", Stamp: fmt.Sprintf("%s %x", m.source.stamp(), h.Sum(nil))}
	sum, err := m.derive(key, func() ([]byte, error) { return m.source.checksum(f) })
	if err != nil {
		return err
	}
	m.source.Checksum = string(sum)
	h.Write(sum)
	for _, name := range slices.Sorted(maps.Keys(m.source.seen)) {
		h.Write(m.source.seen[name])
	}
	for _, folder := range slices.Sorted(maps.Keys(m.source.opened)) {
		if folder != "." {
			err = errors.Join(err, m.source.opened[folder].Sample(h))
		}
	}
	if m.own != nil {
		if err = errors.Join(err, m.own.Verify(), m.own.Sample(h)); err == nil && m.source.Checksum != m.Header.Encoder.Checksum {
			err = fmt.Errorf("the encoder at %s is not the one that it was trained on, whose weights have the SHA-256 %s; name that one with --encoder",
				m.source.Name, m.Header.Encoder.Checksum)
		}
	}
	m.Digest = fmt.Sprintf("%x", h.Sum(nil))
	return m.explain(err)
}

// Scorer packs the networks for the processor, or maps what an earlier run packed.
func (m *Model) Scorer(s cpu.Settings, r *Reader, nets ...*nn.Network) (nn.Scorer, error) {
	key := cache.Key{
		Source: m.place, Kind: fmt.Sprint(" ", s, " ", m.Recipe, " ", len(nets)),
		Stamp: fmt.Sprintf("%d %s %x", cpu.PackVersion, m.Digest+m.source.stamp(), sha256.Sum256([]byte(sample))),
	}
	if _, ready := Ready[m.Name]; ready { // Its place is its encoder's.
		key.Kind = m.Name + key.Kind
	}
	block, err := m.derive(key, func() ([]byte, error) {
		var b nn.Batch
		for line := range strings.Lines(sample) {
			r.Add(&b, r.Windows(r.Tokens(nil, strings.TrimSpace(line)))[0])
			if s.Type != kernel.Int8 {
				break
			}
		}
		words, err := cpu.Pack(s, &b, nets...)
		return kernel.Cast[byte](words), err
	})
	if err != nil {
		return nil, err
	}
	scorer, err := cpu.NewScorer(s, kernel.Cast[uint32](block), nets...)
	return scorer, m.explain(err)
}
