package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// units runs body on each vector of n units, where n is at least one vector; the
// last may overlap the one before. at(p, k) addresses it in the k-th n floats of p.
func (v *isa) units(n reg.Register, body func(at addresser)) {
	i, last, top, done := GP64(), clone(n), label(), label()
	XORQ(i, i)
	SUBQ(U8(v.lanes), last)
	Label(top)
	body(func(p reg.Register, k int) Mem {
		if k == 0 {
			return Mem{Base: p, Index: i, Scale: 4}
		}
		place := GP64()
		IMUL3Q(U8(k), n, place)
		ADDQ(i, place)
		return Mem{Base: p, Index: place, Scale: 4}
	})
	CMPQ(i, last)
	JEQ(LabelRef(done))
	ADDQ(U8(v.lanes), i)
	CMPQ(i, last)
	CMOVQGT(last, i)
	JMP(LabelRef(top))
	Label(done)
}

func (v *isa) cell() {
	v.begin("cell", "func(out, state, gates, before, x, recurrent []float32)")
	out, state, gates, before, x, recurrent := base("out"), base("state"), base("gates"), base("before"), base("x"), base("recurrent")
	exp2, one, two := v.exp2(5), v.load(float(1)), v.load(float(2))
	// logistic sets z to top/(1 + e^(-slope·z)).
	logistic := func(z, top vec, slope float64) {
		VMULPS(float(-slope*math.Log2E), z, z)
		VMINPS(float(64), z, z)
		VADDPS(exp2(z), one, z)
		VDIVPS(z, top, z)
	}
	tanh := func(z vec) {
		logistic(z, two, 2)
		VSUBPS(one, z, z)
	}
	gate := v.vecs(4)
	v.units(length("out"), func(at addresser) {
		for k, z := range gate {
			VMOVUPS(at(x, k), z)
			VADDPS(at(recurrent, k), z, z)
			if k == 2 {
				tanh(z)
			} else {
				logistic(z, one, 1)
			}
			VMOVUPS(z, at(gates, k))
		}
		i, c, g, o := gate[0], gate[1], gate[2], gate[3]
		VMULPS(at(before, 0), c, c)
		VFMADD231PS(i, g, c)
		VMOVUPS(c, at(state, 0))
		tanh(c)
		VMOVUPS(c, at(gates, 4))
		VMULPS(o, c, c)
		VMOVUPS(c, at(out, 0))
	})
	end()
}

func (v *isa) cellBackward() {
	v.begin("cellBackward", "func(xGrad, beforeGrad, stateGrad, outGrad, laterGrad, gates, before []float32)")
	xGrad, beforeGrad, stateGrad, outGrad := base("xGrad"), base("beforeGrad"), base("stateGrad"), base("outGrad")
	laterGrad, gates, before := base("laterGrad"), base("gates"), base("before")
	one, kept, out, state, y := v.load(float(1)), v.vecs(5), v.vec(), v.vec(), v.vec()
	// through sets y to a·b times the slope of the gate's function, which is
	// top - gate²: top is 1 for tanh, and the gate itself for the sigmoid.
	through := func(gate, top vec, a Op, b vec) {
		VMOVAPS(top, y)
		VFNMADD231PS(gate, gate, y)
		VMULPS(a, y, y)
		VMULPS(b, y, y)
	}
	v.units(length("before"), func(at addresser) {
		for k, z := range kept {
			VMOVUPS(at(gates, k), z)
		}
		i, f, g, o, t := kept[0], kept[1], kept[2], kept[3], kept[4]
		VMOVUPS(at(outGrad, 0), out)
		VADDPS(at(laterGrad, 0), out, out)
		through(t, one, o, out)
		VADDPS(at(stateGrad, 0), y, state)
		through(i, i, g, state)
		VMOVUPS(y, at(xGrad, 0))
		through(f, f, at(before, 0), state)
		VMOVUPS(y, at(xGrad, 1))
		through(g, one, i, state)
		VMOVUPS(y, at(xGrad, 2))
		through(o, o, t, out)
		VMOVUPS(y, at(xGrad, 3))
		VMULPS(f, state, state)
		VMOVUPS(state, at(beforeGrad, 0))
	})
	end()
}
