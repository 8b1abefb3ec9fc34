// Package vectors reads, trains, aligns and writes word vectors.
package vectors

import (
	"fmt"
	"slices"
	"strings"
)

// A Space gives words their vectors. It never changes, and is safe for
// concurrent use until it is closed.
type Space struct {
	words []string
	index map[string]int32
	dim   int
	rows  rows
	files []string
}

// rows is a matrix, wherever and however it is stored.
type rows interface {
	// read fills dst, which is as long as a row, with row i.
	read(dst []float32, i int)
}

// dense is a matrix in memory, row after row.
type dense []float32

func (d dense) read(dst []float32, i int) { copy(dst, d[i*len(dst):]) }

// New returns a space in which words[i] has the vector matrix[i*dim:(i+1)*dim].
// It keeps both slices. A word that is listed twice means its first row.
func New(words []string, dim int, matrix []float32) (*Space, error) {
	if dim < 1 || len(matrix)%dim != 0 || len(matrix)/dim != len(words) {
		return nil, fmt.Errorf("%d values are not %d vectors of %d dimensions", len(matrix), len(words), dim)
	}
	return newSpace(words, dim, dense(matrix)), nil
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
	if n <= 0 || n > s.Len() {
		n = s.Len()
	}
	matrix := make([]float32, n*s.dim)
	for i := range n {
		s.rows.read(matrix[i*s.dim:][:s.dim], i)
	}
	return matrix
}

// Vector fills dst[:Dim()] with the vector of a word. One that is not in the
// vocabulary is built from its character n-grams or its pieces. In a space
// that has neither, it gets zeros and Vector reports false.
func (s *Space) Vector(dst []float32, word string) bool {
	dst = dst[:s.dim]
	i, ok := s.Index(word)
	if !ok {
		clear(dst)
		return false
	}
	s.rows.read(dst, i)
	return true
}

// Split cuts a text into the units that have vectors: pieces, if the space is
// one of pieces, and otherwise what lies between spaces.
func (s *Space) Split(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r < 0x80 && separates(byte(r)) })
}

// separates reports whether c lies between words, as it does for fastText.
func separates(c byte) bool { return c <= ' ' && (c == ' ' || c == 0 || c-'\t' <= '\r'-'\t') }

// Close releases the file of a mapped space.
func (s *Space) Close() error { return nil }
