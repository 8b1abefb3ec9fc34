// Package ngram is a classifier of the fastText kind (Joulin et al. 2017): the
// words, word pairs and character n-grams of a text are hashed to rows of one
// table, and the rows are added up. Their sum is the logits, or a hidden layer.
package ngram

import (
	"cmp"
	"fmt"
	"math"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/weights"
)

// A Model is never changed, so it is safe for concurrent use.
type Model struct {
	Shape
	// table has a byte for each value, which is (byte - 128) * scale, and rows of
	// a multiple of four bytes.
	table []uint32
	scale float32
	dense
	known []uint32 // a Bloom filter of the words that were learned
}

// Shape is the size of a model.
type Shape struct{ Buckets, Hidden, Classes int }

// width is the number of values in a row.
func (s Shape) width() int {
	if s.Hidden > 0 {
		return s.Hidden
	}
	return s.Classes
}

// quads is the number of 32-bit words in a row.
func (s Shape) quads() int { return (s.width() + 3) / 4 }

// dense is what follows the sum of the rows.
type dense struct {
	bias []float32
	// With a hidden layer, out has a row for each class, which ends in its bias.
	out []float32
}

// leak is the hidden layer's slope below 0. With none, a unit that is off could not learn.
const leak = 0.25

// apply turns the sum of rows, times a scale, into logits. It leaves the hidden layer in sum.
func (d dense) apply(logits, sum []float32, scale float32) {
	for i, b := range d.bias {
		if sum[i] = sum[i]*scale + b; d.out != nil {
			sum[i] = max(sum[i], leak*sum[i])
		}
	}
	if d.out == nil {
		copy(logits, sum)
		return
	}
	for class := range logits {
		row := d.out[class*(len(d.bias)+1):][:len(d.bias)+1]
		total := row[len(d.bias)]
		for i, x := range sum[:len(d.bias)] {
			total += x * row[i]
		}
		logits[class] = total
	}
}

// unit scales the sum of so many rows as if the text were a vector of length 1.
func unit(rows int) float32 { return float32(1 / math.Sqrt(float64(max(rows, 1)))) }

// mask returns a word's place in the Bloom filter, and its bits there.
func (m *Model) mask(t token) (place *uint32, set uint32) {
	h := t.mixed() * 0xc4ceb9fe1a85ec53
	return &m.known[h>>32*uint64(len(m.known))>>32], 1<<(h>>27&31) | 1<<(h>>22&31) | 1<<(h>>17&31) | 1<<(h>>12&31)
}

// Entries returns the tensors of the model's file.
func (m *Model) Entries() []weights.Entry {
	table := weights.Raw("table", kernel.Cast[byte](m.table))
	table.Shape = []int{m.Buckets, 4 * m.quads()}
	entries := []weights.Entry{table, weights.Raw("known", kernel.Cast[byte](m.known)), weights.Vector("scale", []float32{m.scale}), weights.Vector("bias", m.bias)}
	if m.out != nil {
		entries = append(entries, weights.Vector("out", m.out))
	}
	return entries
}

// Load reads a model that has so many classes.
func Load(f *weights.File, classes int) (*Model, error) {
	m := &Model{Classes: classes}
	var scale []float32
	err := cmp.Or(weights.Whole(f, "table", &m.table), weights.Whole(f, "known", &m.known), weights.Whole(f, "scale", &scale), weights.Whole(f, "bias", &m.bias))
	if err == nil && f.Tensors["out"] != nil {
		m.Hidden, err = len(m.bias), weights.Whole(f, "out", &m.out)
	}
	if err != nil {
		return nil, err
	}
	const widest = 1024 // that training gives; a scorer takes 32 kB for each value of a row
	m.Buckets = len(m.table) / m.quads()
	if m.Buckets == 0 || m.width() > widest || len(m.known) == 0 || len(scale) != 1 || len(m.bias) != m.width() || m.out != nil && len(m.out) != classes*(m.Hidden+1) {
		return nil, fmt.Errorf("%s is %w: its tensors do not fit together", f.Name, weights.ErrDamaged)
	}
	m.scale = scale[0]
	return m, nil
}
