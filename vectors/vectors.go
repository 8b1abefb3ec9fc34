// Package vectors reads, trains and writes word vectors: those of fastText,
// word2vec, GloVe and BPEmb.
package vectors

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/tokenize"
	"github.com/sentiglot/sentiglot/internal/wordvec"
)

// A Space gives words their vectors. It never changes, and is safe for
// concurrent use until it is closed.
type Space struct {
	words []string
	index map[string]int32
	dim   int
	rows  rows

	fastText *fastText // nil unless the space is a fastText model
	// A space of pieces has a tokenizer, and the file that describes it.
	pieces     *tokenize.SentencePiece
	pieceModel []byte

	files   []string
	release func() error // of a mapped file, or nil
}

// rows is a matrix, wherever and however it is stored.
type rows interface {
	// add adds row i to dst, which is as long as a row.
	add(dst []float32, i int)
}

// dense is a matrix that gives its rows as they lie.
type dense func(i int) []float32

// adder only ever adds, and every path does that alike.
var adder = kernel.Paths()[0]

func (d dense) add(dst []float32, i int) { adder.AddScaled(dst, d(i), 1) }

func denseOf(matrix []float32, dim int) dense {
	return func(i int) []float32 { return matrix[i*dim:][:dim] }
}

// mostDims is far above any published vectors, and bounds what a row can cost.
const mostDims = 1 << 16

// New returns a space in which words[i] has the vector matrix[i*dim:(i+1)*dim].
// It keeps both slices. A word that is listed twice means its first row.
func New(words []string, dim int, matrix []float32) (*Space, error) {
	if dim < 1 || len(matrix)%dim != 0 || len(matrix)/dim != len(words) {
		return nil, fmt.Errorf("%d values are not %d vectors of %d dimensions", len(matrix), len(words), dim)
	}
	return newSpace(words, dim, denseOf(matrix, dim)), nil
}

func newSpace(words []string, dim int, rows rows) *Space {
	index := make(map[string]int32, len(words))
	for i, word := range slices.Backward(words) {
		index[word] = int32(i)
	}
	return &Space{words: words, index: index, dim: dim, rows: rows}
}

// Len returns the number of words in the vocabulary.
func (s *Space) Len() int { return len(s.words) }

// Dim returns the length of a vector.
func (s *Space) Dim() int { return s.dim }

// Words returns the vocabulary in the order of its file, which is usually that
// of falling frequency. The caller must not change it.
func (s *Space) Words() []string { return s.words }

// Index returns a word's place in Words. Case matters.
func (s *Space) Index(word string) (int, bool) {
	i, ok := s.index[word]
	return int(i), ok
}

// Files returns the paths that the space was read from.
func (s *Space) Files() []string { return s.files }

// Matrix returns a copy of the vectors of the first n words, row after row, or
// of all of them if n is 0 or more than Len.
func (s *Space) Matrix(n int) []float32 {
	n = first(n, s.Len())
	matrix := make([]float32, n*s.dim)
	for i := range n {
		s.known(matrix[i*s.dim:][:s.dim], i)
	}
	return matrix
}

// first returns how many of count things a limit of n allows; 0 is no limit.
func first(n, count int) int {
	if n <= 0 {
		return count
	}
	return min(n, count)
}

// known sets dst to the vector of word i.
func (s *Space) known(dst []float32, i int) {
	clear(dst)
	s.rows.add(dst, i)
	if s.fastText != nil {
		divide(dst, 1+s.addGrams(dst, s.words[i]))
	}
}

// divide turns a sum of n vectors into their mean, and reports whether there were any.
func divide(sum []float32, n int) bool {
	if n > 1 {
		share := 1 / float32(n)
		for i := range sum {
			sum[i] *= share
		}
	}
	return n > 0
}

// Vector fills dst[:Dim()] with the vector of a word. One that is not in the
// vocabulary is built from its character n-grams or its pieces. In a space
// that has neither, it gets zeros and Vector reports false.
//
// The vocabulary of a space of pieces is its pieces, so there "ford" means the
// end of "Stratford". Mean gives the word.
func (s *Space) Vector(dst []float32, word string) bool {
	dst = dst[:s.dim]
	if i, ok := s.Index(word); ok {
		s.known(dst, i)
		return true
	}
	if s.pieces != nil {
		return s.Mean(dst, word)
	}
	clear(dst)
	return s.fastText != nil && divide(dst, s.addGrams(dst, word))
}

// Mean fills dst[:Dim()] with the mean vector of a text's units, as Split finds
// them, and reports whether any of them has a vector.
func (s *Space) Mean(dst []float32, text string) bool {
	dst = dst[:s.dim]
	clear(dst)
	one, n := make([]float32, s.dim), 0
	for _, unit := range s.Split(text) {
		if _, ok := s.index[unit]; (ok || s.pieces == nil) && s.Vector(one, unit) {
			adder.AddScaled(dst, one, 1)
			n++
		}
	}
	return divide(dst, n)
}

// Split cuts a text into the units that have vectors. For most spaces those are
// what lies between ASCII spaces. A space of pieces does as BPEmb does: it puts
// the text in lower case, makes every digit 0, and has "<unk>" for what its
// pieces cannot spell.
func (s *Space) Split(text string) (units []string) {
	if s.pieces == nil {
		return slices.Collect(wordvec.Words(text))
	}
	// Tabs and line breaks are spaces, even to a model that normalises nothing.
	for _, id := range s.pieces.Append(nil, strings.Join(slices.Collect(wordvec.Words(wordvec.Fold(text))), " ")) {
		units = append(units, s.pieces.Piece(id))
	}
	return units
}

// Close releases the file of a mapped space, after which no vector may be asked for.
func (s *Space) Close() error {
	if s.release == nil {
		return nil
	}
	return s.release()
}
