//go:build !linux

package wordvec

func preferHugePages([]float32) {}
