package cpu

import (
	"math"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/nn"
)

// queryBlock is how many queries attend at a time, so that the scores of a long
// text stay in cache.
const queryBlock = 64

// A head is one attention head of one text, in the hands of one share. Its
// scores have a row for each key and a column for each query.
type head struct {
	*share
	path *kernel.Path
	kind kernel.Type

	lo, hi, column int // the text's rows, and the head's first column
	out, queries   int // the first row of its result, and how many it has
	width, size    int // columns of all heads, and of this one
	place          int // in the dropout mask
}

// eachHead divides the heads of each text between the team.
func (p *pass) eachHead(width, heads int, first bool, work func(h *head)) {
	kind := p.Type
	if kind == kernel.Int8 {
		kind = p.Path.Fastest
	}
	p.each(func(s *share) {
		h := head{share: s, path: p.Path, kind: kind, width: width, size: width / heads}
		for text := range p.batch.Ends {
			h.lo, h.hi = p.batch.Span(text)
			if h.out, h.queries = h.lo, h.hi-h.lo; first {
				h.out, h.queries = text, 1
			}
			// Shares take turns, in case the heads do not divide evenly.
			for turn, i := (s.index+text)%s.of, 0; i < heads; i++ {
				if i*s.of/heads == turn {
					h.column, h.place = i*h.size, (text*heads+i)<<20
					work(&h)
				}
			}
		}
	})
}

// split returns the head's queries, keys and values, or their gradients.
func (h *head) split(qkv kernel.Matrix) (q, k, v kernel.Matrix) {
	text := qkv.RowRange(h.lo, h.hi)
	part := func(i int) kernel.Matrix { return text.ColRange(i*h.width+h.column, i*h.width+h.column+h.size) }
	return part(0), part(1), part(2)
}

// block returns the rows of the result for the block of queries that starts at q.
func (h *head) block(y kernel.Matrix, q int) kernel.Matrix {
	return y.RowRange(h.out+q, h.out+min(q+queryBlock, h.queries)).ColRange(h.column, h.column+h.size)
}

// columns makes an operand of the columns of m.
func (h *head) columns(slot int, m kernel.Matrix) kernel.Operand {
	return h.path.CopyColumns(h.kind, &h.words[slot], m)
}

// leftRows and leftColumns make the left operand of a product. In float32 that is m itself.
func (h *head) leftRows(slot int, m kernel.Matrix) kernel.Operand {
	if h.kind == kernel.F32 {
		return h.path.ViewRows(m)
	}
	return h.path.Flat(h.kind, m.Rows, m.Cols).CopyRows(&h.words[slot], m, &h.Scratch)
}

func (h *head) leftColumns(slot int, m kernel.Matrix) kernel.Operand {
	if h.kind == kernel.F32 {
		return h.path.ViewColumns(m)
	}
	return h.columns(slot, m)
}

// against returns the dot product of each line of a with each row of b.
func (h *head) against(slot int, a *kernel.Operand, b kernel.Matrix) kernel.Matrix {
	c, right := h.matrix(slot, a.Lines, kernel.RoundUp(b.Rows, kernel.Lanes)), h.path.Panelled(h.kind, b.Rows, b.Cols).CopyRows(&h.words[0], b, &h.Scratch)
	kernel.Product(c, kernel.Matrix{}, a, &right)
	return c
}

func (h *head) scale() float32 { return float32(1 / math.Sqrt(float64(h.size))) }

// Attend implements nn.Pass.
func (p *pass) Attend(in nn.Tensor, heads int, first bool, dropout float32) nn.Tensor {
	qkv := in.(*tensor)
	rows, mask := qkv.Rows, p.mask(dropout)
	if first {
		rows = len(p.batch.Ends)
	}
	y := p.tensor(rows, qkv.Cols/3)
	p.eachHead(y.Cols, heads, first, func(h *head) {
		q, k, v := h.split(qkv.Matrix)
		keys, values := h.leftRows(1, k), h.columns(2, v)
		for i := 0; i < h.queries; i += queryBlock {
			out := h.block(y.Matrix, i)
			scores := h.against(0, &keys, q.RowRange(i, i+out.Rows))
			p.Path.Softmax(scores, h.scale(), p.Type)
			p.drop(mask, scores.Data, scores.Data, h.place+i*k.Rows)
			shares := h.leftColumns(0, scores.ColRange(0, out.Rows))
			kernel.Product(out, kernel.Matrix{}, &shares, &values)
		}
	})
	p.used(qkv)
	if p.learning {
		p.record(y, qkv.wants, func() { p.attendBackward(qkv, y.grad, heads, first, mask) })
	}
	return y
}

// attendBackward works the scores out again, which is cheaper than keeping them.
func (p *pass) attendBackward(qkv *tensor, dy kernel.Matrix, heads int, first bool, mask mask) {
	grad := p.alloc(qkv.Rows, qkv.Cols)
	p.eachHead(dy.Cols, heads, first, func(h *head) {
		q, k, v := h.split(qkv.Matrix)
		dq, dk, dv := h.split(grad)
		for i := h.queries; i < dq.Rows; i++ {
			clear(dq.Row(i))
		}
		keys, values, keyColumns := h.leftRows(1, k), h.leftRows(2, v), h.columns(3, k)
		var dkSoFar, dvSoFar kernel.Matrix
		for i := 0; i < h.queries; i += queryBlock {
			dOut, place := h.block(dy, i), h.place+i*k.Rows
			n := dOut.Rows
			scores := h.against(0, &keys, q.RowRange(i, i+n))
			p.Path.Softmax(scores, h.scale(), p.Type)

			dropped := h.matrix(1, scores.Rows, scores.Cols)
			p.drop(mask, dropped.Data, scores.Data, place)
			a, b := h.leftRows(4, dropped.ColRange(0, n)), h.columns(5, dOut)
			kernel.Product(dv, dvSoFar, &a, &b)

			dScores := h.against(1, &values, dOut)
			p.drop(mask, dScores.Data, dScores.Data, place)
			p.Path.SoftmaxBackward(dScores.Data, scores, h.scale())
			a, b = h.leftRows(4, dScores.ColRange(0, n)), h.columns(5, q.RowRange(i, i+n))
			kernel.Product(dk, dkSoFar, &a, &b)
			a = h.leftColumns(4, dScores.ColRange(0, n))
			kernel.Product(dq.RowRange(i, i+n), kernel.Matrix{}, &a, &keyColumns)
			dkSoFar, dvSoFar = dk, dv
		}
	})
	p.give(qkv, grad)
}
