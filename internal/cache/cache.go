// Package cache keeps what is slow to derive from a model, such as its packed
// weights, in files that later runs map. The cache is only ever an aid: a
// damaged entry is made again, and a folder that cannot be written is no error.
package cache

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/edsrzf/mmap-go"

	"github.com/sentiglot/sentiglot/internal/atomicfile"
	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/weights"
)

const extension = ".cache"

// A Key names an entry.
type Key struct {
	// Source is the file or folder that the entry comes from, and is removed after.
	Source string
	// Kind tells apart the entries of one source.
	Kind string
	// Stamp changes whenever the entry would. A new stamp replaces the old entry.
	Stamp string
}

// A Block is an entry's bytes, which start on a cache line and are read-only.
type Block struct {
	Data    []byte
	mapping mmap.MMap
}

// Close releases the block.
func (b *Block) Close() error {
	if b.mapping == nil {
		return nil
	}
	return b.mapping.Unmap()
}

// Get returns the entry in folder, which it first builds if need be. With no
// folder, nothing is kept.
func Get(folder string, key Key, build func() ([]byte, error)) (*Block, error) {
	name := sha256.Sum256([]byte(key.Source + "\x00" + key.Kind))
	path := filepath.Join(folder, fmt.Sprintf("%x%s", name[:12], extension))
	if folder != "" {
		if b, err := open(path, key); err == nil {
			return b, nil
		}
	}
	data, err := build()
	if err != nil {
		return nil, err
	}
	if folder != "" && os.MkdirAll(folder, 0o700) == nil {
		prune(folder)
		metadata := map[string]string{"source": key.Source, "kind": key.Kind, "stamp": key.Stamp}
		_ = atomicfile.Write(path, func(w io.Writer) error {
			return weights.WriteSealed(w, metadata, []weights.Entry{weights.Raw("block", data)})
		})
		if b, err := open(path, key); err == nil {
			return b, nil
		}
	}
	aligned := kernel.Cast[byte](kernel.Alloc[uint32](len(data)/4 + 1))
	return &Block{Data: aligned[:copy(aligned, data)]}, nil
}

func open(path string, key Key) (*Block, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	file, err := weights.New(path, f, info.Size())
	if err != nil {
		return nil, err
	}
	block := file.Tensors["block"]
	if block == nil || file.Metadata["stamp"] != key.Stamp {
		return nil, fs.ErrNotExist
	}
	if err := file.Verify(); err != nil {
		return nil, err
	}
	mapping, err := mmap.Map(f, mmap.RDONLY, 0)
	if err != nil {
		return nil, err
	}
	return &Block{mapping[block.Offsets[0]:block.Offsets[1]], mapping}, nil
}

// prune removes the entries whose sources are gone, and those that a kill cut short.
func prune(folder string) {
	atomicfile.SweepFolder(folder, extension)
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if filepath.Ext(path) != extension {
			continue
		}
		if file, err := weights.Open(path); err == nil {
			file.Close()
			if _, err := os.Stat(file.Metadata["source"]); errors.Is(err, fs.ErrNotExist) && file.Metadata["stamp"] != "" {
				os.Remove(path)
			}
		}
	}
}
