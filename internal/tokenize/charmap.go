package tokenize

import (
	"encoding/binary"
	"errors"
	"strings"
	"unicode/utf8"
)

// A charMap is SentencePiece's precompiled normalisation: a trie in the format
// of darts-clone, whose values are offsets of NUL-terminated replacements.
type charMap struct {
	units        []dartsUnit
	replacements string
	plain        [256]bool // ASCII that stays as it is unless a mark follows
}

type dartsUnit uint32

func (u dartsUnit) label() uint32  { return uint32(u) & (1<<31 | 0xff) }
func (u dartsUnit) isValue() bool  { return u>>31 != 0 }
func (u dartsUnit) hasValue() bool { return u&(1<<8) != 0 }
func (u dartsUnit) value() int     { return int(u &^ (1 << 31)) }
func (u dartsUnit) offset() uint32 { return uint32(u>>10) << (u >> 6 & 8) }

var errCharMap = errors.New("the precompiled character map is corrupt")

// parseCharMap splits and checks a map as tokenizer files store it.
func parseCharMap(data []byte) (units []dartsUnit, replacements []byte, err error) {
	if len(data) < 4 {
		return nil, nil, errCharMap
	}
	count := int(binary.LittleEndian.Uint32(data) / 4)
	if data = data[4:]; count == 0 || count > len(data)/4 {
		return nil, nil, errCharMap
	}
	units, replacements = make([]dartsUnit, count), data[4*count:]
	for i := range units {
		units[i] = dartsUnit(binary.LittleEndian.Uint32(data[4*i:]))
	}
	for i, u := range units {
		if u.isValue() || !u.hasValue() {
			continue
		}
		at := uint32(i) ^ u.offset()
		if at >= uint32(count) {
			return nil, nil, errCharMap
		}
		if v := units[at].value(); v >= len(replacements) || !utf8.RuneStart(replacements[v]) {
			return nil, nil, errCharMap
		}
	}
	if !utf8.Valid(replacements) {
		return nil, nil, errCharMap
	}
	return units, replacements, nil
}

func newCharMap(units []dartsUnit, replacements string) *charMap {
	m := &charMap{units: units, replacements: replacements}
	for c := ' '; c < utf8.RuneSelf; c++ {
		_, mapped := m.lookup(string(c))
		m.plain[c] = !mapped
	}
	return m
}

// lookup returns the replacement for the shortest prefix of s that has one.
func (m *charMap) lookup(s string) (string, bool) {
	to, n := m.match(s, false)
	return to, n > 0
}

// match returns the replacement for the shortest or longest prefix of s that
// has one, and the length of that prefix, which is 0 if there is none.
func (m *charMap) match(s string, longest bool) (to string, n int) {
	at := m.units[0].offset()
	for i := 0; i < len(s) && s[i] != 0 && (longest || n == 0); i++ {
		at ^= uint32(s[i])
		if uint(at) >= uint(len(m.units)) || m.units[at].label() != uint32(s[i]) {
			break
		}
		u := m.units[at]
		at ^= u.offset()
		if u.hasValue() {
			to, _, _ = strings.Cut(m.replacements[m.units[at].value():], "\x00")
			n = i + 1
		}
	}
	return to, n
}

// normalize follows Hugging Face tokenizers, not SentencePiece: a grapheme
// under six bytes is replaced whole if any prefix of it is in the map, which
// can lose its marks, and a longer one is replaced character by character.
func (m *charMap) normalize(dst []byte, s string) []byte {
	copied := 0
	for i := 0; i < len(s); {
		if m.plain[s[i]] && (i+1 == len(s) || s[i+1] < utf8.RuneSelf) {
			i++
			continue
		}
		end := i + graphemeLen(s[i:])
		whole := end-i < 6
		for i < end {
			_, n := utf8.DecodeRuneInString(s[i:])
			if whole {
				if to, ok := m.lookup(s[i:end]); ok {
					dst = append(append(dst, s[copied:i]...), to...)
					i, copied = end, end
					break
				}
			} else if to, ok := m.lookup(s[i : i+n]); ok {
				dst = append(append(dst, s[copied:i]...), to...)
				copied = i + n
			}
			i, whole = i+n, false
		}
	}
	return append(dst, s[copied:]...)
}
