package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// toBF16 rounds two vectors into one: low's 16 values, then high's.
func toBF16(low, high, dst vec) { evex("VCVTNE2PS2BF16", 3, 0x72, low, high, dst) }

// firstLanes sets the lowest n bits of k, for n up to 32.
func firstLanes(n reg.Register, k reg.Register) {
	ones := GP64()
	MOVQ(I32(-1), ones)
	BZHIQ(n, ones, ones)
	KMOVD(ones.As32(), k)
}

// chunks runs body over cols columns, size at a time, with k marking the
// columns that exist.
func chunks(cols Op, size int, k reg.Register, body func()) {
	left, top, whole := clone(cols), label(), label()
	KXNORD(k, k, k)
	Label(top)
	CMPQ(left, U8(size))
	JGE(LabelRef(whole))
	firstLanes(left, k)
	Label(whole)
	body()
	SUBQ(U8(size), left)
	JGT(LabelRef(top))
}

func (v *isa) narrow() {
	v.begin("narrow", "func(dst []uint32, ldDst int, src []float32, ldSrc, rows, cols int)")
	dst, ldDst, src, ldSrc := base("dst"), stride("ldDst"), base("src"), stride("ldSrc")
	low, high := v.vec(), v.vec()
	repeat(argument("rows"), func() {
		from, to := clone(src), clone(dst)
		chunks(argument("cols"), 32, reg.K1, func() {
			KSHIFTRD(U8(16), reg.K1, reg.K2)
			VMOVUPS_Z(Mem{Base: from}, reg.K1, low)
			VMOVUPS_Z(Mem{Base: from, Disp: 64}, reg.K2, high)
			fetchAhead(Mem{Base: from})
			fetchAhead(Mem{Base: from, Disp: 64})
			toBF16(low, high, low)
			VMOVUPS(low, Mem{Base: to})
			ADDQ(U32(128), from)
			ADDQ(U8(64), to)
		})
		ADDQ(ldSrc, src)
		ADDQ(ldDst, dst)
	})
	end()
}

func (v *isa) interleave() {
	v.begin("interleave", "func(dst []uint32, ldPanel int, src []float32, ldSrc, rows, cols int)")
	dst, ldPanel, src, ldSrc, rows := base("dst"), stride("ldPanel"), base("src"), stride("ldSrc"), number("rows")
	order := v.load(table(func(i int) uint32 { return uint32(i | (16+i)<<16) }))
	even, odd := v.vec(), v.vec()
	pair := func(whole bool) {
		from, to, column := clone(src), clone(dst), GP64()
		XORQ(column, column)
		chunks(argument("cols"), 16, reg.K1, func() {
			VMOVUPS_Z(Mem{Base: from}, reg.K1, even)
			fetchAhead(Mem{Base: from})
			if whole {
				fetchAhead(Mem{Base: from, Index: ldSrc, Scale: 1})
				VMOVUPS_Z(Mem{Base: from, Index: ldSrc, Scale: 1}, reg.K1, odd)
			} else {
				VXORPS(odd, odd, odd)
			}
			toBF16(even, odd, even)
			VPERMW(even, order, even)
			VMOVUPS(even, Mem{Base: to, Index: column, Scale: 1})
			ADDQ(U8(64), from)
			samePanel := label()
			ADDQ(U8(64), column)
			ANDQ(U32(4*v.panel-1), column)
			JNZ(LabelRef(samePanel))
			ADDQ(ldPanel, to)
			Label(samePanel)
		})
	}
	top, last, done := label(), label(), label()
	Label(top)
	CMPQ(rows, U8(1))
	JLT(LabelRef(done))
	JEQ(LabelRef(last))
	pair(true)
	LEAQ(Mem{Base: src, Index: ldSrc, Scale: 2}, src)
	ADDQ(U32(4*v.panel), dst)
	SUBQ(U8(2), rows)
	JMP(LabelRef(top))
	Label(last)
	pair(false)
	Label(done)
	end()
}

// transpose moves four words of each row at a time: loads put rows i, i+4, ...
// side by side, and the rest is a 4x4 transposition within 128-bit lanes.
func (v *isa) transpose() {
	v.begin("transpose", "func(dst, src []uint32, ldSrc, depth int)")
	ld, ld3 := stride("ldSrc"), GP64()
	LEAQ(Mem{Base: ld, Index: ld, Scale: 2}, ld3)
	r, t := v.vecs(4), v.vecs(4)
	for first := 0; first < 16; first += v.lanes {
		dst, quads := base("dst"), []reg.Register{GP64()}
		IMUL3Q(U8(first), ld, quads[0])
		ADDQ(base("src"), quads[0])
		for q := 1; q < v.lanes/4; q++ {
			quads = append(quads, GP64())
			LEAQ(Mem{Base: quads[q-1], Index: ld, Scale: 4}, quads[q])
		}
		steps := number("depth")
		SHRQ(U8(2), steps)
		repeat(steps, func() {
			for q, p := range quads {
				for i, row := range []Mem{{Base: p}, {Base: p, Index: ld, Scale: 1}, {Base: p, Index: ld, Scale: 2}, {Base: p, Index: ld3, Scale: 1}} {
					switch {
					case q == 0:
						VMOVUPS(row, r[i].AsX())
					case v.wide():
						VINSERTF32X4(U8(q), row, r[i], r[i])
					default:
						VINSERTF128(U8(q), row, r[i], r[i])
					}
				}
				ADDQ(U8(16), p)
			}
			for i := 0; i < 4; i += 2 {
				VUNPCKLPS(r[i+1], r[i], t[i])
				VUNPCKHPS(r[i+1], r[i], t[i+1])
			}
			for i := range 2 {
				VUNPCKLPD(t[i+2], t[i], r[2*i])
				VUNPCKHPD(t[i+2], t[i], r[2*i+1])
			}
			for i := range r {
				VMOVUPS(r[i], Mem{Base: dst, Disp: 4 * (i*v.panel + first)})
			}
			ADDQ(U32(16*v.panel), dst)
		})
	}
	end()
}

// loadMixed loads src*scale+shift and mixes whole vectors by a Hadamard matrix. It
// trades registers with tmp as it goes, and returns the one that is left over.
func loadMixed(x []vec, tmp vec, at addresser, src, scale, shift reg.Register) vec {
	for i := range x {
		VMOVUPS(at(src, i), x[i])
		VMOVUPS(at(shift, i), tmp)
		VFMADD132PS(at(scale, i), tmp, x[i])
	}
	for span := 1; span < len(x); span *= 2 {
		for i := range x {
			if i&span == 0 {
				VSUBPS(x[i+span], x[i], tmp)
				VADDPS(x[i+span], x[i], x[i])
				x[i+span], tmp = tmp, x[i+span]
			}
		}
	}
	return tmp
}

// packBytes narrows four vectors of integers into the bytes of the first.
func packBytes(x []vec) {
	VPACKSSDW(x[1], x[0], x[0])
	VPACKSSDW(x[3], x[2], x[2])
	VPACKUSWB(x[2], x[0], x[0])
}

func (v *isa) rotate() {
	v.begin("rotate", "func(dst, src, scale, shift, peaks []float32)")
	dst, src, scale, shift, peaks, n := base("dst"), base("src"), base("scale"), base("shift"), base("peaks"), length("scale")
	var signs []vec // for lanes 1, 2 and 4 apart
	for stage := 0; stage < 3 && 1<<stage < v.lanes; stage++ {
		signs = append(signs, v.load(table(func(i int) uint32 { return math.Float32bits(float32(1 - i>>stage&1*2)) })))
	}
	// Eight neighbours are mixed: on Arm that is two vectors, and a block has two such parts.
	pair, parts := 1, 1
	if v.arm() {
		pair, parts = 2, 2
	}
	x, tmp, peak := v.vecs(8*pair), v.vec(), v.vecs(4)
	repeat(length("peaks"), func() {
		for _, p := range peak {
			VXORPS(p, p, p)
		}
		v.each(n, parts*len(x), func(inBlock addresser) {
			for part := range parts {
				at := func(p reg.Register, i int) Mem { return inBlock(p, (i/pair*parts+part)*pair+i%pair) }
				tmp = loadMixed(x, tmp, at, src, scale, shift)
				for i := range x {
					for stage, sign := range signs {
						if stage < 2 {
							VPERMILPS([]U8{0xb1, 0x4e}[stage], x[i], tmp)
						} else {
							VSHUFF32X4(U8(0xb1), x[i], x[i], tmp)
						}
						VFMADD213PS(tmp, sign, x[i])
					}
					VMOVUPS(x[i], at(dst, i))
					if p := peak[i%len(peak)]; v.wide() {
						VRANGEPS(U8(0b1011), x[i], p, p) // the larger magnitude
					} else {
						VANDPS(bits(math.MaxInt32), x[i], x[i])
						VMAXPS(x[i], p, p)
					}
				}
			}
		})
		for _, p := range peak[1:] {
			VMAXPS(p, peak[0], peak[0])
		}
		v.reduce(VMAXPS, peak[0], tmp)
		VMOVSS(peak[0].AsX(), Mem{Base: peaks})
		ADDQ(U8(4), peaks)
		advance(n, src, dst)
	})
	end()
}

func (v *isa) toBytes() {
	v.begin("toBytes", "func(dst []uint32, ldDst int, src []float32, cols int, scales []float32, zero float32)")
	dst, ldDst, src, n, scales, zero := base("dst"), stride("ldDst"), base("src"), number("cols"), base("scales"), v.spread("zero")
	// Packing works within 128-bit lanes; this puts the words back in order.
	order := v.load(table(func(i int) uint32 { return uint32(i%(v.lanes/4)*4 + i/(v.lanes/4)) }))
	x, scale := v.vecs(4), v.vec()
	repeat(length("scales"), func() {
		VBROADCASTSS(Mem{Base: scales}, scale)
		to := clone(dst)
		v.each(n, 4, func(at addresser) {
			for j, x := range x {
				VMOVUPS(at(src, j), x)
				VFMADD213PS(zero, scale, x)
				VCVTPS2DQ(x, x)
			}
			packBytes(x)
			if !v.arm() {
				VPERMD(x[0], order, x[0])
			}
			VMOVUPS(x[0], Mem{Base: to})
			ADDQ(U8(v.bytes()), to)
		})
		ADDQ(U8(4), scales)
		ADDQ(ldDst, dst)
		advance(n, src)
	})
	end()
}

func (v *isa) pairSums() {
	v.begin("pairSums", "func(lines []uint32, ld, rows, depth int)")
	line, ld, depth := base("lines"), stride("ld"), number("depth")
	var firsts []vec // the lanes that start a group of three words
	for j := range 3 {
		firsts = append(firsts, v.load(table(func(i int) uint32 { return []uint32{math.MaxUint32, 0, 0}[(j*v.lanes+i)%3] })))
	}
	up, down, x, y := v.load(bits(63*0x01010101)), v.load(bits(192*0x01010101)), v.vec(), v.vec()
	repeat(argument("rows"), func() {
		sums := []vec{v.zero(), v.zero(), v.zero()}
		v.each(depth, len(sums), func(at addresser) {
			for j, sum := range sums {
				VPADDB(at(line, j), up, x)
				VPADDB(at(line, j).Offset(4), down, y)
				VANDPS(firsts[j], x, x)
				VPDPBUSD(y, x, sum)
			}
		})
		VPADDD(sums[1], sums[0], x)
		VPADDD(sums[2], x, x)
		v.reduce(VPADDD, x, y)
		VMOVSS(x.AsX(), Mem{Base: line, Index: depth, Scale: 4, Disp: 4})
		ADDQ(ld, line)
	})
	end()
}
