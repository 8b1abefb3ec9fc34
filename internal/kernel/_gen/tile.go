package main

import (
	"strings"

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
func (v *isa) tile(kind string, height int, next step) {
	v.begin("tile"+kind, "func(c []float32, ldc int, add []float32, ldAdd int, a []uint32, rowStep, depthStep int, b []uint32, rows, cols, depth, ahead, pace int)")
	t := tiler{isa: v, step: next, scaled: strings.HasPrefix(kind, "Int"), paired: kind == "Int7",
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
		if nop(); t.paired { // It takes whole panels only.
			break
		}
	}
	Label(done)
	end()
}

type tiler struct {
	*isa
	step                            step
	scaled, paired                  bool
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
	for range words {
		PREFETCHT1(Mem{Base: t.fetch})
		ADDQ(pace, t.fetch)
	}
	for _, p := range []reg.Register{upper, lower}[:(height+2)/3] {
		if t.scaled { // An integer operand is always flat.
			ADDQ(U8(4*words), p)
		} else {
			ADDQ(depthStep, p)
		}
	}
	ADDQ(U32(4*t.panel*words), b.Base)
	SUBQ(U8(words), left)
	JGT(LabelRef(top))

	// The scales of int8 operands follow their last words, where a and b now point.
	t.used = free
	rowScale, rowSum := t.vec(), t.vec()
	ldc, ldAdd := stride("ldc"), stride("ldAdd")
	for i, row := range sums {
		if t.scaled {
			VBROADCASTSS(a(i), rowScale)
		}
		if t.paired {
			VPBROADCASTD(a(i).Offset(4), rowSum)
		}
		for j, sum := range row {
			if t.paired {
				VPSUBD(rowSum, sum, sum)
			}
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

// stepWinograd takes two words of every three with one multiplication and two
// additions, and the third plainly, which keeps both kinds of pipe busy.
func (v *isa) stepWinograd(sums [][]vec, a func(int) Mem, b Mem) int {
	free := v.used
	columns := v.columns(b, len(sums[0]))
	first, second, unsigned, signed := v.vec(), v.vec(), v.vec(), v.vec()
	for i, row := range sums {
		VPBROADCASTD(a(i), first)
		VPBROADCASTD(a(i).Offset(4), second)
		for j, sum := range row {
			VPADDB(columns[1][j], first, unsigned)
			VPADDB(columns[0][j], second, signed)
			VPDPBUSD(signed, unsigned, sum)
		}
	}
	v.used = free
	return 2 + v.stepVNNI(sums, func(i int) Mem { return a(i).Offset(8) }, b.Offset(8*v.panel))
}

// columns loads the next two words of each column of b.
func (v *isa) columns(b Mem, width int) (words [2][]vec) {
	for word := range words {
		for j := range width {
			words[word] = append(words[word], v.load(b.Offset(4*v.panel*word+j*v.bytes())))
		}
	}
	return words
}

// stepPairs is int8 for AVX2. It adds four byte products in 16 bits before it
// widens them, which takes three multiplies where the usual way takes four.
// Package kernel quantises so that those sums cannot overflow.
func (v *isa) stepPairs(sums [][]vec, a func(int) Mem, b Mem) int {
	columns := v.columns(b, len(sums[0]))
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
