package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot/internal/nn"
	"github.com/sentiglot/sentiglot/internal/prepare"
	"github.com/sentiglot/sentiglot/vectors"
)

const (
	// noWord is the one token of a text in which no word has a vector. Its own is zeros.
	noWord = 0
	// windowWords is about as far back as an LSTM remembers.
	windowWords = 128
	// keptValues bounds a table between texts, at 16 MB.
	keptValues = 1 << 22
)

// Words is a word table that grows by each word that its Reader meets, so that a
// word outside the vocabulary can be a token too. It is for one goroutine at a time.
type Words struct {
	Reader *Reader
	Param  *nn.Param
	// Table holds the rows of Param.
	Table nn.Floats

	space      *vectors.Space
	uncomposed map[string]string
	met        map[string]word
	strange    []bool // for each text read, whether none of its words is in the vocabulary
}

type word struct {
	token int32 // noWord if it has no vector
	known bool  // it is in the vocabulary
}

// Words returns a new table of the model's word vectors.
func (r *Recurrent) Words() *Words {
	w := &Words{Table: make(nn.Floats, r.Dim()), space: r.space, uncomposed: r.uncomposed, met: map[string]word{}}
	w.Reader = r.model.prepared(&Reader{Tokenize: w.tokenize, Room: windowWords})
	w.Param = &nn.Param{Cols: r.Dim(), Values: &w.Table}
	return w
}

func (w *Words) tokenize(dst []int32, text string) []int32 {
	start, known := len(dst), false
	for _, spelling := range w.space.Split(text) {
		found, ok := w.met[spelling]
		if !ok {
			found = w.add(spelling)
			w.met[strings.Clone(spelling)] = found
		}
		if known = known || found.known; found.token != noWord {
			dst = append(dst, found.token)
		}
	}
	if w.strange = append(w.strange, !known); len(dst) == start {
		dst = append(dst, noWord)
	}
	return dst
}

// uncomposed lets texts, which are read in NFC, reach all of a vocabulary. Bengali
// and Hindi, for two, are often written in another form.
func uncomposed(space *vectors.Space) map[string]string {
	words := map[string]string{}
	for _, word := range slices.Backward(space.Words()) {
		if composed := prepare.Composed(word); composed != word {
			if _, listed := space.Index(composed); !listed {
				words[composed] = word
			}
		}
	}
	return words
}

// add looks a word up as it is written, then in lower case, and then by its parts.
func (w *Words) add(spelling string) (found word) {
	for _, form := range [2]string{spelling, strings.ToLower(spelling)} {
		spelling = cmp.Or(w.uncomposed[form], form)
		if _, found.known = w.space.Index(spelling); found.known {
			break
		}
	}
	// Every vocabulary has punctuation, and pieces spell another script as ▁ and <unk>.
	found.known = found.known && spelling != "<unk>" && strings.Trim(spelling, `▁.,:;!?'"-…¡¿`) != ""
	size, dim := len(w.Table), w.space.Dim()
	if w.Table = slices.Grow(w.Table, dim); w.space.Vector(w.Table[size:size+dim], spelling) {
		w.Table, found.token = w.Table[:size+dim], int32(size/dim)
	}
	return found
}

// forget starts on new texts, and empties a table that has grown large.
func (w *Words) forget() {
	if w.strange = w.strange[:0]; len(w.met)*w.space.Dim() > keptValues {
		w.Table, w.met = make(nn.Floats, w.space.Dim()), map[string]word{}
	}
}
