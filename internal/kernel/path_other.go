//go:build !amd64 || noasm

package kernel

func vectorPaths() []*Path { return nil }
