package hub

import (
	"slices"
	"testing"
	"time"
)

// Hurry shortens the pauses between attempts until the test ends.
func Hurry(t *testing.T) {
	old := pauses
	pauses = slices.Repeat([]time.Duration{time.Millisecond}, len(old))
	t.Cleanup(func() { pauses = old })
}
