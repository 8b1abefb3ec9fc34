package main

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/jedib0t/go-pretty/v6/text"
)

// statusLine is the last line of standard error, which a bar draws over.
var statusLine struct {
	sync.Mutex
	width int // of what is on it
}

func setStatus(line string) {
	statusLine.Lock()
	defer statusLine.Unlock()
	if line == "" && statusLine.width == 0 {
		return
	}
	line = text.Snip(line, terminalWidth(os.Stderr)-1, "")
	// Spaces clear the line on consoles that know no escape sequences.
	fmt.Fprint(os.Stderr, "\r", strings.Repeat(" ", statusLine.width), "\r", line)
	statusLine.width = text.StringWidthWithoutEscSequences(line)
}

// clearProgress removes the bar. Call it before printing results.
func clearProgress() { setStatus("") }

// newProgress returns a function that draws a bar on a terminal, with the rate
// and the time left, and does nothing elsewhere. It takes the units done and
// the fraction of the whole that they make, or -1 if that is unknown.
func newProgress(title, unit string) func(done int, fraction float64) {
	if !isTerminal(os.Stderr) {
		return func(int, float64) {}
	}
	var started, drawn time.Time
	var first int
	var firstFraction float64
	return func(done int, fraction float64) {
		now := time.Now()
		// Rates run from the first call: what came before may have been resumed.
		if started.IsZero() || done < first {
			started, drawn, first, firstFraction = now, now, done, fraction
		}
		if now.Sub(drawn) < 200*time.Millisecond {
			return
		}
		drawn = now
		elapsed := now.Sub(started)
		line := fmt.Sprintf("%d %s, %.0f a second", done, unit, float64(done-first)/elapsed.Seconds())
		if fraction = min(fraction, 1); fraction > max(firstFraction, 0) {
			const cells = 16
			left := time.Duration(float64(elapsed) * (1 - fraction) / (fraction - firstFraction))
			line = fmt.Sprintf("[%-*s] %3.0f%%  %s, %s left", cells, strings.Repeat("=", int(fraction*cells)), 100*fraction, line, left.Round(time.Second))
		}
		setStatus(oneLine(title) + " " + line)
	}
}

// downloadProgress announces each large file, in a log too, and draws a bar for it.
func downloadProgress() func(file string, done, total int64) {
	var mu sync.Mutex
	bars := map[string]func(int, float64){}
	return func(file string, done, total int64) {
		if total < 1e6 {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		if bars[file] == nil {
			notef("downloading %s (%d MB)", file, total/1e6)
			bars[file] = newProgress("downloading", "MB")
		}
		bars[file](int(done/1e6), float64(done)/float64(total))
	}
}

// newStatus returns a function that redraws a line on a terminal, and adds one to a log now and then.
func newStatus() func(format string, args ...any) {
	show, every := setStatus, 200*time.Millisecond
	if !isTerminal(os.Stderr) {
		show, every = func(line string) { notef("%s", line) }, 30*time.Second
	}
	var shown time.Time
	return func(format string, args ...any) {
		if time.Since(shown) > every {
			shown = time.Now()
			show(oneLine(fmt.Sprintf(format, args...)))
		}
	}
}
