package tokenize

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// A SentencePiece divides text as the sentencepiece library does, which differs
// in places from what Hugging Face makes of the same file. It adds no start or
// end token, and is safe for concurrent use.
type SentencePiece struct {
	spModel
	normal  *charMap // nil if text stays as it is
	space   string
	vocab   trie // the pieces that text can spell
	user    trie // those among them that are never normalised or merged; nil if none
	unknown int32
	byteIDs []int32 // nil without byte fallback

	scores       []float32 // unigram, by id
	unknownScore float32
	ranks        []uint32 // BPE, by id
	byWord       bool     // BPE: no piece spans two words
}

// ReadSentencePiece returns the tokenizer in the bytes of a model file, of type
// unigram or BPE. It keeps no reference to them.
func ReadSentencePiece(data []byte) (*SentencePiece, error) {
	m, err := parseSentencePiece(data)
	if err != nil {
		return nil, err
	}
	sp := &SentencePiece{spModel: *m, space: " ", unknown: -1, byWord: true}
	if sp.charMap = nil; len(m.charMap) > 0 {
		units, replacements, err := parseCharMap(m.charMap)
		if err != nil {
			return nil, err
		}
		sp.normal = newCharMap(units, string(replacements))
	}
	if m.escape {
		sp.space = "▁"
	}
	var vocab, user []entry
	byteIDs := map[string]int32{}
	for id, p := range m.pieces {
		e := entry{p.text, int32(id)}
		switch p.kind {
		case pieceUnknown:
			sp.unknown = e.value
		case pieceByte:
			byteIDs[p.text] = e.value
		case pieceUnused:
			if m.algorithm == spBPE {
				return nil, unsupported("a SentencePiece BPE model with unused pieces")
			}
		case pieceUser:
			user = append(user, e)
			fallthrough
		case pieceNormal:
			vocab = append(vocab, e)
			sp.byWord = sp.byWord && !strings.Contains(p.text[1:], sp.space)
		}
	}
	if sp.vocab, _ = newTrie(vocab); len(user) > 0 {
		sp.user, _ = newTrie(user)
	}
	for b := 0; m.byteFallback && b < 256; b++ {
		id, ok := byteIDs[fmt.Sprintf("<0x%02X>", b)]
		if !ok {
			return nil, errSentencePiece
		}
		sp.byteIDs = append(sp.byteIDs, id)
	}
	switch {
	case sp.unknown < 0:
		return nil, errSentencePiece
	case m.algorithm == spBPE:
		sp.rankPieces()
	default:
		sp.scorePieces()
	}
	return sp, nil
}

func (sp *SentencePiece) rankPieces() {
	falling := func(a, b float32) int { return cmp.Compare(b, a) }
	scores := make([]float32, len(sp.pieces))
	for id, p := range sp.pieces {
		scores[id] = p.score
	}
	slices.SortFunc(scores, falling)
	sp.ranks = make([]uint32, len(scores))
	for id, p := range sp.pieces {
		better, _ := slices.BinarySearchFunc(scores, p.score, falling)
		sp.ranks[id] = uint32(better) + 1
	}
}

func (sp *SentencePiece) scorePieces() {
	worst := float32(math.MaxFloat32)
	sp.scores = make([]float32, len(sp.pieces))
	for id, p := range sp.pieces {
		switch sp.scores[id] = p.score; p.kind {
		case pieceNormal:
			worst = min(worst, p.score)
		case pieceUser: // it beats any other division of its text
			sp.scores[id] = float32(0.1 * float64(len(p.text)-1))
		}
	}
	sp.unknownScore = worst - unknownPenalty
}

// Size returns the number of pieces.
func (sp *SentencePiece) Size() int { return len(sp.pieces) }

// Piece returns the text of an id.
func (sp *SentencePiece) Piece(id int32) string { return sp.pieces[id].text }

// Append appends the ids of text. Each byte that is not valid UTF-8 reads as U+FFFD.
func (sp *SentencePiece) Append(ids []int32, text string) []int32 {
	for id := range sp.Pieces(text) {
		ids = append(ids, id)
	}
	return ids
}

// Pieces yields the id and the text of each piece. With the unknown id comes
// the text that it stands for.
func (sp *SentencePiece) Pieces(text string) iter.Seq2[int32, string] {
	return func(yield func(int32, string) bool) {
		sc := scratches.Get().(*scratch)
		defer sc.release(text)
		sc.part = sp.normalize(sc.part[:0], text)
		s := asString(sc.part)
		if sc.found = sc.found[:0]; sp.algorithm == spBPE {
			sp.merge(s, sc)
		} else {
			sp.divide(s, sc)
		}
		for found := sc.found; len(found) > 0; {
			id, length := found[0].id, found[0].length
			for found = found[1:]; id == sp.unknown && len(found) > 0 && found[0].id == id; found = found[1:] {
				length += found[0].length
			}
			if !sp.emit(id, s[:length], yield) {
				return
			}
			s = s[length:]
		}
	}
}

func (sp *SentencePiece) emit(id int32, s string, yield func(int32, string) bool) bool {
	switch {
	case id != sp.unknown:
		return yield(id, sp.Piece(id))
	case sp.byteIDs == nil:
		return yield(id, strings.Clone(s))
	}
	for i := range len(s) {
		if id := sp.byteIDs[s[i]]; !yield(id, sp.Piece(id)) {
			return false
		}
	}
	return true
}

// userPiece returns the length of the user's piece that s starts with, or 0.
func (sp *SentencePiece) userPiece(s string) (n int) {
	if sp.user != nil {
		_, n = sp.user.longest(sp.user[0], s)
	}
	return n
}

// normalizePrefix returns what the first n bytes of s become.
func (sp *SentencePiece) normalizePrefix(s string) (to string, n int) {
	if n = sp.userPiece(s); n > 0 {
		return s[:n], n
	}
	if sp.normal != nil {
		if to, n = sp.normal.match(s, true); n > 0 {
			return to, n
		}
	}
	r, n := utf8.DecodeRuneInString(s)
	if r == utf8.RuneError {
		return "\ufffd", n
	}
	return s[:n], n
}

func (sp *SentencePiece) normalize(dst []byte, s string) []byte {
	for sp.squeeze && s != "" {
		to, n := sp.normalizePrefix(s)
		if to != " " {
			break
		}
		s = s[n:]
	}
	if s == "" {
		return dst
	}
	if sp.addSpace && !sp.spaceIsSuffix {
		dst = append(dst, sp.space...)
	}
	for afterSpace := true; s != ""; {
		to, n := sp.normalizePrefix(s)
		if s = s[n:]; afterSpace && sp.squeeze {
			to = strings.TrimLeft(to, " ")
		}
		for i := range len(to) {
			if afterSpace = to[i] == ' '; afterSpace {
				dst = append(dst, sp.space...)
			} else {
				dst = append(dst, to[i])
			}
		}
	}
	for sp.squeeze && bytes.HasSuffix(dst, []byte(sp.space)) {
		dst = dst[:len(dst)-len(sp.space)]
	}
	if sp.addSpace && sp.spaceIsSuffix {
		dst = append(dst, sp.space...)
	}
	return dst
}

// divide finds the most probable division of the whole text. The reference
// sums in float32, whose rounding decides between divisions that tie.
func (sp *SentencePiece) divide(s string, sc *scratch) {
	best := viterbi(sp.vocab, sp.scores, sp.unknown, sp.unknownScore, s, sc)
	for end := len(s); end > 0; end -= int(best[end].length) {
		sc.found = append(sc.found, best[end])
	}
	slices.Reverse(sc.found)
}

// merge starts from characters, and joins the neighbours that make the best piece.
func (sp *SentencePiece) merge(s string, sc *scratch) {
	flush := func() {
		for _, sym := range sc.mergeSymbols(func(left, right *symbol) (uint32, int32) {
			if id := sp.vocab.get(s[left.start:right.end]); id >= 0 {
				return sp.ranks[id], id
			}
			return 0, 0
		}) {
			if sym.id < 0 {
				sym.id = sp.unknown
			}
			sc.found = append(sc.found, path{id: sym.id, length: sym.end - sym.start})
		}
		sc.symbols = sc.symbols[:0]
	}
	sc.symbols = sc.symbols[:0]
	for at, n := 0, 0; at < len(s); at += n {
		n = sp.userPiece(s[at:])
		alone := n > 0
		if !alone {
			_, n = utf8.DecodeRuneInString(s[at:])
		}
		if alone || sp.byWord && s[at:at+n] == sp.space {
			flush()
		}
		sc.symbols = append(sc.symbols, symbol{id: sp.vocab.get(s[at : at+n]), start: int32(at), end: int32(at + n)})
		if alone {
			flush()
		}
	}
	flush()
}
