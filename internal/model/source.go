package model

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot/internal/hub"
	"github.com/sentiglot/sentiglot/internal/weights"
)

const (
	// filePrefix starts the names of the tensors that hold a standalone model's
	// configuration and tokenizer.
	filePrefix = "file:"
	// maxFile is far above the largest tokenizers, of some 35 MB.
	maxFile = 1 << 29
)

// A source is where an encoder's files are: a folder, the hub, or one of our
// standalone model files.
type source struct {
	Reference
	place    string // on disk
	snapshot *hub.Snapshot
	file     *weights.File
	files    []string // all that it is made of, if it is no transformers checkpoint

	opened map[string]*weights.File // by folder
	seen   map[string][]byte        // the small files that describe the network
}

var hubName = regexp.MustCompile(`^(\w[\w.-]*/)?\w[\w.-]*(@.+)?$`)

// findSource finds a folder, a file or a hub name with an optional @revision.
func findSource(ctx context.Context, name string, o Options) (*source, error) {
	s := &source{opened: map[string]*weights.File{}, seen: map[string][]byte{}}
	info, err := os.Stat(name)
	if err == nil {
		if s.place, err = filepath.Abs(name); err == nil && !info.IsDir() {
			if s.file, err = weights.Open(name); err != nil {
				return nil, err
			}
			s.opened["."] = s.file
		}
		s.Name = s.place
		return s, err
	}
	if !hubName.MatchString(name) || strings.HasSuffix(name, ".model") {
		return nil, fmt.Errorf("no model file or folder %s; `sentiglot model list` shows the models at hand", name)
	}
	find := o.Hub.Snapshot
	if o.Refresh {
		find = o.Hub.Refresh
	}
	repo, revision, _ := strings.Cut(name, "@")
	if s.snapshot, err = find(ctx, repo, revision); err != nil {
		return nil, err
	}
	s.Name, s.Commit, s.place = repo, s.snapshot.Commit, s.snapshot.Dir
	return s, nil
}

// inside refuses a name that would lead reading, or an export, out of the model's folder.
func inside(name string) error {
	if !filepath.IsLocal(name) {
		return fmt.Errorf("the model names a file outside its folder: %s", name)
	}
	return nil
}

func (s *source) path(ctx context.Context, name string) (string, error) {
	if err := inside(name); err != nil {
		return "", err
	}
	if s.snapshot != nil {
		return s.snapshot.File(ctx, name)
	}
	return filepath.Join(s.place, filepath.FromSlash(name)), nil
}

// read returns one of the encoder's small files. A missing one is fs.ErrNotExist.
func (s *source) read(ctx context.Context, name string) ([]byte, error) {
	if s.file != nil {
		if err := inside(name); err != nil {
			return nil, err
		} else if t := s.file.Tensors[filePrefix+name]; t != nil {
			return t.Bytes()
		}
		return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	path, err := s.path(ctx, name)
	if err != nil {
		return nil, err
	}
	return readSmall(path)
}

func readSmall(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxFile {
		return nil, fmt.Errorf("%s is over the limit of %d MB, too large to be what its name says", path, maxFile>>20)
	}
	return os.ReadFile(path)
}

// describe is read for the files that the network is built from, which a copy
// of the model needs too.
func (s *source) describe(ctx context.Context, name string) ([]byte, error) {
	data, err := s.read(ctx, name)
	if err == nil {
		s.seen[name] = data
	}
	return data, err
}

var weightsName = regexp.MustCompile(`^(model(-.*)?\.safetensors|pytorch_model(-.*)?\.bin)(\.index\.json)?$`)

// paths returns the files that the weights and the tokenizer may come from.
func (s *source) paths() (paths []string) {
	if s.files != nil {
		return s.files
	} else if s.file != nil {
		return []string{s.place}
	}
	entries, _ := os.ReadDir(s.place) // Opening a file in it gives the error.
	for _, entry := range entries {
		if name := entry.Name(); slices.Contains(tokenizerFiles, name) || weightsName.MatchString(name) {
			paths = append(paths, filepath.Join(s.place, name))
		}
	}
	return paths
}

// stamp returns a text that changes when any of the files does, without
// reading them. A commit on the hub never changes.
func (s *source) stamp() string {
	if s.snapshot != nil {
		return s.Commit
	}
	h := sha256.New()
	for _, path := range s.paths() {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(h, path, info.Size(), info.ModTime().UnixNano())
		}
	}
	return fmt.Sprintf("%x", h.Sum(nil))
}

// checksum reads all the weights and returns their SHA-256, having checked them
// against what the file itself or the hub says that they should be. That of
// shards is taken of their checksums in turn.
func (s *source) checksum(f *weights.File) ([]byte, error) {
	if s.file != nil {
		if err := f.Verify(); err != nil {
			return nil, err
		}
	}
	var sums []byte
	for _, part := range f.Parts() {
		h := sha256.New()
		if _, err := io.CopyBuffer(h, part.Contents(), make([]byte, 1<<18)); err != nil {
			return nil, err
		}
		sum := fmt.Sprintf("%x", h.Sum(nil))
		// The hub's cache names a large file by its SHA-256.
		if blob, err := os.Readlink(part.Name); err == nil && s.snapshot != nil {
			if want := filepath.Base(blob); len(want) == len(sum) && want != sum {
				return nil, fmt.Errorf("%s is %w: it does not match its checksum", part.Name, weights.ErrDamaged)
			}
		}
		sums = append(sums, sum...)
	}
	if len(f.Parts()) > 1 {
		sums = fmt.Appendf(nil, "%x", sha256.Sum256(sums))
	}
	return sums, nil
}

// checksumOfFiles returns the SHA-256 of the files' contents in turn.
func (s *source) checksumOfFiles() ([]byte, error) {
	h := sha256.New()
	for _, name := range s.files {
		f, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		_, err = io.Copy(h, f)
		if f.Close(); err != nil {
			return nil, err
		}
	}
	return fmt.Appendf(nil, "%x", h.Sum(nil)), nil
}

// digest writes what tells this source from any other.
func (s *source) digest(h hash.Hash) (err error) {
	h.Write([]byte(s.Checksum))
	for _, name := range slices.Sorted(maps.Keys(s.seen)) {
		h.Write(s.seen[name])
	}
	for _, folder := range slices.Sorted(maps.Keys(s.opened)) {
		err = errors.Join(err, s.opened[folder].Sample(h))
	}
	return err
}

func (s *source) close() (err error) {
	for _, f := range s.opened {
		err = errors.Join(err, f.Close())
	}
	return err
}
