package sentiglot

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// A program that imports the library gets none of what the commands, the server
// and the file formats need.
func TestTheLibraryImportsLittle(t *testing.T) {
	allowed := []string{
		"github.com/sentiglot/sentiglot", "golang.org/x/sync", "golang.org/x/sys", "golang.org/x/text",
		"github.com/edsrzf/mmap-go", "github.com/gofrs/flock", // the caches
		"github.com/blevesearch/snowballstem",                         // the SVM's stemmers
		"github.com/klauspost/compress", "google.golang.org/protobuf", // packed vectors, SentencePiece
	}
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", ".", "./models/base", "./models/small", "./models/tiny")
	for _, module := range slices.Compact(slices.Sorted(strings.FieldsSeq(string(must(list.Output()))))) {
		if !slices.Contains(allowed, module) {
			t.Errorf("the library imports %s", module)
		}
	}
}
