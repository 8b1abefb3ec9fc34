package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// targets is kernel.Targets.
const targets = 6

// words emits the kernels that train word vectors, for AVX2 and NEON.
func (v *isa) words() {
	v.fetch()
	v.gather()
	v.scatter()
	v.contrast()
	v.fitPair()
}

// rowAt returns the address of the row whose number is at m.
func rowAt(m Mem, table Op, width reg.Register) reg.Register {
	row := GP64()
	MOVLQSX(m, row)
	IMULQ(width, row)
	SHLQ(U8(2), row)
	ADDQ(table, row)
	return row
}

// eachRow runs body on the address of every row that the argument rows lists.
func eachRow(width reg.Register, body func(row reg.Register)) {
	table, rows := base("table"), base("rows")
	repeat(length("rows"), func() {
		body(rowAt(Mem{Base: rows}, table, width))
		ADDQ(U8(4), rows)
	})
}

// fetchRow asks for each cache line of a row. A row starts on a line or in the
// middle of one; if it ends in the middle too, it is whole lines long, and
// then every row starts on a line.
func (v *isa) fetchRow(row, width reg.Register) {
	v.each(width, 16/v.lanes, func(at addresser) { PREFETCHT0(at(row, 0)) })
}

func (v *isa) fetch() {
	v.begin("fetch", "func(table []float32, width int, rows []int32)")
	width := number("width")
	eachRow(width, func(row reg.Register) { v.fetchRow(row, width) })
	RET()
}

func (v *isa) gather() {
	v.begin("gather", "func(dst, table []float32, rows []int32, weights []float32)")
	dst, width, weights, x, weight := base("dst"), length("dst"), base("weights"), v.zero(), v.vec()
	v.each(width, 1, func(at addresser) { VMOVUPS(x, at(dst, 0)) })
	eachRow(width, func(row reg.Register) {
		VBROADCASTSS(Mem{Base: weights}, weight)
		ADDQ(U8(4), weights)
		v.each(width, 1, func(at addresser) {
			VMOVUPS(at(dst, 0), x)
			VFMADD231PS(at(row, 0), weight, x)
			VMOVUPS(x, at(dst, 0))
		})
	})
	end()
}

func (v *isa) scatter() {
	v.begin("scatter", "func(src, table []float32, rows []int32)")
	src, width, x := base("src"), length("src"), v.vec()
	eachRow(width, func(row reg.Register) {
		v.each(width, 1, func(at addresser) {
			VMOVUPS(at(src, 0), x)
			VADDPS(at(row, 0), x, x)
			VMOVUPS(x, at(row, 0))
		})
	})
	end()
}

func (v *isa) contrast() {
	v.begin("contrast", "func(hidden, grad, table []float32, rows []int32, signs []float32, rate float32)")
	hidden, width, rows := base("hidden"), length("hidden"), base("rows")
	table, _ := Param("table").Base().Resolve()
	count, _ := Param("signs").Len().Resolve()
	rate, exp2 := v.spread("rate"), v.exp2(3)
	sums, h, g, x, sign := v.vecs(targets), v.vec(), v.vec(), v.vec(), v.vec()
	done, top := GP64(), label()
	XORQ(done, done)
	Label(top)
	numberOf := func(k int) Mem { return Mem{Base: rows, Index: done, Scale: 4, Disp: 4 * k} }

	var group []reg.Register
	for k, sum := range sums {
		group = append(group, rowAt(numberOf(k), table.Addr, width))
		VXORPS(sum, sum, sum)
	}
	v.each(width, 1, func(at addresser) {
		VMOVUPS(at(hidden, 0), h)
		for k, row := range group {
			VFMADD231PS(at(row, 0), h, sums[k])
		}
	})

	// toSteps turns the products in x into their steps.
	toSteps := func(x vec) {
		VMULPS(float(math.Log2E), sign, g)
		VMULPS(g, x, x)
		VMINPS(float(20*math.Log2E), x, x)
		VADDPS(float(1), exp2(x), x)
		VMULPS(rate, sign, sign)
		VDIVPS(x, sign, x)
	}
	signs := func() Mem { return Mem{Base: base("signs"), Index: done, Scale: 4} }
	for k := 0; k < targets; k += 2 {
		VHADDPS(sums[k+1], sums[k], sums[k])
	}
	if v.arm() { // One vector takes rows 0 to 3, and another 2 to 5.
		VHADDPS(sums[2], sums[0], x)
		VHADDPS(sums[4], sums[2], h)
		for part, products := range []vec{x, h} {
			VMOVUPS(signs().Offset(8*part), sign)
			toSteps(products)
			for k := 3 * part; k < 3*part+3; k++ {
				VPERMILPS(U8((k-2*part)*oneLane), products, sums[k])
			}
		}
	} else { // Lane k of x takes row k.
		VHADDPS(sums[2], sums[0], sums[0])
		VHADDPS(sums[4], sums[4], sums[4])
		VPERM2F128(U8(0x21), sums[4], sums[0], x)
		VBLENDPS(U8(0xf0), sums[4], sums[0], g)
		VADDPS(g, x, x)
		signs := signs()
		VMOVQ(signs.Offset(16), g.AsX())
		VMOVUPS(signs, sign.AsX())
		VINSERTF128(U8(1), g.AsX(), sign, sign)
		toSteps(x)
		for k, step := range sums {
			VMOVUPS(bits(uint32(k)), step)
			VPERMPS(x, step, step)
		}
	}

	// That is a long chain with little in it, so the next group is fetched meanwhile.
	for k := range targets {
		v.fetchRow(rowAt(numberOf(targets+k), table.Addr, width), width)
	}

	grad := base("grad")
	v.each(width, 1, func(at addresser) {
		VMOVUPS(at(hidden, 0), h)
		VXORPS(g, g, g)
		for k, row := range group {
			VMOVUPS(at(row, 0), x)
			VFMADD231PS(x, sums[k], g)
			VFMADD231PS(h, sums[k], x)
			VMOVUPS(x, at(row, 0))
		}
		VADDPS(g, h, h)
		VMOVUPS(h, at(hidden, 0))
		VADDPS(at(grad, 0), g, g)
		VMOVUPS(g, at(grad, 0))
	})
	ADDQ(U8(targets), done)
	CMPQ(done, count.Addr)
	JLT(LabelRef(top))
	end()
}

func (v *isa) fitPair() {
	v.begin("fitPair", "func(a, b []float32, offset, weight, rate float32) float32")
	rows, n := []reg.Register{base("a"), base("b")}, length("a")
	SHRQ(U8(1), n)
	squares := []reg.Register{clone(rows[0]), clone(rows[1])}
	advance(n, squares...)
	e, values, step, square, x := v.zero(), v.vecs(2), v.vec(), v.vec(), v.vec()
	v.each(n, 1, func(at addresser) {
		VMOVUPS(at(rows[0], 0), x)
		VFMADD231PS(at(rows[1], 0), x, e)
	})
	v.reduce(VADDPS, e, x)
	VADDPS(v.spread("offset"), e, e)
	VMULPS(v.spread("weight"), e, e)
	rate, lo, hi := v.spread("rate"), v.load(float(-100)), v.load(float(100))
	v.each(n, 1, func(at addresser) {
		for k, row := range rows {
			VMOVUPS(at(row, 0), values[k])
		}
		for k, row := range rows {
			VMULPS(values[1-k], e, step)
			VMINPS(hi, step, step)
			VMAXPS(lo, step, step)
			VMULPS(rate, step, step)
			VMOVUPS(at(squares[k], 0), square)
			if v.arm() { // Its estimate has only 8 bits.
				VSQRTPS(square, x)
				VDIVPS(x, v.load(float(1)), x)
			} else {
				VRSQRTPS(square, x) // 12 bits are ample for the size of a step
			}
			VFNMADD213PS(values[k], step, x)
			VMOVUPS(x, at(row, 0))
			VFMADD231PS(step, step, square)
			VMOVUPS(square, at(squares[k], 0))
		}
	})
	VZEROUPPER()
	Store(e.AsX(), ReturnIndex(0))
	RET()
}
