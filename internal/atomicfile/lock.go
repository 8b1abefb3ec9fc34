package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Lock makes a folder for the unfinished work on an output, and keeps other
// programs out of it. unlock also removes the folder if nothing is left in it.
func Lock(folder, output string) (unlock func(), err error) {
	if err := os.Mkdir(folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, writeError(output, err)
	}
	// Some network drives have no locks; there the work goes ahead without one.
	lock := flock.New(filepath.Join(folder, "lock"))
	if locked, err := lock.TryLock(); err == nil && !locked {
		return nil, fmt.Errorf("another sentiglot is writing %s", output)
	}
	return func() {
		lock.Close()
		if entries, _ := os.ReadDir(folder); len(entries) == 1 && entries[0].Name() == "lock" {
			os.Remove(lock.Path())
			os.Remove(folder)
		}
	}, nil
}
