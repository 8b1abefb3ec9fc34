package tokenize

import (
	"strings"
	"testing"
)

func TestFastBPE(t *testing.T) {
	const codes, vocabulary = "t e 9\ns t 8\nte st 7\nte s</w> 6\n", "te@@ 9\ntest@@ 7\ns 5\n"
	for _, newline := range []string{"\n", "\r\n", "\r", "\n\n"} {
		m, err := ReadFastBPE("\ufeff"+strings.ReplaceAll(codes, "\n", newline), strings.ReplaceAll(vocabulary, "\n", newline))
		check(t, err)
		for word, want := range map[string]string{"tests": "test@@ s", "tes": "te@@ s", "sté": "s@@ t@@ é"} {
			var pieces []string
			if m.Divide(word, func(piece string) { pieces = append(pieces, piece) }); strings.Join(pieces, " ") != want {
				t.Errorf("%q: got %q, want %q", newline, pieces, want)
			}
		}
	}
	if _, err := ReadFastBPE(vocabulary, codes); err == nil || !strings.Contains(err.Error(), "line 1 of the BPE codes") {
		t.Errorf("the two files in each other's places give %v", err)
	}
}
