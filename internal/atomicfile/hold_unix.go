//go:build unix

package atomicfile

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// hold locks a file until release, even if it is closed before, or until the
// program ends. On a drive with no locks it does nothing.
func hold(file *os.File) (release func()) {
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return func() {}
	}
	for errors.Is(unix.Flock(fd, unix.LOCK_EX), unix.EINTR) {
		continue
	}
	return func() { unix.Close(fd) }
}

func removeUnlessHeld(path string) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	// On a drive with no locks, only its age shows that a file was given up.
	if err := unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB); err == nil || !errors.Is(err, unix.EWOULDBLOCK) && isOlder(path, 24*time.Hour) {
		os.Remove(path)
	}
}
