package vectors

import "github.com/sentiglot/sentiglot/internal/kernel"

// A quantizer is fastText's product quantiser. It cuts a vector into parts, and
// a byte picks one of 256 centroids for each.
type quantizer struct {
	shape     struct{ Dim, Parts, Width, LastWidth int32 }
	centroids []float32
}

func (c *cursor) quantizer(dim int) (q quantizer) {
	s := &q.shape
	c.read(s)
	c.require(int(s.Dim) == dim && s.Parts >= 1 && s.Width >= 1 && s.LastWidth >= 1 &&
		int64(s.Parts-1)*int64(s.Width)+int64(s.LastWidth) == int64(dim), "its quantiser does not fit %d dimensions", dim)
	q.centroids = kernel.Cast[float32](c.take(256, 4*int64(dim), "centroids"))
	return q
}

// add adds the vector that codes stand for, times scale, to dst.
func (q *quantizer) add(dst []float32, codes []byte, scale float32) {
	for part, code := range codes {
		from, width := part*int(q.shape.Width), int(q.shape.Width)
		if part == len(codes)-1 {
			width = int(q.shape.LastWidth)
		}
		adder.AddScaled(dst[from:], q.centroids[256*from+int(code)*width:][:width], scale)
	}
}

// quantizedRows is the matrix of a .ftz file.
type quantizedRows struct {
	codes, normCodes []byte // the second is nil if the rows have no separate norms
	rows, norms      quantizer
}

func (c *cursor) quantized(height int64, dim int, hasNorms bool) rows {
	var size int32
	c.read(&size)
	m := &quantizedRows{codes: c.take(int64(size), 1, "codes")}
	m.rows = c.quantizer(dim)
	c.require(int64(size) == height*int64(m.rows.shape.Parts), "%d codes for %d rows", size, height)
	if hasNorms {
		m.normCodes = c.take(height, 1, "norms")
		m.norms = c.quantizer(1)
	}
	return m
}

func (m *quantizedRows) add(dst []float32, i int) {
	norm, parts := float32(1), int(m.rows.shape.Parts)
	if m.normCodes != nil {
		norm = m.norms.centroids[m.normCodes[i]]
	}
	m.rows.add(dst, m.codes[i*parts:][:parts], norm)
}
