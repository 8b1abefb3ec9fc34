package cache

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sentiglot/sentiglot/internal/weights"
)

const (
	encodingsFolder    = "encodings"
	encodingsExtension = ".encodings"
)

// A Hash stands for a text in the cache, which holds no text.
type Hash [16]byte

// Encodings keeps the vectors that one encoder gave to texts. Each Put is a file
// of its own, so that runs need no lock and one that is killed loses little.
type Encodings struct {
	folder, prefix string
	width          int
	limit          int64
}

// NewEncodings returns the part of the cache in folder for an encoder, which the
// identity describes in full, with vectors of the given width. All encoders
// together keep at most limit bytes. With no folder or no limit, nothing is kept.
func NewEncodings(folder, identity string, width int, limit int64) *Encodings {
	if folder == "" {
		limit = 0
	}
	name := sha256.Sum256([]byte(identity))
	return &Encodings{filepath.Join(folder, encodingsFolder), fmt.Sprintf("%x-", name[:16]), width, limit}
}

// Take fills the vectors that the cache has, and deletes them from wanted.
func (e *Encodings) Take(wanted map[Hash][]float32) {
	if e.limit == 0 {
		return
	}
	for _, info := range list(e.folder, encodingsExtension) {
		if path := filepath.Join(e.folder, info.Name()); strings.HasPrefix(info.Name(), e.prefix) && e.take(path, wanted) {
			_ = os.Chtimes(path, time.Time{}, time.Now()) // which puts off its removal
		}
	}
}

// take reports whether the file was of use. A damaged one is not.
func (e *Encodings) take(path string, wanted map[Hash][]float32) (used bool) {
	f, err := weights.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	if f.Tensors["hashes"] == nil || f.Tensors["vectors"] == nil {
		return false
	}
	hashes, err := f.Tensors["hashes"].Bytes()
	for i := 0; err == nil && i < len(hashes)/len(Hash{}); i++ {
		hash := Hash(hashes[i*len(Hash{}):])
		if vector := wanted[hash]; vector != nil {
			if !used && f.Verify() != nil || f.Tensors["vectors"].Read(vector, i*e.width) != nil {
				return false
			}
			delete(wanted, hash)
			used = true
		}
	}
	return used
}

// Put keeps a vector for each hash, and removes what has gone unused the longest
// until all fits the limit.
func (e *Encodings) Put(hashes []Hash, vectors []float32) {
	if e.limit == 0 || os.MkdirAll(e.folder, 0o700) != nil {
		return
	}
	// Only its owner can read this file. Until it is whole, it fails its checksum.
	f, err := os.CreateTemp(e.folder, e.prefix+"*"+encodingsExtension)
	if err != nil {
		return
	}
	var keys []byte
	for _, hash := range hashes {
		keys = append(keys, hash[:]...)
	}
	if errors.Join(weights.WriteSealed(f, nil, []weights.Entry{weights.Vector("vectors", vectors), weights.Raw("hashes", keys)}), f.Close()) != nil {
		os.Remove(f.Name())
	}

	files, room := list(e.folder, encodingsExtension), e.limit
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range files {
		if room -= info.Size(); room < 0 {
			os.Remove(filepath.Join(e.folder, info.Name()))
		}
	}
}

// list returns the files in a folder that have an extension.
func list(folder, extension string) (files []fs.FileInfo) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && filepath.Ext(entry.Name()) == extension {
			files = append(files, info)
		}
	}
	return files
}

// Sizes returns the bytes in a cache of what is derived from models, and of encodings.
func Sizes(folder string) (derived, encodings int64) {
	size := func(files []fs.FileInfo) (sum int64) {
		for _, info := range files {
			sum += info.Size()
		}
		return sum
	}
	return size(list(folder, extension)), size(list(filepath.Join(folder, encodingsFolder), encodingsExtension))
}

// ClearEncodings removes the encodings from a cache.
func ClearEncodings(folder string) (err error) {
	folder = filepath.Join(folder, encodingsFolder)
	if _, err := os.ReadDir(folder); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, info := range list(folder, encodingsExtension) {
		err = errors.Join(err, os.Remove(filepath.Join(folder, info.Name())))
	}
	return err
}
