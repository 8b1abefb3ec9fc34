package main

import (
	"testing"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/sentiglot/sentiglot"
)

func TestOnlyOurColoursReachTheTerminal(t *testing.T) {
	text.EnableColors()
	got := formatExplanation("so\x1b bad\u202e\r\nfine\a", sentiglot.Explanation{
		Label: "negative", Probabilities: []float32{0.8, 0.2},
		Words: []sentiglot.Word{
			{Text: "so", Start: 0, End: 2, Contribution: 0.01, Favours: "negative"},
			{Text: "bad\u202e", Start: 4, End: 10, Contribution: 0.5, Favours: "negative"},
			{Text: "fine", Start: 12, End: 16, Contribution: -0.2, Favours: "positive"},
		},
	})
	const want = "\x1b[31mnegative\x1b[0m 0.80\n  so\ufffd \x1b[31;7mbad\ufffd\x1b[0m\n  \x1b[32mfine\x1b[0m\ufffd\n" +
		"    +0.500  \x1b[31mbad\ufffd\x1b[0m\n    -0.200  \x1b[32mfine\x1b[0m\n    +0.010  \x1b[31mso\x1b[0m\n\n"
	if got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
