package cache

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestEncodingsDropWhatWentUnusedLongest(t *testing.T) {
	const width = 1000
	folder := t.TempDir()
	e := NewEncodings(folder, "an encoder", width, 3*4*width+2000)
	has := func(i byte) bool {
		vector := make([]float32, width)
		wanted := map[Hash][]float32{{i}: vector}
		e.Take(wanted)
		return len(wanted) == 0 && vector[width-1] == float32(i)
	}
	for i := range byte(5) {
		for _, info := range list(e.folder, encodingsExtension) { // A clock may be too coarse to order them.
			if err := os.Chtimes(filepath.Join(e.folder, info.Name()), time.Time{}, info.ModTime().Add(-time.Hour)); err != nil {
				t.Fatal(err)
			}
		}
		e.Put([]Hash{{i}}, slices.Repeat([]float32{float32(i)}, width))
		has(0)
	}
	if got := []bool{has(0), has(1), has(2), has(3), has(4)}; !slices.Equal(got, []bool{true, false, false, true, true}) {
		t.Errorf("it has %v", got)
	}

	stranger := filepath.Join(e.folder, "notes.txt")
	if err := os.WriteFile(stranger, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	_, before := Sizes(folder)
	err := ClearEncodings(folder)
	if left, _ := os.ReadDir(e.folder); err != nil || before < 3*4*width || before > e.limit || len(left) != 1 {
		t.Errorf("clearing %d bytes left %v (%v)", before, left, err)
	}
}
