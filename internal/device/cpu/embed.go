package cpu

import (
	"cmp"
	"errors"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/nn"
)

// A table holds the rows of a learning word table that training has met. The
// rest, most of its hundreds of megabytes, are never read.
type table struct {
	source *nn.Param
	rows   map[int32]*param
	order  []int32  // the keys of rows, as met
	moving []*param // the rows with a gradient in this step
	spare  [][]float32
}

// rest takes the last step's gradients from their rows, to be used again.
func (t *table) rest() {
	for _, row := range t.moving {
		clear(row.grad)
		t.spare, row.grad = append(t.spare, row.grad), nil
	}
	t.moving = t.moving[:0]
}

func (t *table) row(word int32) (*param, error) {
	if row := t.rows[word]; row != nil {
		return row, nil
	}
	n := t.source.Cols
	all := make([]float32, 3*n)
	row := &param{slots: [3][]float32{all[:n], all[n : 2*n], all[2*n:]}}
	t.rows[word], t.order = row, append(t.order, word)
	return row, t.source.Values.Read(row.slots[nn.Value], int(word)*t.source.Cols)
}

// Embed implements nn.Pass.
func (p *pass) Embed(e *nn.Embedding) nn.Tensor {
	tokens, learning := p.batch.Tokens, p.tables[e.Word]
	y := p.tensor(len(tokens), e.Word.Cols)
	positions := make([]int32, 0, len(tokens))
	for text := range p.batch.Ends {
		lo, hi := p.batch.Span(text)
		positions = e.Positions(positions, tokens[lo:hi])
	}
	// added calls f with each other table's row for token i.
	added := func(i int, f func(table *nn.Param, lo, hi int)) {
		if e.Position != nil {
			f(e.Position, int(positions[i])*y.Cols, int(positions[i]+1)*y.Cols)
		}
		if e.Kind != nil {
			f(e.Kind, 0, y.Cols)
		}
	}
	errs := make([]error, len(p.shares))
	p.eachRow(y.Rows, func(s *share, i int) {
		if learning != nil && learning.rows[tokens[i]] != nil {
			copy(y.Row(i), learning.rows[tokens[i]].slots[nn.Value])
		} else {
			errs[s.index] = cmp.Or(errs[s.index], e.Word.Values.Read(y.Row(i), int(tokens[i])*y.Cols))
		}
		added(i, func(table *nn.Param, lo, hi int) { p.Path.AddScaled(y.Row(i), p.value(table)[lo:hi], 1) })
	})
	p.err = cmp.Or(p.err, errors.Join(errs...))

	if p.learning {
		p.record(y, p.learns(e.Word, e.Position, e.Kind), func() {
			for i, token := range tokens {
				if learning != nil {
					p.addToWord(learning, token, y.grad.Row(i))
				}
				added(i, func(table *nn.Param, lo, hi int) {
					if table.Learn {
						p.Path.AddScaled(p.grad(table)[lo:hi], y.grad.Row(i), 1)
					}
				})
			}
		})
	}
	return y
}

func (p *pass) addToWord(t *table, word int32, grad []float32) {
	row, err := t.row(word)
	p.err = cmp.Or(p.err, err)
	if row.grad == nil {
		if len(t.spare) == 0 {
			t.spare = append(t.spare, kernel.Alloc[float32](len(grad)))
		}
		last := len(t.spare) - 1
		row.grad, t.spare, t.moving = t.spare[last], t.spare[:last], append(t.moving, row)
	}
	p.Path.AddScaled(row.grad, grad, 1)
}
