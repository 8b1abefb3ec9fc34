//go:build !unix

package atomicfile

import (
	"os"
	"time"
)

// Windows itself refuses to remove a file that is open.
func hold(*os.File) (release func()) { return func() {} }

func removeUnlessHeld(path string) {
	if isOlder(path, 10*time.Minute) { // A file is closed shortly before it is renamed.
		os.Remove(path)
	}
}
