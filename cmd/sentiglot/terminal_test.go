package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A line that wraps cannot be drawn over, and would fill the screen.
func TestTheStatusFitsOneLine(t *testing.T) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	defer func(stderr *os.File) { os.Stderr = stderr }(os.Stderr)
	os.Stderr = log
	defer clearProgress()
	if setStatus(strings.Repeat("table 3, ", 30)); statusLine.width >= terminalWidth(log) {
		t.Errorf("the line takes %d columns", statusLine.width)
	}
}

func TestAPlanIsPrintedInWholeLines(t *testing.T) {
	plan := filepath.Join(t.TempDir(), "plan.toml")
	if err := os.WriteFile(plan, []byte("title = 'a'"), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.CommandContext(t.Context(), "sentiglot", "experiment", plan, "--print").Output(); string(out) != "title = 'a'\n" {
		t.Errorf("got %q, %v", out, err)
	}
}
