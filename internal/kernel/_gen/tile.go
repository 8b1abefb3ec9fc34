package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A step adds the products of the next words of a and b to the sums, and
// returns how many words of depth it took. a(i) addresses row i.
type step func(sums [][]vec, a func(row int) Mem, b Mem) (words int)

// tile emits the matrix product of all the rows of a with one panel of b. The
// sums of up to height rows stay in registers for the whole depth; there is a
// loop for every smaller shape too, so that nothing is padded.
func (v *isa) tile(kind string, height int, next step, scaled bool) {
	v.begin("tile"+kind, "func(c []float32, ldc int, add []float32, ldAdd int, a []uint32, rowStep, depthStep int, b []uint32, rows, cols, depth, ahead, pace int)")
	t := tiler{isa: v, step: next, scaled: scaled,
		c: base("c"), add: base("add"), a: base("a"), rowStep: stride("rowStep"), rows: number("rows"), fetch: base("b")}
	ADDQ(argument("ahead"), t.fetch)
	done := label()
	for width := v.panel / v.lanes; width > 0; width-- {
		narrower, choose := label(), label()
		CMPQ(argument("cols"), U8(width*v.lanes))
		JLT(LabelRef(narrower))
		Label(choose)
		for h := height; h > 0; h-- {
			lower := label()
			CMPQ(t.rows, U8(h))
			JLT(LabelRef(lower))
			if h == height { // A last tile of one row would wait on its own sums.
				CMPQ(t.rows, U8(h+1))
				JEQ(LabelRef(lower))
			}
			t.shape(h, width)
			JMP(LabelRef(choose))
			Label(lower)
		}
		JMP(LabelRef(done))
		Label(narrower)
		nop()
	}
	Label(done)
	end()
}

type tiler struct {
	*isa
	step                            step
	scaled                          bool
	c, add, a, rowStep, rows, fetch reg.Register
}

// shape emits one tile of height rows by width vectors, and moves to the next.
func (t tiler) shape(height, width int) {
	t.used = 0
	b := Mem{Base: base("b")}
	sums := make([][]vec, height)
	for i := range sums {
		for j := range width {
			if t.scaled {
				sums[i] = append(sums[i], t.load(b.Offset(j*t.bytes())))
			} else {
				sums[i] = append(sums[i], t.zero())
			}
		}
	}
	if t.scaled {
		ADDQ(U32(4*t.panel), b.Base)
	}
	upper, lower := clone(t.a), GP64()
	LEAQ(Mem{Base: t.rowStep, Index: t.rowStep, Scale: 2}, lower)
	ADDQ(upper, lower)
	a := func(row int) Mem {
		m := Mem{Base: []reg.Register{upper, lower}[row/3]}
		if row%3 > 0 {
			m.Index, m.Scale = t.rowStep, uint8(row%3)
		}
		return m
	}

	free := t.used
	left, depthStep, pace, top := number("depth"), stride("depthStep"), number("pace"), label()
	Label(top)
	words := t.step(sums, a, b)
	PREFETCHT1(Mem{Base: t.fetch})
	LEAQ(Mem{Base: t.fetch, Index: pace, Scale: uint8(words)}, t.fetch)
	LEAQ(Mem{Base: upper, Index: depthStep, Scale: uint8(words)}, upper)
	if height > 3 {
		LEAQ(Mem{Base: lower, Index: depthStep, Scale: uint8(words)}, lower)
	}
	ADDQ(U32(4*t.panel*words), b.Base)
	SUBQ(U8(words), left)
	JGT(LabelRef(top))

	// The scales of int8 operands follow their last words, where a and b now point.
	t.used = free
	rowScale := t.vec()
	ldc, ldAdd := stride("ldc"), stride("ldAdd")
	for i, row := range sums {
		if t.scaled {
			VBROADCASTSS(a(i), rowScale)
		}
		for j, sum := range row {
			add := Mem{Base: t.add, Disp: j * t.bytes()}
			if t.scaled {
				VCVTDQ2PS(sum, sum)
				VMULPS(b.Offset(j*t.bytes()), sum, sum)
				VFMADD213PS(add, rowScale, sum)
			} else {
				VADDPS(add, sum, sum)
			}
			VMOVUPS(sum, Mem{Base: t.c, Disp: j * t.bytes()})
		}
		ADDQ(ldc, t.c)
		ADDQ(ldAdd, t.add)
		ADDQ(t.rowStep, t.a)
	}
	SUBQ(U8(height), t.rows)
}

// stepWith is the step of every type that has one multiply-and-add instruction.
func (v *isa) stepWith(op func(b, a, sum vec), sums [][]vec, a func(int) Mem, b Mem) int {
	var columns []vec
	for j := range sums[0] {
		columns = append(columns, v.load(b.Offset(j*v.bytes())))
	}
	word := v.vec()
	for i, row := range sums {
		VBROADCASTSS(a(i), word)
		for j, sum := range row {
			op(columns[j], word, sum)
		}
	}
	return 1
}

func (v *isa) stepF32(sums [][]vec, a func(int) Mem, b Mem) int {
	return v.stepWith(func(b, a, sum vec) { VFMADD231PS(b, a, sum) }, sums, a, b)
}

func (v *isa) stepBF16(sums [][]vec, a func(int) Mem, b Mem) int {
	return v.stepWith(func(b, a, sum vec) { evex("VDPBF16PS", 2, 0x52, b, a, sum) }, sums, a, b)
}

func (v *isa) stepVNNI(sums [][]vec, a func(int) Mem, b Mem) int {
	return v.stepWith(func(b, a, sum vec) { VPDPBUSD(b, a, sum) }, sums, a, b)
}

// stepPairs is int8 for AVX2. It adds four byte products in 16 bits before it
// widens them, which takes three multiplies where the usual way takes four.
// Package kernel quantises so that those sums cannot overflow.
func (v *isa) stepPairs(sums [][]vec, a func(int) Mem, b Mem) int {
	var columns [2][]vec
	for word := range columns {
		for j := range sums[0] {
			columns[word] = append(columns[word], v.load(b.Offset(4*v.panel*word+j*v.bytes())))
		}
	}
	products := [2][]vec{v.vecs(len(sums[0])), v.vecs(len(sums[0]))}
	for i, row := range sums {
		for word, p := range products {
			last := p[len(p)-1]
			VPBROADCASTD(a(i).Offset(4*word), last)
			for j := range row {
				VPMADDUBSW(columns[word][j], last, p[j])
			}
		}
		for j, sum := range row {
			p := products[0][j]
			VPADDW(products[1][j], p, p)
			VPMADDWD(bits(0x00010001), p, p)
			VPADDD(p, sum, sum)
		}
	}
	return 2
}
