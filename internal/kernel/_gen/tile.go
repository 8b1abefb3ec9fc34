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
	shape := t.shape
	if t.block = blockWords[kind]; t.block > 0 {
		t.totals = Mem{Base: GP64()}
		shape = t.blockShape
		LEAQ(AllocLocal(v.bytes()+4*height*v.panel).Offset(v.bytes()-1), t.totals.Base)
		ANDQ(I8(-v.bytes()), t.totals.Base)
	}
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
			v.used = 0
			shape(h, width)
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
	block                           int // words, for int8 in blocks
	totals                          Mem
}

// shape emits one tile of height rows by width vectors, and moves to the next.
func (t tiler) shape(height, width int) {
	b := Mem{Base: base("b")}
	sums := make([][]vec, height)
	for i := range sums {
		for j := range width {
			if t.scaled && !t.arm() {
				sums[i] = append(sums[i], t.load(b.Offset(j*t.bytes())))
			} else {
				sums[i] = append(sums[i], t.zero())
			}
		}
	}
	if t.scaled {
		ADDQ(U32(4*t.panel), b.Base)
	}
	a, moveA := t.rowsOfA(height)
	free := t.used
	left, depthStep, pace, top := number("depth"), stride("depthStep"), number("pace"), label()
	Label(top)
	words := t.step(sums, a, b)
	for range words {
		PREFETCHT1(Mem{Base: t.fetch})
		ADDQ(pace, t.fetch)
	}
	if t.scaled { // An integer operand is always flat.
		moveA(U8(4 * words))
	} else {
		moveA(depthStep)
	}
	ADDQ(U32(4*t.panel*words), b.Base)
	SUBQ(U8(words), left)
	JGT(LabelRef(top))

	// The scales of int8 operands follow their last words, where a and b now point.
	t.used = free
	rowScale, rowSum := t.vec(), t.vec()
	t.store(sums, func(i, j int, sum vec, add Mem) {
		if !t.scaled {
			VADDPS(add, sum, sum)
			return
		}
		if j == 0 {
			VBROADCASTSS(a(i), rowScale)
		}
		if j == 0 && t.paired {
			VPBROADCASTD(a(i).Offset(4), rowSum)
		}
		if t.paired {
			VPSUBD(rowSum, sum, sum)
		}
		VCVTDQ2PS(sum, sum)
		VMULPS(b.Offset(j*t.bytes()), sum, sum)
		VFMADD213PS(add, rowScale, sum)
	})
}

// rowsOfA returns the address of each of the tile's rows of a, and a way to move them all on.
func (t tiler) rowsOfA(height int) (a func(row int) Mem, move func(bytes Op)) {
	upper, lower := clone(t.a), GP64()
	LEAQ(Mem{Base: t.rowStep, Index: t.rowStep, Scale: 2}, lower)
	ADDQ(upper, lower)
	a = func(row int) Mem {
		m := Mem{Base: []reg.Register{upper, lower}[row/3]}
		if row%3 > 0 {
			m.Index, m.Scale = t.rowStep, uint8(row%3)
		}
		return m
	}
	return a, func(bytes Op) {
		for _, p := range []reg.Register{upper, lower}[:(height+2)/3] {
			ADDQ(bytes, p)
		}
	}
}

// store has finish make each sum a result, writes them, and moves to the next tile.
func (t tiler) store(sums [][]vec, finish func(i, j int, sum vec, add Mem)) {
	ldc, ldAdd := stride("ldc"), stride("ldAdd")
	for i, row := range sums {
		for j, sum := range row {
			finish(i, j, sum, Mem{Base: t.add, Disp: j * t.bytes()})
			VMOVUPS(sum, Mem{Base: t.c, Disp: j * t.bytes()})
		}
		ADDQ(ldc, t.c)
		ADDQ(ldAdd, t.add)
		ADDQ(t.rowStep, t.a)
	}
	SUBQ(U8(len(sums)), t.rows)
}

// stepWith is the step of every type that has one multiply-and-add instruction.
func (v *isa) stepWith(op func(b, a, sum vec), sums [][]vec, a func(int) Mem, b Mem) int {
	columns, word := v.column(b, len(sums[0])), v.vec()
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
	columns := [2][]vec{v.column(b, len(sums[0])), v.column(b.Offset(4*v.panel), len(sums[0]))}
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

// column loads the next word of each column of b.
func (v *isa) column(b Mem, width int) (words []vec) {
	for j := range width {
		words = append(words, v.load(b.Offset(j*v.bytes())))
	}
	return words
}
