package nn

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
)

// A Loader makes parameters from stored tensors. It keeps its first error, so
// that a network can be declared in one piece.
type Loader struct {
	// Find returns a tensor and its shape, or nil.
	Find func(name string) (Values, []int)
	// Random, if set, draws the weights that Find lacks.
	Random *rand.Rand
	Err    error
}

// Param loads a matrix by our name for it or else from a transformers
// checkpoint, where its rows may be divided among several tensors.
func (l *Loader) Param(name string, rows, cols int, foreign ...string) *Param {
	return l.load(&Param{Name: name, Rows: rows, Cols: cols, Foreign: foreign}, func(r *rand.Rand) Values {
		return Random(rows*cols, 0.02, r)
	})
}

// Vector is Param for one row, whose values start as all the same.
func (l *Loader) Vector(name string, n int, start float32, foreign ...string) *Param {
	return l.load(&Param{Name: name, Rows: 1, Cols: n, Vector: true, Foreign: foreign}, func(*rand.Rand) Values {
		return Floats(slices.Repeat([]float32{start}, n))
	})
}

func (l *Loader) load(p *Param, draw func(*rand.Rand) Values) *Param {
	find := func(name string, parts int) Values {
		values, shape := l.Find(name)
		if values != nil && !slices.Equal(shape, p.Shape(parts)) {
			l.Err = cmp.Or(l.Err, fmt.Errorf("tensor %s has the shape %v, where the configuration needs %v", name, shape, p.Shape(parts)))
		}
		return values
	}
	if p.Values = find(p.Name, 1); p.Values != nil {
		return p
	}
	joined, missing := stack{}, p.Name
	for _, name := range p.Foreign {
		if part := find(name, len(p.Foreign)); part != nil {
			joined.Parts, joined.Size = append(joined.Parts, part), p.Size()/len(p.Foreign)
		} else {
			missing = name
		}
	}
	switch {
	case len(p.Foreign) > 0 && len(joined.Parts) == len(p.Foreign):
		p.Values = joined
	case l.Random != nil:
		p.Values = draw(l.Random)
	default:
		l.Err = cmp.Or(l.Err, fmt.Errorf("tensor %s is missing", missing))
	}
	return p
}

func suffixed(names []string, suffix string) (all []string) {
	for _, name := range names {
		all = append(all, name+suffix)
	}
	return all
}

// Linear gives a layer its weight, its bias, and its low-rank update if it has one.
func (l *Loader) Linear(layer Linear, name string, outputs, inputs int, foreign ...string) *Linear {
	layer.Weight = l.Param(name+".weight", outputs, inputs, suffixed(foreign, ".weight")...)
	layer.Bias = l.Vector(name+".bias", outputs, 0, suffixed(foreign, ".bias")...)
	if values, shape := l.Find(layer.Weight.Name + ".down"); values != nil && len(shape) == 2 && shape[0] > 0 {
		layer.SetUpdate(l.Param(layer.Weight.Name+".down", shape[0], inputs), l.Param(layer.Weight.Name+".up", outputs, shape[0]))
	}
	return &layer
}

// Norm loads a layer norm.
func (l *Loader) Norm(name string, width int, epsilon float32, foreign string) *Norm {
	return &Norm{l.Vector(name+".gain", width, 1, foreign+".weight"), l.Vector(name+".bias", width, 0, foreign+".bias"), epsilon}
}
