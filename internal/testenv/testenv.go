// Package testenv gives tests the things that a bare clone lacks: the
// reference data in ../shared, the peers, and models from the hub. A test that
// asks for a missing one skips with the reason, or fails where CI is set.
package testenv

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Missing skips the test with the given reason, or fails it in CI.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Shared returns the path of a file or folder under ../shared.
func Shared(t testing.TB, name string) string {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	path := filepath.Join(filepath.Dir(here), "..", "..", "..", "shared", filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		Missing(t, "needs ../shared/%s", name)
	}
	return path
}

// Python runs the peers' Python with the given arguments and standard input,
// and returns its standard output.
func Python(t testing.TB, stdin []byte, args ...string) []byte {
	t.Helper()
	if testing.Short() {
		t.Skip("needs the peers, which -short leaves out")
	}
	cmd := exec.CommandContext(t.Context(), Shared(t, "peers/python"), args...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = bytes.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("python %v: %v\n%s", args, err, &stderr)
	}
	return out
}
