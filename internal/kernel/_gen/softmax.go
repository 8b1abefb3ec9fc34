package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A band is some neighbouring vectors of columns, which are worked on together.
type band struct {
	width  int
	offset reg.Register // in bytes
	ld     reg.Register
	bytes  int
}

// down runs body on each of the band's vectors in every row.
func (b band) down(body func(j int, at func(reg.Register) Mem)) {
	offset := clone(b.offset)
	repeat(argument("rows"), func() {
		for j := range b.width {
			body(j, func(p reg.Register) Mem { return Mem{Base: p, Index: offset, Scale: 1, Disp: j * b.bytes} })
		}
		ADDQ(b.ld, offset)
	})
}

// bands covers the columns with the widest bands that fit.
func (v *isa) bands(body func(band)) {
	b, left, free := band{offset: GP64(), ld: stride("ld"), bytes: v.bytes()}, number("cols"), v.used
	XORQ(b.offset, b.offset)
	for b.width = 4; b.width*v.lanes >= 16; b.width-- {
		top, narrower := label(), label()
		Label(top)
		CMPQ(left, U8(b.width*v.lanes))
		JLT(LabelRef(narrower))
		v.used = free
		body(b)
		ADDQ(U32(b.width*v.bytes()), b.offset)
		SUBQ(U8(b.width*v.lanes), left)
		JMP(LabelRef(top))
		Label(narrower)
		nop()
		if !v.wide() { // Columns come in sixteens.
			b.width--
		}
	}
}

func (v *isa) softmax(name string, degree int) {
	v.begin(name, "func(s []float32, ld, rows, cols int, scale float32)")
	s, scale, exp2, x := base("s"), v.spread("scale"), v.exp2(degree), v.vec()
	VMULPS(float(math.Log2E), scale, scale)
	v.bands(func(b band) {
		var peak, sum []vec
		for range b.width {
			peak, sum = append(peak, v.load(float(-math.MaxFloat32))), append(sum, v.zero())
		}
		b.down(func(j int, at func(reg.Register) Mem) { VMAXPS(at(s), peak[j], peak[j]) })
		for _, p := range peak {
			VMULPS(scale, p, p)
		}
		b.down(func(j int, at func(reg.Register) Mem) {
			VMOVUPS(at(s), x)
			VFMSUB213PS(peak[j], scale, x)
			y := exp2(x)
			VADDPS(y, sum[j], sum[j])
			VMOVUPS(y, at(s))
		})
		VMOVUPS(float(1), x)
		for _, total := range sum {
			VDIVPS(total, x, total)
		}
		b.down(func(j int, at func(reg.Register) Mem) {
			VMULPS(at(s), sum[j], x)
			VMOVUPS(x, at(s))
		})
	})
	end()
}

func (v *isa) softmaxBackward() {
	v.begin("softmaxBackward", "func(grad, p []float32, ld, rows, cols int, scale float32)")
	grad, p, scale, x := base("grad"), base("p"), v.spread("scale"), v.vec()
	v.bands(func(b band) {
		var mean []vec
		for range b.width {
			mean = append(mean, v.zero())
		}
		b.down(func(j int, at func(reg.Register) Mem) {
			VMOVUPS(at(grad), x)
			VFMADD231PS(at(p), x, mean[j])
		})
		for _, m := range mean {
			VMULPS(scale, m, m)
		}
		b.down(func(j int, at func(reg.Register) Mem) {
			VMOVUPS(at(grad), x)
			VFMSUB213PS(mean[j], scale, x)
			VMULPS(at(p), x, x)
			VMOVUPS(x, at(grad))
		})
	})
	end()
}
