package table

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAWildcardThatFindsOnlyHiddenFiles(t *testing.T) {
	folder := t.TempDir()
	for _, name := range []string{".DS_Store", "~$posts.xlsx"} {
		if err := os.WriteFile(filepath.Join(folder, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := Open(t.Context(), []string{filepath.Join(folder, "*")}, Options{}); err == nil {
		t.Error("a Reader with no source was opened")
	}
}
