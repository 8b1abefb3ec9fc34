package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// columns runs body for each vector of columns. Within it, down runs its own
// body on that vector in every row.
func (v *isa) columns(body func(down func(func(at func(reg.Register) Mem)))) {
	ld, first, top := stride("ld"), GP64(), label()
	XORQ(first, first)
	Label(top)
	body(func(row func(at func(reg.Register) Mem)) {
		offset := GP64()
		LEAQ(Mem{Base: first, Index: first, Scale: 1}, offset)
		ADDQ(offset, offset)
		repeat(argument("rows"), func() {
			row(func(p reg.Register) Mem { return Mem{Base: p, Index: offset, Scale: 1} })
			ADDQ(ld, offset)
		})
	})
	ADDQ(U8(v.lanes), first)
	CMPQ(first, argument("cols"))
	JLT(LabelRef(top))
}

func (v *isa) softmax() {
	v.begin("softmax", "func(s []float32, ld, rows, cols int, scale float32)")
	s, scale, exp2 := base("s"), v.spread("scale"), v.exp2()
	VMULPS(float(math.Log2E), scale, scale)
	peak, sum, x := v.vec(), v.vec(), v.vec()
	v.columns(func(down func(func(func(reg.Register) Mem))) {
		VMOVUPS(float(-math.MaxFloat32), peak)
		down(func(at func(reg.Register) Mem) { VMAXPS(at(s), peak, peak) })
		VMULPS(scale, peak, peak)
		VXORPS(sum, sum, sum)
		down(func(at func(reg.Register) Mem) {
			VMOVUPS(at(s), x)
			VFMSUB213PS(peak, scale, x)
			y := exp2(x)
			VADDPS(y, sum, sum)
			VMOVUPS(y, at(s))
		})
		VMOVUPS(float(1), x)
		VDIVPS(sum, x, sum)
		down(func(at func(reg.Register) Mem) {
			VMULPS(at(s), sum, x)
			VMOVUPS(x, at(s))
		})
	})
	end()
}

func (v *isa) softmaxBackward() {
	v.begin("softmaxBackward", "func(grad, p []float32, ld, rows, cols int, scale float32)")
	grad, p, scale := base("grad"), base("p"), v.spread("scale")
	mean, x := v.vec(), v.vec()
	v.columns(func(down func(func(func(reg.Register) Mem))) {
		VXORPS(mean, mean, mean)
		down(func(at func(reg.Register) Mem) {
			VMOVUPS(at(grad), x)
			VFMADD231PS(at(p), x, mean)
		})
		VMULPS(scale, mean, mean)
		down(func(at func(reg.Register) Mem) {
			VMOVUPS(at(grad), x)
			VFMSUB213PS(mean, scale, x)
			VMULPS(at(p), x, x)
			VMOVUPS(x, at(grad))
		})
	})
	end()
}
