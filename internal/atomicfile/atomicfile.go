// Package atomicfile writes files that appear whole or not at all.
package atomicfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A File collects what will replace its target on Commit.
type File struct {
	file   *os.File
	target string
	direct bool // the target is a device or a pipe, which cannot be replaced
	ended  bool
	// written counts the bytes since the disk was last set to work.
	written int
}

// Create starts a file that will replace path, or the file that path links to.
// Defer Discard, and call Commit once everything is written.
func Create(path string) (*File, error) {
	old, err := os.Stat(path)
	exists := err == nil
	if exists && !old.Mode().IsRegular() {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return nil, writeError(path, err)
		}
		return &File{file: file, target: path, direct: true}, nil
	}
	target := resolve(path)
	file, err := os.OpenFile(partialPrefix(target)+rand.Text()[:8], os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, writeError(path, err)
	}
	if exists {
		_ = file.Chmod(old.Mode().Perm()) // some file systems have no permissions to keep
	}
	return &File{file: file, target: target}, nil
}

// Write replaces path with what write produces, unless write fails.
func Write(path string, write func(io.Writer) error) error {
	f, err := Create(path)
	if err != nil {
		return err
	}
	defer f.Discard()
	if err := write(f); err != nil {
		return err
	}
	return f.Commit()
}

// Sweep removes what killed programs left of their attempts to write path.
// The caller must know that none is writing it now.
func Sweep(path string) {
	dir, prefix := filepath.Split(partialPrefix(resolve(path)))
	entries, _ := os.ReadDir(cmp.Or(dir, "."))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// Write implements io.Writer, without buffering.
func (f *File) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	// The disk works while a large file is made, so that Commit has little to wait for.
	if f.written += n; f.written >= 8<<20 && !f.direct {
		f.written = 0
		startSync(f.file)
	}
	return n, writeError(f.target, err)
}

// WriteAt implements io.WriterAt, for headers that are known only at the end.
func (f *File) WriteAt(p []byte, offset int64) (int, error) {
	n, err := f.file.WriteAt(p, offset)
	return n, writeError(f.target, err)
}

// Commit puts the file in place. If the target cannot be replaced, as when a
// spreadsheet has it open on Windows, the file is kept under a name that the
// error gives.
func (f *File) Commit() error {
	if f.direct {
		f.ended = true
		return writeError(f.target, f.file.Close())
	}
	if err := cmp.Or(f.file.Sync(), f.file.Close()); err != nil {
		return writeError(f.target, err)
	}
	f.ended = true
	partial := f.file.Name()
	err := os.Rename(partial, f.target)
	if err == nil {
		return nil
	}
	dir, name := filepath.Split(f.target)
	kept := dir + partial[len(partial)-8:] + "-" + name
	if os.Rename(partial, kept) != nil {
		kept = partial
	}
	return fmt.Errorf("cannot replace %s (%w); is it open in another program? The finished file is %s",
		f.target, errors.Unwrap(err), kept)
}

// Discard drops the file and leaves the target alone. After Commit it does nothing.
func (f *File) Discard() {
	if f.ended {
		return
	}
	f.ended = true
	f.file.Close()
	if !f.direct {
		os.Remove(f.file.Name())
	}
}

func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

func partialPrefix(target string) string {
	dir, name := filepath.Split(target)
	return dir + "." + name + ".partial-"
}

// writeError names the target in place of the temporary file.
func writeError(path string, err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
