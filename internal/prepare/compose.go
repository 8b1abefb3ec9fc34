package prepare

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Composed returns a text in NFC, so that it does not matter how its accents are encoded.
// norm takes as long to find that nothing changes as an ngram model does to score, so it
// is asked only about the runs of characters that are not settled.
func Composed(text string) string {
	for i := 0; i < len(text); i++ {
		// These bytes start only settled characters, or none.
		if b := text[i]; b < 0xcc || b&^1 == 0xd0 || b-0xe4 <= 0xe9-0xe4 {
			continue
		} else if i+1 < len(text) && uint16(b)<<8+uint16(text[i+1])-0xd89b <= 0xd98a-0xd89b { // Arabic letters
			continue
		}
		run := strings.IndexFunc(text[i:], settled)
		if run < 0 {
			run = len(text) - i
		}
		if run > 0 {
			_, before := utf8.DecodeLastRuneInString(text[:i])
			if !norm.NFC.IsNormalString(text[i-before : i+run]) {
				return norm.NFC.String(text)
			}
			i += run - 1
		}
	}
	return text
}

// settled holds for common characters that NFC neither changes nor joins to the one before.
func settled(r rune) bool {
	within := func(first, last rune) bool { return first <= r && r <= last }
	return r < 0x300 || within(0x400, 0x47f) || within(0x61b, 0x64a) || // Latin, Cyrillic and Arabic
		within(0x2002, 0x20cf) || within(0x3000, 0x3029) || within(0xff00, 0xff60) || // punctuation
		within(0x4000, 0x9fff) || within(0x1f000, 0x1ffff) // ideographs and emoji
}
