package kernel

import "golang.org/x/sys/unix"

// PreferHugePages spares a table that is read at random most of its misses in
// the processor's cache of addresses. Call it before the table is filled.
func PreferHugePages(values []float32) {
	_ = unix.Madvise(Cast[byte](values), unix.MADV_HUGEPAGE) // it is only advice
}
