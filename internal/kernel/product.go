package kernel

import (
	"math"
	"sync"
)

// A tileFunc sets c = add + a·b for one panel of b. While it works, it fetches
// the memory that starts ahead bytes after b, at pace bytes per word of depth.
type tileFunc func(c []float32, ldc int, add []float32, ldAdd int, a []uint32, rowStep, depthStep int, b []uint32, rows, cols, depth, ahead, pace int)

// floatDepth is the most words of depth in one pass over a float panel, so
// that this part of it and the next both stay in the second-level cache.
const floatDepth = 512

var noBias [64]float32

// Product sets c[i][j] to add[i][j] plus the dot product of line i of a with
// line j of b, which is panelled. Add may be c, one repeated row, or empty.
//
// Columns past a multiple of Lanes are slower; c may be wider than b has lines,
// up to that multiple, and then holds nothing of use there.
func Product(c, add Matrix, a, b *Operand) {
	p := b.path
	c.check()
	_, _ = a.Words[a.Size()-1], b.Words[b.Size()-1]
	if a.kind != b.kind || a.depth != b.depth || a.Lines != c.Rows || RoundUp(b.Lines, Lanes) < c.Cols || b.kind == Int7 && c.Cols%p.Panel != 0 {
		panic("kernel: operands do not fit together")
	}
	rowStep, depthStep, together := a.step, 1, c.Rows
	if a.group > 1 {
		rowStep, depthStep, together = 1, a.group, a.group
	}
	chunk := b.depth
	if !b.kind.Integer() && chunk > floatDepth {
		parts := RoundUp(chunk, floatDepth) / floatDepth
		chunk = RoundUp(chunk, parts) / parts
	}
	pace := min(64, RoundUp(4*b.step*p.tileRows, b.depth*c.Rows)/(b.depth*c.Rows))
	for j := 0; j < c.Cols; j += p.Panel {
		cols := min(p.Panel, c.Cols-j)
		out, start := c.ColRange(j, j+cols), Matrix{Data: noBias[:]}
		if add.Data != nil {
			start = Matrix{add.Data[j:], c.Rows, cols, add.Stride}
			start.check()
		}
		for k := 0; k < b.depth; k += chunk {
			depth := min(chunk, b.depth-k)
			right := b.Words[j/p.Panel*b.step+k*p.Panel:]
			ahead := 4 * p.Panel * (depth + b.kind.extra(depth))
			for i := 0; i < c.Rows; i += together {
				rows, left := min(together, c.Rows-i), a.Words[i/a.group*a.step+k*depthStep:]
				to, from := out.Data[i*out.Stride:], start.Data[i*start.Stride:]
				whole := cols &^ (p.lanes - 1)
				if whole > 0 {
					p.tile[b.kind](to, out.Stride, from, start.Stride, left, rowStep, depthStep, right, rows, whole, depth, ahead, pace)
					ahead += rows / p.tileRows * depth * pace
				}
				if whole < cols {
					p.edge(b.kind, Matrix{to[whole:], rows, cols - whole, out.Stride}, Matrix{from[whole:], rows, cols - whole, start.Stride}, left, rowStep, depthStep, right[whole:], depth)
				}
			}
			start = out
		}
	}
}

// edgeRows is a whole number of tiles on every path.
const edgeRows = 48

var edges = sync.Pool{New: func() any { return new([edgeRows * Lanes]float32) }}

// edge is a tile for fewer columns than fill a vector. It takes the whole vector,
// for which the panel has room, and keeps those columns.
func (p *Path) edge(t Type, c, add Matrix, a []uint32, rowStep, depthStep int, b []uint32, depth int) {
	sums := edges.Get().(*[edgeRows * Lanes]float32)
	for i := 0; i < c.Rows; i += edgeRows {
		rows := min(edgeRows, c.Rows-i)
		p.tile[t](sums[:], Lanes, noBias[:], 0, a[i*rowStep:], rowStep, depthStep, b, rows, p.lanes, depth, 0, 0)
		for r := range rows {
			to := c.Row(i + r)
			for j, x := range add.Row(i + r) {
				to[j] = x + sums[r*Lanes+j]
			}
		}
	}
	edges.Put(sums)
}

func (w width) tileF32(c []float32, ldc int, add []float32, ldAdd int, a []uint32, rowStep, depthStep int, b []uint32, rows, cols, depth, _, _ int) {
	for i := range rows {
		var all [len(noBias)]float32
		sums := all[:cols]
		for k := range depth {
			x := math.Float32frombits(a[i*rowStep+k*depthStep])
			for j, y := range b[k*int(w):][:cols] {
				sums[j] += x * math.Float32frombits(y)
			}
		}
		for j, sum := range sums {
			c[i*ldc+j] = add[i*ldAdd+j] + sum
		}
	}
}

func (w width) tileBF16(c []float32, ldc int, add []float32, ldAdd int, a []uint32, rowStep, depthStep int, b []uint32, rows, cols, depth, _, _ int) {
	halves := func(word uint32) (low, high float32) {
		return math.Float32frombits(word << 16), math.Float32frombits(word &^ 0xffff)
	}
	for i := range rows {
		var all [len(noBias)]float32
		sums := all[:cols]
		for k := range depth {
			x0, x1 := halves(a[i*rowStep+k*depthStep])
			for j, y := range b[k*int(w):][:cols] {
				y0, y1 := halves(y)
				sums[j] += x0*y0 + x1*y1
			}
		}
		for j, sum := range sums {
			c[i*ldc+j] = add[i*ldAdd+j] + sum
		}
	}
}

func (w width) tileInt8(c []float32, ldc int, add []float32, ldAdd int, a []uint32, rowStep, _ int, b []uint32, rows, cols, depth, _, _ int) {
	for i := range rows {
		var all [len(noBias)]int32
		sums, row := all[:cols], a[i*rowStep:]
		for k, x := range row[:depth] {
			for j, y := range b[(k+1)*int(w):][:cols] {
				sums[j] += dotBytes(x, y)
			}
		}
		w.finish(c[i*ldc:], add[i*ldAdd:], sums, row[depth], b, depth)
	}
}

// dotBytes multiplies the unsigned bytes of x with the signed bytes of y.
func dotBytes(x, y uint32) int32 {
	return int32(x&255)*int32(int8(y)) + int32(x>>8&255)*int32(int8(y>>8)) + int32(x>>16&255)*int32(int8(y>>16)) + int32(x>>24)*(int32(y)>>24)
}

// finish turns a row of integer sums into floats.
func (w width) finish(c, add []float32, sums []int32, rowScale uint32, b []uint32, depth int) {
	for j, sum := range sums {
		scaled := float32(int32(b[j])+sum) * math.Float32frombits(b[(depth+1)*int(w)+j])
		c[j] = add[j] + scaled*math.Float32frombits(rowScale)
	}
}
