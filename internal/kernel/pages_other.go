//go:build !linux

package kernel

// PreferHugePages does nothing on this system.
func PreferHugePages([]float32) {}
