package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writing(content string, result error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, content)
		return errors.Join(err, result)
	}
}

func wantFile(t *testing.T, path, content string, inFolder int) {
	t.Helper()
	got, _ := os.ReadFile(path)
	if entries, _ := os.ReadDir(filepath.Dir(path)); string(got) != content || len(entries) != inFolder {
		t.Fatalf("got %q in a folder of %v, want %q and %d files", got, entries, content, inFolder)
	}
}

func TestWholeOrNotAtAll(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.csv")
	check(t, Write(path, writing("old", nil)))
	if err := Write(path, writing("half", io.ErrShortWrite)); !errors.Is(err, io.ErrShortWrite) {
		t.Fatal(err)
	}
	wantFile(t, path, "old", 1)

	killed, err := Create(path)
	check(t, err)
	check(t, Write(path, writing("new", nil)))
	wantFile(t, path, "new", 2) // for it is still being written
	killed.file.Close()
	killed.release()
	if runtime.GOOS == "windows" {
		check(t, os.Chtimes(killed.file.Name(), time.Unix(0, 0), time.Unix(0, 0)))
	}
	check(t, Write(path, writing("newer", nil)))
	wantFile(t, path, "newer", 1)
}

func TestWritersAtOnceDoNotSweepEachOther(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows refuses renames onto one file at once")
	}
	path := filepath.Join(t.TempDir(), "a.csv")
	var writers errgroup.Group
	for range 50 {
		writers.Go(func() error { return Write(path, writing("same", nil)) })
	}
	check(t, writers.Wait())
	wantFile(t, path, "same", 1)
}

func TestLinksAndPermissionsAreKept(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix links and permissions")
	}
	dir := t.TempDir()
	path, link := filepath.Join(dir, "a"), filepath.Join(dir, "link")
	check(t, errors.Join(os.WriteFile(path, nil, 0o600), os.Symlink(path, link)))
	check(t, Write(link, writing("new", nil)))
	wantFile(t, path, "new", 2)
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 {
		t.Errorf("got the mode %v", info.Mode())
	}
}

func TestWorkSurvivesATargetThatCannotBeReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.csv")
	err := Write(path, func(w io.Writer) error { return writing("work", os.Mkdir(path, 0o700))(w) })
	if err == nil {
		t.Fatal("a file replaced a folder")
	}
	_, kept, _ := strings.Cut(err.Error(), "the finished file is ")
	Sweep(path)
	wantFile(t, kept, "work", 2)
}

func TestAPairIsReplacedTogetherOrNotAtAll(t *testing.T) {
	dir := t.TempDir()
	first, second := filepath.Join(dir, "a"), filepath.Join(dir, "b")
	commit := func(content string, meanwhile func()) error {
		var files []*File
		for _, path := range []string{first, second} {
			f, err := Create(path)
			check(t, err)
			check(t, writing(content, nil)(f))
			files = append(files, f)
		}
		meanwhile()
		return CommitAll(files...)
	}
	check(t, commit("older", func() {}))
	check(t, commit("old", func() {}))
	wantFile(t, second, "old", 2)
	err := commit("new", func() { check(t, errors.Join(os.Remove(first), os.Mkdir(first, 0o700))) })
	if err == nil || strings.Count(err.Error(), "the finished file is") != 2 {
		t.Fatal(err)
	}
	wantFile(t, second, "old", 4)
}
