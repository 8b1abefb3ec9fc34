package model

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/sentiglot/sentiglot/internal/cache"
	"github.com/sentiglot/sentiglot/internal/device/cpu"
	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/nn"
)

// sample is the text on which int8 layers are fitted to their inputs. What it
// finds are channels that are large whatever the text, so a little is enough.
//
//go:embed sample.txt
var sample string

// Sample returns the batch that packing takes. Only int8 needs all of it.
func (r *Reader) Sample(s cpu.Settings) *nn.Batch {
	b := new(nn.Batch)
	for line := range strings.Lines(sample) {
		r.Add(b, r.Windows(r.Tokenize(nil, strings.TrimSpace(line)))[0])
		if s.Type != kernel.Int8 {
			break
		}
	}
	return b
}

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

// pin makes files on disk the model's source, whose checksum is the SHA-256 of
// their contents in turn. The name is what the user called them: a file or a folder.
func (m *Model) pin(name string, files ...string) error {
	place, err := filepath.Abs(name)
	if err != nil {
		return err
	}
	m.source = &source{Reference: Reference{Name: place}, place: place, files: files}
	sum, err := m.derive(cache.Key{Source: place, Kind: "checksum", Stamp: m.source.stamp() + glimpse(files)}, m.source.checksumOfFiles)
	m.source.Checksum = string(sum)
	return err
}

// glimpse returns a hash of a megabyte of each file, from all over it. That tells
// two trainings apart where sizes and dates do not, as in a container's image.
func glimpse(files []string) string {
	const parts, size = 64, 1 << 14
	h, part := sha256.New(), make([]byte, size)
	for _, name := range files {
		f, err := os.Open(name)
		if err != nil {
			continue // and the checksum will say why
		}
		end, _ := f.Seek(0, io.SeekEnd)
		for at := int64(0); at < end; at += max(size, end/parts) {
			n, _ := f.ReadAt(part, at)
			h.Write(part[:n])
		}
		f.Close()
	}
	return fmt.Sprintf("%x", h.Sum(nil))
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
		words, err := cpu.Pack(s, r.Sample(s), nets...)
		return kernel.Cast[byte](words), err
	})
	if err != nil {
		return nil, err
	}
	scorer, err := cpu.NewScorer(s, kernel.Cast[uint32](block), nets...)
	return scorer, m.explain(err)
}
