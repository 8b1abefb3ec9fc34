package prepare

import "cmp"

const sidewaysEyes = ":=;"

var (
	// Brackets and D are mouths wherever they stand.
	sureMouths = []string{"([{", "D)]}"}
	// These may also start a word or a path. So may a tongue, which no mirrored face has.
	unsureMouths = []string{"oO", `/\`, "vV", "sS", "|"}
)

func (w *word) hearts(i int) (end int) {
	for w.at(i) == '<' {
		if i = w.run(w.optional(w.run(i, "<"), "/"), "3"); i == 0 {
			break
		}
		end = i
	}
	return end
}

func (w *word) isNose(i int) bool { return !plainOr(" ")(w.at(i)) }

// western finds a face that lies on its side, eyes first.
func (w *word) western(i int) int {
	if i = w.optional(i, ">"); !w.is(i, sidewaysEyes) {
		return 0
	}
	if end := w.mouth(i + 1); end > 0 || !w.isNose(i+1) && !w.is(i+1, "oO") {
		return end
	}
	return w.mouth(i + 2)
}

func (w *word) mouth(i int) int {
	for end := cmp.Or(w.run(i, "pPd3"), w.run(i, unsureMouths...)); end > i; end-- {
		if !isWord(w.at(end)) || w.spells(end, "RT", "rt", "Rt") > 0 {
			return end
		}
	}
	return w.run(i, sureMouths...)
}

// mirrored finds a face whose mouth comes first, at the start of a word only.
func (w *word) mirrored(i int) int {
	if i > 0 {
		return 0
	}
	end := cmp.Or(w.run(0, sureMouths...), w.run(0, unsureMouths...))
	if end > 0 && !w.is(end, sidewaysEyes) && w.isNose(end) {
		end++
	}
	if end == 0 || !w.is(end, sidewaysEyes) {
		return 0
	}
	return w.optional(end+1, "<")
}

// between finds the mouth of an upright face.
func (w *word) between(i int) int { return cmp.Or(w.spells(i, "."), w.run(i, "_-")) }

// eyes finds an upright face with no outline, such as ^_^ or >.<.
func (w *word) eyes(i int) int {
	switch eye := w.at(i); {
	case w.is(i, "♥0oO°vV$tTxX;ಠ@ʘ•・◕^¬*"):
		if end := w.between(i + 1); end > 0 && w.at(end) == eye {
			return end + 1
		}
	case eye == '<' || eye == '>':
		if end := w.run(i+1, "._-"); end > 0 && w.is(end, "<>") {
			return end + 1
		}
	case eye == '.':
		if end := w.run(i+1, "_"); end > 0 && w.at(end) == '.' {
			return end + 1
		}
	}
	return w.spells(i, "--'", `--"`)
}

// stare finds o.O and the like.
func (w *word) stare(i int) int {
	if w.is(i, "oO") {
		if end := w.between(i + 1); end > 0 && w.is(end, "oO") {
			return end + 1
		}
	}
	return 0
}

// easternFace finds symbols between two outlines or arms.
func (w *word) easternFace(i int) int {
	left := w.run(i, `＼\ƪԄ(（<>;ヽ-=~*`)
	if left > 0 && w.eastern == nil {
		w.eastern = make([]int, len(w.runes)+1)
		for j := len(w.runes) - 1; j > 0; j-- {
			w.eastern[j] = w.inEastern(j)
		}
	}
	for ; left > i; left-- {
		if w.eastern[left] > 0 {
			return w.eastern[left]
		}
	}
	return 0
}

// inEastern returns the end of a face whose features start at i, given that of
// each later place.
func (w *word) inEastern(i int) int {
	symbol := 0
	if !plainOr("()*:=-")(w.at(i)) {
		symbol = i + 1
	}
	for _, next := range [2]int{w.eyes(i), symbol} {
		if next == 0 {
			continue
		}
		if end := cmp.Or(w.eastern[next], w.run(next, `-=);'"<>ʃ）/／ノﾉ丿╯σっµ~*`)); end > 0 {
			return end
		}
	}
	return 0
}

func (w *word) arrow(i int) int {
	if end := w.skip(i, func(r rune) bool { return '←' <= r && r <= '⇿' }); end > i {
		return end
	}
	shaft := w.skip(w.skip(i, among("<")), among("-―—="))
	if head := w.run(shaft, ">"); head > 0 || w.at(i) != '<' {
		return head
	}
	return shaft
}
