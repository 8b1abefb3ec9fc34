package tokenize

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// A FastBPE divides words by the codes of fastBPE or subword-nmt. A piece that
// does not end its word ends in "@@". It is safe for concurrent use.
type FastBPE struct {
	ids    map[string]int32 // of the symbols; one that ends a word ends in endOfWord
	merges mergeTable
	halves []halves // by id
	known  map[string]bool
}

// halves is the merge that makes a symbol. A single character has none.
type halves struct {
	left, right int32
	cut         int // the bytes of left
}

const endOfWord = "</w>"

// ReadFastBPE takes the codes, whose lines are "left right count", and the
// vocabulary, whose lines are "piece count".
func ReadFastBPE(codes, vocabulary string) (*FastBPE, error) {
	lines := strings.Count(codes, "\n") + strings.Count(codes, "\r") + 1
	if lines >= maxValue {
		return nil, fmt.Errorf("there are %d BPE codes, which is too many", lines)
	}
	m := &FastBPE{ids: make(map[string]int32, lines), merges: newMergeTable(lines), known: map[string]bool{}}
	id := func(symbol string) int32 {
		id, ok := m.ids[symbol]
		if !ok {
			id = int32(len(m.halves))
			m.ids[symbol], m.halves = id, append(m.halves, halves{})
		}
		return id
	}
	err := eachLine("BPE codes", codes, 3, func(rank int, fields []string) {
		left, right, whole := id(fields[0]), id(fields[1]), id(fields[0]+fields[1])
		if slot := m.merges.slot(left, right); slot.rank == 0 {
			*slot = merge{left, right, uint32(rank), whole}
		}
		if m.halves[whole].cut == 0 {
			m.halves[whole] = halves{left, right, len(fields[0])}
		}
	})
	if err != nil {
		return nil, err
	}
	return m, eachLine("BPE vocabulary", vocabulary, 2, func(_ int, fields []string) { m.known[fields[0]] = true })
}

// eachLine calls visit with the number, from 1, and the fields of each line that has any.
func eachLine(what, text string, count int, visit func(number int, fields []string)) error {
	number, empty := 0, true
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, "\ufeff"))
	for line := range strings.Lines(text) {
		number++
		// Pieces may hold other white space.
		fields := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\n' })
		if len(fields) == 0 {
			continue
		} else if len(fields) != count {
			return fmt.Errorf("line %d of the %s is not %d fields with spaces between", number, what, count)
		}
		visit(number, fields)
		empty = false
	}
	if empty {
		return fmt.Errorf("the file of the %s is empty", what)
	}
	return nil
}

// Divide calls emit with each piece of a word, which must be valid UTF-8.
func (m *FastBPE) Divide(word string, emit func(piece string)) {
	sc := scratches.Get().(*scratch)
	defer sc.release(word)
	sc.symbols = sc.symbols[:0]
	marked := word + endOfWord
	for start, r := range word {
		end := start + utf8.RuneLen(r)
		text := word[start:end]
		if end == len(word) {
			text = marked[start:]
		}
		id, ok := m.ids[text]
		if !ok {
			id = -1
		}
		sc.symbols = append(sc.symbols, symbol{id: id, start: int32(start), end: int32(end)})
	}
	for _, s := range sc.mergeSymbols(m.merges.find) {
		m.emitKnown(s.id, word[s.start:s.end], int(s.end) == len(word), emit)
	}
}

// emitKnown undoes merges until each piece is in the vocabulary or is one character.
func (m *FastBPE) emitKnown(id int32, text string, last bool, emit func(string)) {
	piece := text
	if !last {
		piece += "@@"
	}
	if m.known[piece] || id < 0 || m.halves[id].cut == 0 || m.halves[id].cut >= len(text) {
		emit(piece)
		return
	}
	h := m.halves[id]
	m.emitKnown(h.left, text[:h.cut], false, emit)
	m.emitKnown(h.right, text[h.cut:], last, emit)
}
