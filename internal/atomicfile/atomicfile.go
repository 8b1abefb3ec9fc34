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
	"time"
)

const partialMark, draftEnding = ".partial-", ".draft"

// A File collects what will replace its target on Commit.
type File struct {
	file   *os.File
	target string
	direct bool // the target is a device or a pipe, which cannot be replaced
	ended  bool
	// release lets Sweep remove the file, which it otherwise takes to be in use.
	release func()
	// written counts the bytes since the disk was last set to work.
	written int
}

// Create starts a file that will replace path, or the file that path links to.
// Defer Discard, and call Commit once everything is written. It begins with Sweep.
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
	Sweep(path)
	for target := resolve(path); ; {
		file, err := os.OpenFile(partialPrefix(target)+rand.Text()[:8], os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return nil, writeError(path, err)
		}
		f := &File{file: file, target: target, release: hold(file)}
		if isGone(file.Name()) { // Another program swept it before it was held.
			f.Discard()
			continue
		}
		if exists {
			_ = file.Chmod(old.Mode().Perm()) // some file systems have no permissions to keep
		}
		return f, nil
	}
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

// WriteFolder makes a folder at path, where there may be an empty one, from what
// fill puts in draft.
func WriteFolder(path string, fill func(draft string) error) error {
	path = resolve(filepath.Clean(path))
	// A folder cannot be held on every system, so an empty file stands for it.
	marker, err := Create(path + ".folder")
	if err != nil {
		return writeError(path, errors.Unwrap(err))
	}
	defer marker.Discard()
	draft := marker.file.Name() + draftEnding
	if err := os.Mkdir(draft, 0o777); err != nil {
		return writeError(path, err)
	}
	defer os.RemoveAll(draft)
	if err := fill(draft); err != nil {
		return err
	}
	os.Remove(path)
	return writeError(path, os.Rename(draft, path))
}

// Sweep removes what killed programs left of their attempts to write path.
func Sweep(path string) {
	dir, prefix := filepath.Split(partialPrefix(resolve(path)))
	sweep(cmp.Or(dir, "."), func(name string) bool { return strings.HasPrefix(name, prefix) })
}

// SweepFolder is Sweep for every path in a folder that has the extension.
func SweepFolder(dir, extension string) {
	sweep(dir, func(name string) bool { return name[0] == '.' && strings.Contains(name, extension+partialMark) })
}

func sweep(dir string, isPartial func(name string) bool) {
	entries, _ := os.ReadDir(dir) // in order, so a marker comes before its draft
	for _, entry := range entries {
		if !isPartial(entry.Name()) {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		if entry.Type().IsRegular() {
			removeUnlessHeld(path)
		} else if marker, isDraft := strings.CutSuffix(path, draftEnding); isDraft && isGone(marker) {
			os.RemoveAll(path)
		}
	}
}

// isOlder reports whether nothing has been written to a file for so long.
func isOlder(path string, age time.Duration) bool {
	info, err := os.Stat(path)
	return err == nil && time.Since(info.ModTime()) > age
}

func isGone(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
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
func (f *File) Commit() error { return CommitAll(f) }

// CommitAll commits files that are of use only together. A kill may leave some
// of them absent, but never a new one beside an old one. If one target cannot be
// replaced, none is.
func CommitAll(files ...*File) (err error) {
	for _, f := range files {
		if !f.direct {
			err = f.file.Sync()
		}
		if err := cmp.Or(err, f.file.Close()); err != nil {
			return writeError(f.target, err)
		}
	}
	for _, f := range files[1:] {
		if _, missing := os.Lstat(f.target); err == nil && missing == nil && !f.direct {
			err = f.refusal(os.Rename(f.target, f.aside()))
		}
	}
	for _, f := range files {
		if f.ended = true; !f.direct {
			err = f.settle(err)
		}
	}
	return err
}

// aside is where the target waits until it is sure to be replaced.
func (f *File) aside() string { return f.file.Name() + ".old" }

func (f *File) refusal(rename error) error {
	if rename == nil {
		return nil
	}
	return fmt.Errorf("cannot replace %s (%w); is it open in another program?", f.target, errors.Unwrap(rename))
}

// settle puts the file in place or, if that or an earlier step fails, beside its target.
func (f *File) settle(err error) error {
	defer f.release()
	partial := f.file.Name()
	if err == nil {
		err = f.refusal(os.Rename(partial, f.target))
	}
	if err == nil {
		os.Remove(f.aside())
		return nil
	}
	_ = os.Rename(f.aside(), f.target) // if it was moved
	dir, name := filepath.Split(f.target)
	kept := dir + partial[len(partial)-8:] + "-" + name
	if os.Rename(partial, kept) != nil {
		kept = partial
	}
	return fmt.Errorf("%w\nthe finished file is %s", err, kept)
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
		f.release()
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
	return dir + "." + name + partialMark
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
