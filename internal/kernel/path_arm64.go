//go:build !noasm

package kernel

import "golang.org/x/sys/cpu"

func vectorPaths() []*Path {
	if !cpu.ARM64.HasASIMDDP { // the dot product, which Apple's and Graviton 2 and later have
		return nil
	}
	p := plain(16)
	p.Name, p.lanes, p.tileRows = "neon", 4, 5
	p.tile = [6]tileFunc{F32: tileF32NEON, Int8: tileInt8NEON}
	p.transpose, p.rotate, p.toBytes = transposeNEON, rotateNEON, toBytesNEON
	p.gelu, p.roughGELU, p.geluBackward = geluNEON, roughGELUNEON, geluBackwardNEON
	p.norm, p.normBackward = normNEON, normBackwardNEON
	p.softmax, p.roughSoftmax, p.softmaxBackward = softmaxNEON, roughSoftmaxNEON, softmaxBackwardNEON
	p.cell, p.cellBackward = cellNEON, cellBackwardNEON
	p.dropout, p.addScaled, p.dot, p.adam = dropoutNEON, addScaledNEON, dotNEON, adamNEON
	p.above, p.leak = aboveNEON, leakNEON
	p.words = wordKernels{fetchNEON, gatherNEON, scatterNEON, contrastNEON, fitPairNEON}
	return []*Path{p}
}
