//go:build !unix

package atomicfile

import "os"

// Windows itself refuses to remove a file that is open.

func hold(*os.File) (release func()) { return func() {} }

func removeUnlessHeld(path string) { os.Remove(path) }
