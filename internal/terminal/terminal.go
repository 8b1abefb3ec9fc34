// Package terminal keeps users' text from controlling a terminal.
package terminal

import "unicode"

// Harmless replaces what a terminal would obey, or reorder a line by, instead of showing it.
func Harmless(r rune) rune {
	if r != '\n' && r != '\t' && (unicode.IsControl(r) || r >= 0x202a && r <= 0x202e || r >= 0x2066 && r <= 0x2069) {
		return unicode.ReplacementChar
	}
	return r
}
