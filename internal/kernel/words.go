package kernel

import "math"

// The kernels in this file train word vectors. Each takes a table whose rows
// are as long as its vector arguments, a multiple of WordLanes, and trusts
// that the row numbers lie in it.

// WordLanes divides the length of a row.
const WordLanes = 8

// Targets is the number of rows that Contrast takes at a time.
const Targets = 6

// wordKernels are the same on every vector path: these rows are too short, and
// too often fetched from afar, to gain from wider registers.
type wordKernels struct {
	fetch    func(table []float32, width int, rows []int32)
	gather   func(dst, table []float32, rows []int32, weights []float32)
	scatter  func(src, table []float32, rows []int32)
	contrast func(hidden, grad, table []float32, rows []int32, signs []float32, rate float32)
	fitPair  func(a, b []float32, offset, weight, rate float32) float32
}

var plainWords = wordKernels{func([]float32, int, []int32) {}, gather, scatter, contrast, fitPair}

// Fetch starts to bring rows of the given width into the cache.
func (p *Path) Fetch(table []float32, width int, rows []int32) {
	if len(rows) > 0 {
		p.words.fetch(table, width, rows)
	}
}

// Gather sets dst to the weighted sum of one or more rows.
func (p *Path) Gather(dst, table []float32, rows []int32, weights []float32) {
	p.words.gather(dst, table, rows, weights[:len(rows)])
}

func gather(dst, table []float32, rows []int32, weights []float32) {
	clear(dst)
	for i, row := range rows {
		addScaled(dst, table[int(row)*len(dst):][:len(dst)], weights[i])
	}
}

// Scatter adds src to one or more rows.
func (p *Path) Scatter(src, table []float32, rows []int32) { p.words.scatter(src, table, rows) }

func scatter(src, table []float32, rows []int32) {
	for _, row := range rows {
		addScaled(table[int(row)*len(src):], src, 1)
	}
}

// Contrast takes a step of logistic regression for each group of Targets rows,
// of which there is at least one. A row of sign 1 is drawn towards hidden, one
// of sign -1 is pushed away, and one of sign 0 is left alone. Each group moves
// hidden in turn, and grad is set to the sum of those moves. rows goes on for
// one group more than signs, which is only fetched.
func (p *Path) Contrast(hidden, grad, table []float32, rows []int32, signs []float32, rate float32) {
	clear(grad[:len(hidden)])
	p.words.contrast(hidden, grad, table, rows[:len(signs)+Targets], signs, rate)
}

func contrast(hidden, grad, table []float32, rows []int32, signs []float32, rate float32) {
	for ; len(signs) > 0; rows, signs = rows[Targets:], signs[Targets:] {
		var group [Targets][]float32
		var steps [Targets]float32
		for k := range group {
			group[k] = table[int(rows[k])*len(hidden):][:len(hidden)]
			steps[k] = rate * signs[k] / (1 + float32(math.Exp(float64(min(signs[k]*dot(hidden, group[k]), 20)))))
		}
		for i, h := range hidden {
			var g float32
			for k := range group {
				g += steps[k] * group[k][i]
				group[k][i] += steps[k] * h
			}
			hidden[i] = h + g
			grad[i] += g
		}
	}
}

// FitPair is GloVe's step. a and b each hold a vector and then its sums of
// squared steps, for AdaGrad. They move to lessen the error, which is weight
// times the sum of offset and their dot product, and which FitPair returns.
func (p *Path) FitPair(a, b []float32, offset, weight, rate float32) float32 {
	return p.words.fitPair(a, b[:len(a)], offset, weight, rate)
}

func fitPair(a, b []float32, offset, weight, rate float32) float32 {
	n := len(a) / 2
	e := weight * (dot(a[:n], b) + offset)
	move := func(row []float32, i int, other float32) {
		step := rate * max(-100, min(e*other, 100))
		row[i] -= step / float32(math.Sqrt(float64(row[n+i])))
		row[n+i] += step * step
	}
	for i := range n {
		x, y := a[i], b[i]
		move(a, i, y)
		move(b, i, x)
	}
	return e
}
