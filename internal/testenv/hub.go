package testenv

import (
	"errors"
	"os"
	"testing"

	"github.com/sentiglot/sentiglot/internal/hub"
)

// HubFile returns the path of a file of a model on the hub, in the user's
// Hugging Face cache. It downloads the file only in CI, so that a plain
// `go test` never fetches gigabytes unasked.
func HubFile(t testing.TB, repo, name string) string {
	t.Helper()
	snapshot, err := hub.Client{Offline: os.Getenv("CI") == ""}.Snapshot(t.Context(), repo, "")
	var path string
	if err == nil {
		path, err = snapshot.File(t.Context(), name)
	}
	if errors.Is(err, hub.ErrUnavailable) {
		Missing(t, "needs %s of %s, which CI=1 or `sentiglot model pull` downloads: %v", name, repo, err)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}
