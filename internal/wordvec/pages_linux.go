package wordvec

import (
	"golang.org/x/sys/unix"

	"github.com/sentiglot/sentiglot/internal/kernel"
)

// preferHugePages spares a table that is read at random most of its misses in
// the processor's cache of addresses.
func preferHugePages(values []float32) {
	_ = unix.Madvise(kernel.Cast[byte](values), unix.MADV_HUGEPAGE) // it is only advice
}
