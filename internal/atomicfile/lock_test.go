package atomicfile

import (
	"os"
	"path/filepath"
	"testing"
)

func TestLock(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "work")
	unlock, err := Lock(folder, "out")
	check(t, err)
	if _, err := Lock(folder, "out"); err == nil {
		t.Error("the folder was locked twice")
	}
	unlock()
	if _, err := os.Stat(folder); err == nil {
		t.Error("the empty folder is left")
	}

	// A folder in the lock file's place fails as a drive without locks does.
	check(t, os.MkdirAll(filepath.Join(folder, "lock"), 0o700))
	unlock, err = Lock(folder, "out")
	check(t, err)
	check(t, os.WriteFile(filepath.Join(folder, "state"), []byte("kept"), 0o600))
	unlock()
	wantFile(t, filepath.Join(folder, "state"), "kept", 2)
}
