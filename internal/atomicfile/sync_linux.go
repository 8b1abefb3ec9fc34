package atomicfile

import (
	"os"

	"golang.org/x/sys/unix"
)

// startSync starts to write a file to its disk, and does not wait.
func startSync(file *os.File) {
	_ = unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE) // Commit's Sync reports any failure
}
