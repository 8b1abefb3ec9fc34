package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// These are as in package kernel, which explains them.
const blockLength, blockPeak = 177, 90

var blockWords = map[string]int{"Blocks": 16, "LongBlocks": 32}

// blockShape is the tile of int8 in blocks. The registers hold a block's sums
// in 16 bits, so the totals are on the stack.
func (t tiler) blockShape(height, width int) {
	const unrolled = 4
	b, row := Mem{Base: base("b")}, 4*t.panel
	a, moveA := t.rowsOfA(height)
	sums := make([][]vec, height)
	for i := range sums {
		sums[i] = t.vecs(width)
	}
	columns, word, product := t.vecs(width), t.vec(), t.vec()
	each := func(do func(i, j int, sum vec, total Mem)) {
		for i := range sums {
			for j, sum := range sums[i] {
				do(i, j, sum, t.totals.Offset((i*width+j)*t.bytes()))
			}
		}
	}
	load := func(m Mem) {
		for j, column := range columns {
			VMOVUPS(m.Offset(j*t.bytes()), column)
		}
	}

	VXORPS(word, word, word)
	each(func(_, _ int, _ vec, total Mem) { VMOVUPS(word, total) })
	left, pace, top := number("depth"), stride("pace"), label()
	Label(top)
	each(func(_, j int, sum vec, _ Mem) { VMOVUPS(b.Offset(j*t.bytes()), sum) })
	repeat(U64(t.block/unrolled), func() {
		for k := range unrolled {
			load(b.Offset((2 + k) * row))
			for i, sums := range sums {
				VBROADCASTSS(a(i).Offset(4*k), word)
				products := []vec{product, word}[2-width:]
				for j, p := range products {
					VPMADDUBSW(columns[j], word, p)
				}
				for j, p := range products {
					VPADDW(p, sums[j], sums[j])
				}
			}
		}
		PREFETCHT1(Mem{Base: t.fetch})
		ADDQ(pace, t.fetch)
		moveA(U8(4 * unrolled))
		ADDQ(U32(unrolled*row), b.Base)
	})
	load(b.Offset((1 - t.block) * row))
	each(func(i, j int, sum vec, total Mem) {
		if j == 0 {
			VBROADCASTSS(a(i), word)
		}
		VPMADDWD(columns[j], sum, sum)
		VCVTDQ2PS(sum, sum)
		VFMADD213PS(total, word, sum)
		VMOVUPS(sum, total)
	})
	moveA(U8(4))
	ADDQ(U32(2*row), b.Base)
	SUBQ(U8(t.block), left)
	JGT(LabelRef(top))

	load(b)
	t.store(sums, func(_, j int, sum vec, add Mem) { VFMADD213PS(add, columns[j], sum) })
}

// toBlocks passes over a row twice, so that no work waits for a block's scale.
func (v *isa) toBlocks(kind string) {
	v.begin("to"+kind, "func(dst []uint32, ldDst int, src, scale, shift, mixed []float32, rows int)")
	dst, ldDst, src, scale, shift, mixed, n := base("dst"), stride("ldDst"), base("src"), base("scale"), base("shift"), base("mixed"), length("scale")
	sign := v.load(table(func(i int) uint32 { return math.Float32bits(float32(1 - i&2)) }))
	zero, x, tmp, sum, peak := v.load(float(blockPeak)), v.vecs(8), v.vec(), v.vec(), v.vec()
	words := blockWords[kind]
	vectors := 4 * words / v.lanes
	eachBlock := func(body func(at addresser, block, unit Mem)) {
		block := Mem{Base: clone(dst)}
		v.each(n, vectors, func(at addresser) {
			body(at, block, block.Offset(4*words))
			ADDQ(U32(4*words+4), block.Base)
		})
	}
	repeat(argument("rows"), func() {
		eachBlock(func(at addresser, _, unit Mem) {
			VMOVUPS(float(1e-26), sum) // so that zeros are not divided by their own size
			VXORPS(peak, peak, peak)
			for first := 0; first < vectors; first += len(x) {
				tmp = loadMixed(x, tmp, func(p reg.Register, j int) Mem { return at(p, first+j) }, src, scale, shift)
				for i, x := range x {
					VPERMILPS(U8(0x4e), x, tmp)
					VFMADD213PS(tmp, sign, x)
					VMOVUPS(x, at(mixed, first+i))
					VMULPS(x, x, x)
					VADDPS(x, sum, sum)
					VMAXPS(x, peak, peak)
				}
			}
			VMULPS(float(1.0/(blockPeak*blockPeak)), peak, peak)
			VPERMILPS(U8(0xb1), sum, tmp)
			VADDPS(tmp, sum, sum)
			VPERM2F128(U8(1), sum, sum, tmp)
			VADDPS(tmp, sum, sum)
			VMULPS(float(1.0/(blockLength*blockLength)), sum, sum)
			VMAXPS(sum, peak, peak) // In this order it passes on a NaN.
			v.reduce(VMAXPS, peak, tmp)
			VSQRTSS(peak.AsX(), peak.AsX(), peak.AsX())
			VMOVSS(peak.AsX(), unit)
		})
		eachBlock(func(at addresser, block, unit Mem) {
			VBROADCASTSS(unit, peak)
			VMOVUPS(float(1), tmp)
			VDIVPS(peak, tmp, peak)
			for first := 0; first < vectors; first += 4 {
				for i, x := range x[:4] {
					VMOVUPS(at(mixed, first+i), x)
					VFMADD213PS(zero, peak, x)
					VCVTPS2DQ(x, x)
				}
				packBytes(x)
				VMOVUPS(x[0], block.Offset(first*v.lanes))
			}
		})
		ADDQ(ldDst, dst)
		advance(n, src)
	})
	end()
}
