// Command gen writes the assembly twins of package kernel. Each kernel is
// described once and emitted for AVX-512 and for AVX2; the plain Go function of
// the same name in package kernel is its specification.
package main

import . "github.com/mmcloughlin/avo/build"

func main() {
	ConstraintExpr("!noasm")
	wide := &isa{name: "AVX512", lanes: 16, panel: 64}
	narrow := &isa{name: "AVX2", lanes: 8, panel: 16}

	wide.tile("F32", 6, wide.stepF32, false)
	wide.tile("BF16", 6, wide.stepBF16, false)
	wide.tile("Int8", 6, wide.stepVNNI, true)
	wide.narrow()
	wide.interleave()
	wide.gelu("gelu", 4, 5.6)
	wide.gelu("roughGELU", 2, 4.5)
	wide.geluBackward(4, 5.6)

	narrow.tile("F32", 6, narrow.stepF32, false)
	narrow.tile("Int8", 4, narrow.stepPairs, true)
	narrow.gelu("gelu", 6, 5.6)
	narrow.gelu("roughGELU", 3, 4.5)
	narrow.geluBackward(6, 5.6)

	for _, v := range []*isa{wide, narrow} {
		v.transpose()
		v.rotate()
		v.toBytes()
		v.norm()
		v.normBackward()
		v.softmax("softmax", 5)
		v.softmax("roughSoftmax", 3)
		v.softmaxBackward()
		v.dropout()
		v.addScaled()
		v.dot()
		v.adam()
	}
	Generate()
}
