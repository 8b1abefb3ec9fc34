//go:build !noasm

package kernel

import "golang.org/x/sys/cpu"

// amd is "Auth", the start of the name that AMD's processors give.
const amd = 0x68747541

func vectorPaths() (paths []*Path) {
	x := &cpu.X86
	words := wordKernels{fetchAVX2, gatherAVX2, scatterAVX2, contrastAVX2, fitPairAVX2}
	if x.HasAVX512 && x.HasAVX512DQ && x.HasAVX512BW && x.HasAVX512VL && x.HasAVX512VNNI {
		p := &Path{
			Name: "avx512", Panel: 64, Fastest: F32, lanes: 16, tileRows: 6,
			tile:     [6]tileFunc{F32: tileF32AVX512, Int8: tileInt8AVX512, Int7: tileInt7AVX512},
			pairSums: pairSumsAVX512, pairs: vendor() == amd,
			transpose: transposeAVX512, rotate: rotateAVX512, toBytes: toBytesAVX512,
			gelu: geluAVX512, roughGELU: roughGELUAVX512, geluBackward: geluBackwardAVX512,
			norm: normAVX512, normBackward: normBackwardAVX512,
			softmax: softmaxAVX512, roughSoftmax: roughSoftmaxAVX512, softmaxBackward: softmaxBackwardAVX512,
			cell: cellAVX2, cellBackward: cellBackwardAVX2,
			dropout: dropoutAVX512, addScaled: addScaledAVX512, dot: dotAVX512, adam: adamAVX512, words: words,
			above: aboveAVX2, leak: leakAVX2,
		}
		if x.HasAVX512BF16 && x.HasBMI2 {
			p.Fastest, p.tile[BF16], p.narrow, p.interleave = BF16, tileBF16AVX512, narrowAVX512, interleaveAVX512
		}
		paths = append(paths, p)
	}
	if x.HasAVX2 && x.HasFMA {
		paths = append(paths, &Path{
			Name: "avx2", Panel: 16, Fastest: F32, lanes: 8, tileRows: 6,
			tile:      [6]tileFunc{F32: tileF32AVX2, blocks: tileBlocksAVX2, longBlocks: tileLongBlocksAVX2},
			transpose: transposeAVX2, rotate: rotate, toBytes: toBytes, toBlocks: [2]blockFunc{toBlocksAVX2, toLongBlocksAVX2},
			gelu: geluAVX2, roughGELU: roughGELUAVX2, geluBackward: geluBackwardAVX2,
			norm: normAVX2, normBackward: normBackwardAVX2,
			softmax: softmaxAVX2, roughSoftmax: roughSoftmaxAVX2, softmaxBackward: softmaxBackwardAVX2,
			cell: cellAVX2, cellBackward: cellBackwardAVX2,
			dropout: dropoutAVX2, addScaled: addScaledAVX2, dot: dotAVX2, adam: adamAVX2, words: words,
			above: aboveAVX2, leak: leakAVX2,
		})
	}
	return paths
}
