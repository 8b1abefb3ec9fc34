package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// fit returns the coefficients, lowest first, of the polynomial that meets f at
// the Chebyshev nodes of [lo, hi]. That is close to the best one of its degree.
func fit(f func(float64) float64, lo, hi float64, degree int) []float64 {
	n := degree + 1
	x, d := make([]float64, n), make([]float64, n)
	for i := range x {
		x[i] = (lo+hi)/2 + (hi-lo)/2*math.Cos(math.Pi*(float64(i)+0.5)/float64(n))
		d[i] = f(x[i])
	}
	for j := 1; j < n; j++ { // Newton's divided differences
		for i := n - 1; i >= j; i-- {
			d[i] = (d[i] - d[i-1]) / (x[i] - x[i-j])
		}
	}
	for j := n - 2; j >= 0; j-- { // and from them, powers
		for i := j; i < n-1; i++ {
			d[i] -= x[j] * d[i+1]
		}
	}
	return d
}

// curve returns code that computes f(min(|x|, limit)) from one polynomial per
// lane, so that a permutation looks a coefficient up.
func (v *isa) curve(f func(float64) float64, degree int, limit float64) func(x vec) vec {
	width := limit / (float64(v.lanes) - 0.51)
	// Arm has only four pieces. So high a degree loses digits unless each is measured from its centre.
	origin, origins := func(int) float64 { return 0 }, vec(nil)
	if v.arm() {
		origin = func(i int) float64 { return float64(float32(float64(i%v.lanes) * width)) }
		origins = v.load(table(func(i int) uint32 { return math.Float32bits(float32(origin(i))) }))
	}
	coefficients := make([]vec, degree+1)
	for d := range coefficients {
		coefficients[d] = v.load(table(func(i int) uint32 {
			centre, from := float64(i%v.lanes)*width, origin(i)
			moved := func(x float64) float64 { return f(x + from) }
			return math.Float32bits(float32(fit(moved, max(0, centre-width/2)-from, centre+width/2-from, degree)[d]))
		}))
	}
	top, perWidth := v.load(float(limit)), v.load(float(1/width))
	a, piece, y, c := v.vec(), v.vec(), v.vec(), v.vec()
	return func(x vec) vec {
		if v.wide() {
			VRANGEPS(U8(0b1010), top, x, a) // the smaller magnitude
		} else {
			VANDPS(bits(math.MaxInt32), x, a)
			VMINPS(top, a, a)
		}
		VMOVUPS(float(rounder), piece)
		VFMADD231PS(perWidth, a, piece)
		lookUp := VPERMPS
		if v.arm() { // It looks up bytes.
			VANDPS(bits(3), piece, piece)
			VPMULLD(bits(0x04040404), piece, piece)
			VPADDD(bits(0x03020100), piece, piece)
			lookUp = func(ops ...Op) { VPSHUFB(ops[1], ops[0], ops[2]) }
			lookUp(origins, piece, c)
			VSUBPS(c, a, a)
		}
		lookUp(coefficients[degree], piece, y)
		for d := degree - 1; d >= 0; d-- {
			lookUp(coefficients[d], piece, c)
			VFMADD213PS(c, a, y)
		}
		return y
	}
}

func normalCDF(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }

// gelu uses GELU(x) = max(x, 0) - |x|Φ(-|x|), whose last term dies away.
func (v *isa) gelu(name string, degree int, limit float64) {
	v.begin(name, "func(dst, src []float32)")
	dst, src := base("dst"), base("src")
	dip := v.curve(func(a float64) float64 { return a * normalCDF(-a) }, degree, limit)
	x, zero := v.vec(), v.zero()
	v.each(length("src"), 2, func(at addresser) {
		for j := range 2 {
			fetchAhead(at(src, j))
			VMOVUPS(at(src, j), x)
			y := dip(x)
			VMAXPS(x, zero, x)
			VSUBPS(y, x, x)
			VMOVUPS(x, at(dst, j))
		}
	})
	end()
}

// geluBackward uses the fact that GELU's slope, less one half, is odd.
func (v *isa) geluBackward(degree int, limit float64) {
	v.begin("geluBackward", "func(grad, src []float32)")
	grad, src := base("grad"), base("src")
	excess := v.curve(func(a float64) float64 {
		return normalCDF(a) + a*math.Exp(-a*a/2)/math.Sqrt(2*math.Pi) - 0.5
	}, degree, limit)
	x := v.vec()
	v.each(length("src"), 1, func(at addresser) {
		fetchAhead(at(src, 0))
		VMOVUPS(at(src, 0), x)
		y := excess(x)
		VANDPS(bits(1<<31), x, x)
		VXORPS(x, y, y)
		VADDPS(float(0.5), y, y)
		VMULPS(at(grad, 0), y, y)
		VMOVUPS(y, at(grad, 0))
	})
	end()
}

// exp2 returns code that computes 2^x for x ≤ 0, overwriting x. It stops at
// 2^-64, well short of the denormal numbers that slow some processors down.
func (v *isa) exp2(degree int) func(x vec) vec {
	// AVX-512 splits x at its floor and has registers to spare for constants.
	// AVX2 splits it at the nearest integer and reads them from memory.
	lo, constant := -0.5, func(x float64) Op { return float(x) }
	if v.wide() {
		lo, constant = 0, func(x float64) Op { return v.load(float(x)) }
	}
	var coefficients []Op
	for _, c := range fit(math.Exp2, lo, lo+1, degree) {
		coefficients = append(coefficients, constant(c))
	}
	least, part, y := constant(-64), v.vec(), v.vec()
	return func(x vec) vec {
		VMAXPS(least, x, x)
		if v.wide() {
			VREDUCEPS(U8(0b1001), x, part)
		} else {
			VMOVAPS(x, part)
			VADDPS(float(rounder), x, x)
			VSUBPS(float(rounder), x, y)
			VSUBPS(y, part, part)
		}
		VMOVAPS(coefficients[degree], y)
		for d := degree - 1; d >= 0; d-- {
			VFMADD213PS(coefficients[d], part, y)
		}
		if v.wide() {
			VSCALEFPS(x, y, y)
		} else {
			VPSLLD(U8(23), x, x)
			VPADDD(x, y, y)
		}
		return y
	}
}
