// Command gen writes the assembly twins of package kernel. Each kernel is
// described once and emitted for AVX-512, AVX2 and NEON; the plain Go function of
// the same name in package kernel is its specification.
package main

import (
	"flag"
	"log"
	"os"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	arm := flag.Bool("arm", false, "write for arm64")
	flag.Parse()
	ConstraintExpr("!noasm")
	if !*arm {
		x86()
		Generate()
		return
	}
	neon()
	Generate()
	path := os.Args[slices.Index(os.Args, "-out")+1]
	text, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, []byte(translate(string(text))), 0o600)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func x86() {
	wide := &isa{name: "AVX512", lanes: 16, panel: 64}
	narrow := &isa{name: "AVX2", lanes: 8, panel: 16}

	wide.tile("F32", 6, wide.stepF32)
	wide.tile("BF16", 6, wide.stepBF16)
	wide.tile("Int8", 6, wide.stepVNNI)
	wide.tile("Int7", 5, wide.stepWinograd)
	wide.rotate()
	wide.toBytes()
	wide.pairSums()
	wide.narrow()
	wide.interleave()
	wide.gelu("gelu", 4, 5.6)
	wide.gelu("roughGELU", 2, 4.5)
	wide.geluBackward(4, 5.6)

	narrow.tile("F32", 6, narrow.stepF32)
	for _, kind := range []string{"Blocks", "LongBlocks"} {
		narrow.tile(kind, 6, nil)
		narrow.toBlocks(kind)
	}
	narrow.gelu("gelu", 6, 5.6)
	narrow.gelu("roughGELU", 3, 4.5)
	narrow.geluBackward(6, 5.6)
	narrow.above()
	narrow.leak()
	narrow.words()
	narrow.cell()
	narrow.cellBackward()

	wide.everywhere()
	narrow.everywhere()
	vendor()
}

// everywhere emits the kernels that are the same for every instruction set.
func (v *isa) everywhere() {
	v.transpose()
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

// vendor emits the one question about the processor that x/sys/cpu does not ask.
func vendor() {
	TEXT("vendor", NOSPLIT, "func() uint32")
	XORL(reg.EAX, reg.EAX)
	CPUID()
	Store(reg.EBX, ReturnIndex(0))
	RET()
}
