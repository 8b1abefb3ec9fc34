package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// total runs body over n floats and returns, in every lane, the sum of what it
// added to its argument. Two sums are kept, to halve the wait on each.
func (v *isa) total(n reg.Register, body func(at func(reg.Register) Mem, sum vec)) vec {
	sums := []vec{v.zero(), v.zero()}
	v.each(n, len(sums), func(at addresser) {
		for j, sum := range sums {
			body(func(p reg.Register) Mem { return at(p, j) }, sum)
		}
	})
	VADDPS(sums[1], sums[0], sums[0])
	v.reduce(VADDPS, sums[0], sums[1])
	return sums[0]
}

// reciprocal returns 1/n in every lane.
func (v *isa) reciprocal(n reg.Register) vec {
	r, one := v.zero(), v.load(float(1))
	VCVTSI2SSQ(n, r.AsX(), r.AsX())
	VBROADCASTSS(r.AsX(), r)
	VDIVPS(r, one, r)
	return r
}

func (v *isa) norm() {
	v.begin("norm", "func(dst, x, skip []float32, ldSkip int, gain, bias, moments []float32, epsilon float32)")
	dst, x, skip, gain, bias, n := base("dst"), base("x"), base("skip"), base("gain"), base("bias"), length("gain")
	moments, rows, ldSkip := base("moments"), length("moments"), number("ldSkip")
	SHRQ(U8(1), rows)
	share, epsilon, one := v.reciprocal(n), v.spread("epsilon"), v.load(float(1))
	a, squares := v.vec(), v.vecs(2)
	repeat(rows, func() {
		for _, sum := range squares {
			VXORPS(sum, sum, sum)
		}
		mean := v.total(n, func(at func(reg.Register) Mem, sum vec) {
			VMOVUPS(at(x), a)
			VADDPS(at(skip), a, a)
			VMOVUPS(a, at(x))
			VADDPS(a, sum, sum)
			VFMADD231PS(a, a, squares[0])
			squares[0], squares[1] = squares[1], squares[0]
		})
		scale := squares[0]
		VADDPS(squares[1], scale, scale)
		v.reduce(VADDPS, scale, a)
		VMULPS(share, mean, mean)
		VMULPS(share, scale, scale)
		VFNMADD231PS(mean, mean, scale)
		VANDPS(bits(math.MaxInt32), scale, scale)
		VADDPS(epsilon, scale, scale)
		VSQRTSS(scale.AsX(), scale.AsX(), scale.AsX())
		VDIVSS(scale.AsX(), one.AsX(), scale.AsX())
		VMOVSS(mean.AsX(), Mem{Base: moments})
		VMOVSS(scale.AsX(), Mem{Base: moments, Disp: 4})
		VBROADCASTSS(scale.AsX(), scale)
		v.each(n, 2, func(at addresser) {
			for j := range 2 {
				VSUBPS(at(x, j), mean, a)
				VMULPS(at(gain, j), a, a)
				VFNMADD213PS(at(bias, j), scale, a)
				VMOVUPS(a, at(dst, j))
			}
		})
		ADDQ(U8(8), moments)
		advance(n, dst, x)
		advance(ldSkip, skip)
	})
	end()
}

func (v *isa) normBackward() {
	v.begin("normBackward", "func(grad, x, gain, gainGrad, biasGrad []float32, mean, scale float32)")
	grad, x, gain, gainGrad, biasGrad, n := base("grad"), base("x"), base("gain"), base("gainGrad"), base("biasGrad"), length("x")
	share, mean, scale := v.reciprocal(n), v.spread("mean"), v.spread("scale")
	VMULPS(scale, mean, mean)
	g, unit, tmp, along := v.vec(), v.vec(), v.vec(), v.zero()
	standardise := func(m Mem) {
		VMOVUPS(m, unit)
		VFMSUB213PS(mean, scale, unit)
	}
	level := v.total(n, func(at func(reg.Register) Mem, sum vec) {
		standardise(at(x))
		VMOVUPS(at(grad), g)
		VADDPS(at(biasGrad), g, tmp)
		VMOVUPS(tmp, at(biasGrad))
		VMOVUPS(at(gainGrad), tmp)
		VFMADD231PS(g, unit, tmp)
		VMOVUPS(tmp, at(gainGrad))
		VMULPS(at(gain), g, g)
		VMOVUPS(g, at(grad))
		VADDPS(g, sum, sum)
		VFMADD231PS(g, unit, along)
	})
	v.reduce(VADDPS, along, tmp)
	VMULPS(share, along, along)
	VMULPS(share, level, level)
	v.each(n, 1, func(at addresser) {
		standardise(at(x, 0))
		VFMADD213PS(level, along, unit)
		VMOVUPS(at(grad, 0), g)
		VSUBPS(unit, g, g)
		VMULPS(scale, g, g)
		VMOVUPS(g, at(grad, 0))
	})
	end()
}

func (v *isa) dropout() {
	v.begin("dropout", "func(dst, src []float32, counter, below uint32, scale float32)")
	dst, src := base("dst"), base("src")
	counter, below, scale := v.spread("counter"), v.spread("below"), v.spread("scale")
	VPADDD(table(func(i int) uint32 { return uint32(i) }), counter, counter)
	h, tmp := v.vec(), v.vec()
	v.each(length("src"), 1, func(at addresser) {
		VPMULLD(bits(0x9e3779b1), counter, h)
		for _, odd := range []uint32{0x85ebca6b, 0xc2b2ae35} {
			VPSRLD(U8(15), h, tmp)
			VXORPS(tmp, h, h)
			VPMULLD(bits(odd), h, h)
		}
		VPSRLD(U8(1), h, h)
		VPSUBD(below, h, h)
		VPSRAD(U8(31), h, h) // all ones where the value is dropped
		VMULPS(at(src, 0), scale, tmp)
		VANDNPS(tmp, h, tmp)
		VMOVUPS(tmp, at(dst, 0))
		VPADDD(bits(uint32(v.lanes)), counter, counter)
	})
	end()
}

func (v *isa) addScaled() {
	v.begin("addScaled", "func(dst, src []float32, scale float32)")
	dst, src, scale, x := base("dst"), base("src"), v.spread("scale"), v.vec()
	v.each(length("src"), 2, func(at addresser) {
		for j := range 2 {
			VMOVUPS(at(dst, j), x)
			VFMADD231PS(at(src, j), scale, x)
			VMOVUPS(x, at(dst, j))
		}
	})
	end()
}

func (v *isa) dot() {
	v.begin("dot", "func(a, b []float32) float32")
	a, b, x := base("a"), base("b"), v.vec()
	sum := v.total(length("a"), func(at func(reg.Register) Mem, sum vec) {
		fetchAhead(at(a))
		VMOVUPS(at(a), x)
		VFMADD231PS(at(b), x, sum)
	})
	VZEROUPPER()
	Store(sum.AsX(), ReturnIndex(0))
	RET()
}

func (v *isa) adam() {
	v.begin("adam", "func(value, grad, mean, square []float32, clip, beta1, beta2, rate, epsilon, keep float32)")
	value, grad, mean, square := base("value"), base("grad"), base("mean"), base("square")
	clip, beta1, beta2 := v.spread("clip"), v.spread("beta1"), v.spread("beta2")
	rate, epsilon, keep := v.spread("rate"), v.spread("epsilon"), v.spread("keep")
	g, m, s := v.vec(), v.vec(), v.vec()
	blend := func(average Mem, beta, dst vec) {
		VMOVUPS(average, dst)
		VSUBPS(g, dst, dst)
		VFMADD213PS(g, beta, dst)
		VMOVUPS(dst, average)
	}
	v.each(length("value"), 1, func(at addresser) {
		for _, p := range []reg.Register{value, grad, mean, square} {
			fetchAhead(at(p, 0))
		}
		VMULPS(at(grad, 0), clip, g)
		blend(at(mean, 0), beta1, m)
		VMULPS(g, g, g)
		blend(at(square, 0), beta2, s)
		VSQRTPS(s, s)
		VADDPS(epsilon, s, s)
		VDIVPS(s, m, m)
		VMULPS(at(value, 0), keep, s)
		VFNMADD231PS(m, rate, s)
		VMOVUPS(s, at(value, 0))
	})
	end()
}
