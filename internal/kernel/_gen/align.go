package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// run is kernel.Run.
const run = 32

// above has no AVX-512 form. It writes a hit for every run of columns, and
// moves past it only if its mask is not empty.
func (v *isa) above() {
	v.begin("above", "func(hits []struct{ Mask uint32; Col, Row uint16 }, s []float32, ld int, rowLimit, colLimit []float32) int")
	hits, s, ld, rowLimit, colLimit := base("hits"), base("s"), number("ld"), base("rowLimit"), base("colLimit")
	n, place, mask, cols := GP64(), GP32(), GP32(), length("colLimit")
	XORQ(n, n)
	XORL(place, place)
	toMask, limit, beaten := v.masker(), v.vec(), v.vecs(run/v.lanes)
	repeat(length("rowLimit"), func() {
		VBROADCASTSS(Mem{Base: rowLimit}, limit)
		v.each(cols, len(beaten), func(at addresser) {
			const less = 0x11
			for j, b := range beaten {
				VADDPS(at(colLimit, j), limit, b)
				VCMPPS(U8(less), at(s, j), b, b)
			}
			toMask(beaten, mask)
			hit := Mem{Base: hits, Index: n, Scale: 8}
			MOVL(mask, hit)
			MOVL(place, hit.Offset(4))
			ADDL(U8(run), place)
			NEGL(mask) // carries unless it is zero
			ADCQ(U8(0), n)
		})
		ORL(U32(0xffff), place)
		INCL(place)
		ADDQ(U8(4), rowLimit)
		advance(ld, s)
	})
	Store(n, ReturnIndex(0))
	end()
}

// masker returns code that sets mask to a bit for each lane of a run of comparisons.
func (v *isa) masker() func(results []vec, mask reg.Register) {
	if v.arm() {
		return func(results []vec, mask reg.Register) {
			for j, r := range results {
				if VANDPS(table(func(i int) uint32 { return 1 << (j*v.lanes + i%v.lanes) }), r, r); j > 0 {
					VPADDD(r, results[0], results[0])
				}
			}
			v.reduce(VPADDD, results[0], results[1])
			VMOVD(results[0], mask)
		}
	}
	// Packing works within halves of a vector, and this puts its result in order.
	order := v.load(table(func(i int) uint32 { return uint32(i/2 + i%2*4) }))
	return func(results []vec, mask reg.Register) {
		VPACKSSDW(results[1], results[0], results[0])
		VPACKSSDW(results[3], results[2], results[2])
		VPACKSSWB(results[2], results[0], results[0])
		VPERMD(results[0], order, results[0])
		VPMOVMSKB(results[0], mask)
	}
}

// leak has no AVX-512 form.
func (v *isa) leak() {
	v.begin("leak", "func(x, gate []float32, slope float32)")
	x, gate, slope, one, factor := base("x"), base("gate"), v.spread("slope"), v.load(float(1)), v.vec()
	v.each(length("x"), 2, func(at addresser) {
		for j := range 2 {
			VMOVUPS(at(gate, j), factor)
			VBLENDVPS(factor, slope, one, factor)
			VMULPS(at(x, j), factor, factor)
			VMOVUPS(factor, at(x, j))
		}
	})
	end()
}
