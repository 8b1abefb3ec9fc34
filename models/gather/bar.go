package main

import (
	"log"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// barredFiles are those whose texts no ready model may learn: every test split, the
// code-mixed corpora that are tested zero-shot, and the rows that anything is chosen on.
var barredFiles = []string{
	"*/*.test.*", "en-es-cs/*", "sentimix/en-es.*",
	"umsab/*.dev.*", "sentimix/en-hi.dev.*", "parlasent/*.dev.*", "wccrs-hotels/*.dev.*", "nusax/*.dev.*", "afrisenti/*.dev.*", "husst/*.dev.*",
	"czech-facebook/*", "senticomments/*", "swe-emoji/*",
}

// A barrier knows texts again after they were cleaned, garbled or cut short.
type barrier struct {
	starts map[string]bool
	runs   map[uint64]bool
}

// bar returns the barrier of those files. It also has the corpora that are left out,
// since some share texts with others.
func bar(left []corpus) barrier {
	var rows []row
	for _, pattern := range barredFiles {
		rows = append(rows, read("sentiment/"+pattern)...)
	}
	for _, c := range left {
		if c.first.rows > 0 {
			rows = append(rows, read("sentiment/"+c.files)...)
		}
	}
	return barrierOf(rows)
}

func barrierOf(rows []row) barrier {
	b := startsOf(rows)
	for _, r := range rows {
		for _, run := range runs(letters(r.text)) {
			b.runs[run] = true
		}
	}
	return b
}

// startsOf returns a barrier that knows texts only by how they start.
func startsOf(rows []row) barrier {
	b := barrier{map[string]bool{}, map[uint64]bool{}}
	for _, r := range rows {
		b.starts[start(letters(r.text))] = true
	}
	return b
}

var noise = regexp.MustCompile(`http\S*|@\w+|\brt\b|&\w+;|:[a-z_]+:`)

// letters returns those of a text or, with none, all of it. It leaves out the accented
// ones of Latin, since UTF-8 that was read as Windows-1252 turns into those.
func letters(text string) []rune {
	kept := slices.DeleteFunc([]rune(noise.ReplaceAllString(strings.ToLower(text), "")), func(r rune) bool {
		return !unicode.IsLetter(r) || 0x80 <= r && r < 0x300
	})
	if len(kept) == 0 {
		return []rune(text)
	}
	return kept
}

func start(letters []rune) string { return string(letters[:min(40, len(letters))]) }

// runs returns a hash of every twenty letters in a row.
func runs(letters []rune) (hashes []uint64) {
	for i := 20; i <= len(letters); i++ {
		var hash uint64
		for _, r := range letters[i-20 : i] {
			hash = (hash + uint64(r)) * 0x9e3779b97f4a7c15
		}
		hashes = append(hashes, hash)
	}
	return hashes
}

// bars reports whether a row starts as a barred text does, or is for the most part in some.
func (b barrier) bars(r row) bool {
	own := letters(r.text)
	all := runs(own)
	fresh := len(slices.DeleteFunc(slices.Clone(all), func(run uint64) bool { return b.runs[run] }))
	return b.starts[start(own)] || 2*fresh < len(all)
}

// drop returns the rows that are not barred.
func (b barrier) drop(rows []row) []row { return slices.DeleteFunc(slices.Clone(rows), b.bars) }

// filter is drop, and also keeps only the first copy of each text.
func (b barrier) filter(rows []row) []row {
	seen := map[string]bool{}
	return slices.DeleteFunc(b.drop(rows), func(r row) bool {
		k := start(letters(r.text))
		repeated := seen[k]
		seen[k] = true
		return repeated
	})
}

// check stops the program if any of the rows is barred.
func (b barrier) check(rows []row) {
	if n := len(rows) - len(b.drop(rows)); n > 0 {
		log.Fatalf("%d barred rows were about to be written", n)
	}
}
