package shards

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/local" // for paths

	"github.com/sentiglot/sentiglot/internal/atomicfile"
)

// remote reports whether a name is an address in one of Beam's file systems.
func remote(name string) bool { return strings.Contains(name, "://") }

// onFileSystem calls use with the file system that holds a name.
func onFileSystem(ctx context.Context, name string, use func(filesystem.Interface) error) error {
	fs, err := filesystem.New(ctx, name)
	if err != nil {
		return err
	}
	defer fs.Close()
	return use(fs)
}

func read(ctx context.Context, name string, w io.Writer) error {
	return onFileSystem(ctx, name, func(fs filesystem.Interface) error {
		r, err := fs.OpenRead(ctx, name)
		if err != nil {
			return err
		}
		defer r.Close()
		_, err = io.Copy(w, r)
		return err
	})
}

// fetch returns a path for a name, copying it to this machine if it is remote.
// Readers look through a file more than once, and go by its extension.
func fetch(ctx context.Context, name string) (local string, discard func(), err error) {
	if !remote(name) {
		return name, func() {}, nil
	}
	folder, err := os.MkdirTemp("", "sentiglot-")
	if err != nil {
		return "", nil, err
	}
	local, discard = filepath.Join(folder, path.Base(name)), func() { os.RemoveAll(folder) }
	if err := atomicfile.Write(local, func(w io.Writer) error { return read(ctx, name, w) }); err != nil {
		discard()
		return "", nil, fmt.Errorf("%s: %w", name, err)
	}
	return local, discard, nil
}

// write makes a file that appears whole or not at all.
func write(ctx context.Context, name string, fill func(io.Writer) error) error {
	if !remote(name) {
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			return err
		}
		if err := atomicfile.Write(name, fill); err != nil {
			return err
		}
		atomicfile.Sweep(name) // any other attempt is now needless
		return nil
	}
	// An object appears when its writer is closed, and never if its context ends first.
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	return onFileSystem(ctx, name, func(fs filesystem.Interface) error {
		w, err := fs.OpenWrite(ctx, name)
		if err != nil {
			return err
		}
		if err := fill(w); err != nil {
			return err
		}
		return w.Close()
	})
}

func exists(ctx context.Context, name string) bool {
	return onFileSystem(ctx, name, func(fs filesystem.Interface) error {
		_, err := fs.Size(ctx, name)
		return err
	}) == nil
}

// remove removes a file, if there is one.
func remove(ctx context.Context, name string) error {
	if !exists(ctx, name) {
		return nil
	}
	return onFileSystem(ctx, name, func(fs filesystem.Interface) error {
		remover, ok := fs.(filesystem.Remover)
		if !ok {
			return fmt.Errorf("%s is from an earlier run, and its file system cannot remove it", name)
		}
		return remover.Remove(ctx, name)
	})
}
