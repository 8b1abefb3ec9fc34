package train

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/sentiglot/sentiglot/internal/atomicfile"
)

// A Folder holds the states of unfinished trainings for one output file, each
// under a digest of its data and settings. So a changed run can neither take up
// the wrong states nor destroy them.
type Folder struct {
	root   string
	unlock func()
}

var digestName = regexp.MustCompile(`^[0-9a-f]{16}$`)

// OpenFolder claims the folder beside an output file.
func OpenFolder(output string) (*Folder, error) {
	root := output + ".resume"
	unlock, err := atomicfile.Lock(root, output)
	if err != nil {
		return nil, err
	}
	f := &Folder{root, unlock}
	os.RemoveAll(f.trash())
	return f, nil
}

func (f *Folder) runs() (names []string) {
	entries, _ := os.ReadDir(f.root)
	for _, entry := range entries {
		if digestName.MatchString(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// For returns the folder for a job, which also depends on what is in more, and
// whether it was there. With resume set, finding only other jobs' is an error.
func (f *Folder) For(j *Job, resume bool, more ...any) (path string, found bool, err error) {
	h := sha256.New()
	fmt.Fprintln(h, j.Settings, j.Labels, more)
	for _, rows := range append(slices.Clip(j.Stages), j.Dev) {
		fmt.Fprintln(h, len(rows))
		for _, row := range rows {
			fmt.Fprintln(h, len(row.Text), row.Text, row.shares, row.weight)
		}
	}
	name, runs := fmt.Sprintf("%x", h.Sum(nil)[:8]), f.runs()
	path, found = filepath.Join(f.root, name), slices.Contains(runs, name)
	if resume && !found && len(runs) > 0 {
		return "", false, fmt.Errorf("cannot resume: the run in %s had other data, settings or starting model\nrepeat its command, or leave out --resume to start afresh", f.root)
	}
	return path, found, os.MkdirAll(path, 0o700)
}

// Clear removes every run's states.
func (f *Folder) Clear() {
	for _, name := range f.runs() {
		f.Remove(filepath.Join(f.root, name))
	}
}

// Remove removes the folder that For gave, if any. It first moves it aside, so
// that a kill cannot leave a run with only some of its states.
func (f *Folder) Remove(path string) {
	_ = os.Rename(path, f.trash()) // failing that, it goes from where it is
	os.RemoveAll(f.trash())
	os.RemoveAll(path)
}

func (f *Folder) trash() string { return filepath.Join(f.root, "trash") }

// Close gives the folder up, and removes it if it holds nothing.
func (f *Folder) Close() { f.unlock() }
