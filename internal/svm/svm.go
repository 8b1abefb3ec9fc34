// Package svm is the classifier of Mozetič, Grčar and Smailović (2016): Delta
// TF-IDF of words and word pairs, two linear SVMs that each split the ordered
// classes, and a grid of bins over their two scores.
package svm

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/weights"
)

const (
	// The grid has side x side bins, from -reach to reach.
	side, reach = 50, 5
	// A bin decides if it holds fewestRows, and both scores are within sure of 0.
	fewestRows, sure = 5, 2
	// After the grid's bins comes one for each answer of the planes alone.
	bins = side*side + 3
)

// A Model is never changed, so it is safe for concurrent use. Its classes are
// numbered from the most negative; there are two or three.
type Model struct {
	stemmer string
	classes int
	// The terms are the words, and after them the pairs.
	words  map[string]uint32
	pairs  map[[2]uint32]uint32
	delta  []float32 // for each term
	planes []float32 // both weights of each term, and then both biases
	counts []float32 // of each bin's training rows, by class
}

// A feature is a term's value in a text.
type feature struct {
	term  uint32
	value float32
}

// vector returns, in dst, the features of a text's terms. Counts has a zero for
// each term, before and after.
func (m *Model) vector(dst []feature, terms []uint32, counts []float32) []feature {
	for _, term := range terms {
		counts[term]++
	}
	var squares float32
	for _, term := range terms {
		if value := counts[term] * m.delta[term]; value > 0 {
			dst, squares = append(dst, feature{term, value}), squares+value*value
		}
		counts[term] = 0
	}
	scale := float32(1 / math.Sqrt(float64(squares)))
	for i := range dst {
		dst[i].value *= scale
	}
	return dst
}

// place returns a text's two scores, the class by them alone, and its bin.
func (m *Model) place(x []feature) (p, q float32, class, bin int) {
	p, q = m.planes[len(m.planes)-2], m.planes[len(m.planes)-1]
	for _, f := range x {
		p, q = p+f.value*m.planes[2*f.term], q+f.value*m.planes[2*f.term+1]
	}
	if class = 1; p > 0 && q > 0 {
		class = m.classes - 1
	} else if p < 0 && q < 0 {
		class = 0
	}
	index := func(score float32) int { return min(max(int((score+reach)*side/(2*reach)), 0), side-1) }
	return p, q, class, index(p)*side + index(q)
}

func (m *Model) bin(i int) []float32 { return m.counts[i*m.classes:][:m.classes] }

// decides reports whether a text's bin has the say, and not the planes alone.
func (m *Model) decides(p, q float32, bin int) bool {
	var rows float32
	for _, n := range m.bin(bin) {
		rows += n
	}
	return rows >= fewestRows && max(p, -p, q, -q) < sure
}

// Scorer returns a function, for one goroutine at a time, that gives a text's
// logits and reports whether any of its words is a term, which is enough.
func (m *Model) Scorer() func(logits []float32, text string) (some, most bool) {
	const none = math.MaxUint32
	var terms []uint32
	var x []feature
	var previous uint32
	var known bool
	counts := make([]float32, len(m.delta))
	s := scanner{emit: func(token []byte) {
		word, ok := m.words[string(token)]
		if m.stemmer != "" {
			word, ok = m.words[stem(m.stemmer, string(token))]
		}
		if !ok {
			previous = none
			return
		}
		if pair, ok := m.pairs[[2]uint32{previous, word}]; ok {
			terms = append(terms, pair)
		}
		terms, previous = append(terms, word), word
		known = known || token[0] != ' ' || string(token) == happy || string(token) == sad
	}}
	return func(logits []float32, text string) (bool, bool) {
		terms, previous, known = terms[:0], none, false
		s.scan(text)
		x = m.vector(x[:0], terms, counts)
		p, q, class, bin := m.place(x)
		if copy(logits, m.bin(bin)); !m.decides(p, q, bin) {
			copy(logits, m.bin(side*side+class))
			logits[class] = slices.Max(logits)
		}
		// A tie goes to the planes' class, or else the way that they lean.
		lean := math.Copysign(1e-4, float64(p+q))
		for i, n := range logits {
			logits[i] = float32(math.Log1p(float64(n)) + lean*float64(i))
		}
		logits[class] += 3e-4
		return known, known
	}
}

// Entries returns the tensors of the model's file.
func (m *Model) Entries() []weights.Entry {
	words, pairs := make([]string, len(m.words)), make([]uint32, 2*len(m.pairs))
	for word, term := range m.words {
		words[term] = word
	}
	for pair, term := range m.pairs {
		copy(pairs[2*(int(term)-len(words)):], pair[:])
	}
	return []weights.Entry{
		weights.Vector("delta", m.delta), weights.Vector("planes", m.planes), weights.Vector("bins", m.counts),
		weights.Raw("pairs", kernel.Cast[byte](pairs)), weights.Raw("words", []byte(strings.Join(words, "\n"))),
	}
}

// Load reads a model that has so many classes.
func Load(f *weights.File, classes int, stemmer string) (*Model, error) {
	m := &Model{stemmer: stemmer, classes: classes}
	var text []byte
	var pairs []uint32
	if err := cmp.Or(
		weights.Whole(f, "delta", &m.delta), weights.Whole(f, "planes", &m.planes), weights.Whole(f, "bins", &m.counts),
		weights.Whole(f, "pairs", &pairs), weights.Whole(f, "words", &text), CheckStemmer(stemmer),
	); err != nil {
		return nil, err
	}
	words := strings.Split(string(text), "\n")
	m.words, m.pairs = make(map[string]uint32, len(words)), make(map[[2]uint32]uint32, len(pairs)/2)
	for term, word := range words {
		m.words[word] = uint32(term)
	}
	for i := range len(pairs) / 2 {
		m.pairs[[2]uint32(pairs[2*i:])] = uint32(len(words) + i)
	}
	terms := len(words) + len(pairs)/2
	if len(m.words)+len(m.pairs) != terms || len(m.delta) != terms || len(m.planes) != 2*terms+2 || len(m.counts) != bins*classes || classes > 3 {
		return nil, fmt.Errorf("%s is %w: its tensors do not fit together", f.Name, weights.ErrDamaged)
	}
	return m, nil
}
