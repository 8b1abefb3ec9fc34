package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// neon describes the kernels for Arm: the same ones, on vectors of four lanes,
// and tiles that use its multiplications by one lane of a register.
func neon() {
	v := &isa{name: "NEON", lanes: 4, panel: 16}
	v.tile("F32", 6, v.stepByLane)
	v.tile("Int8", 5, v.stepSigned)
	v.rotate()
	v.toBytes()
	v.gelu("gelu", 8, 5.6)
	v.gelu("roughGELU", 5, 4.5)
	v.geluBackward(8, 5.6)
	v.above()
	v.leak()
	v.words()
	v.cell()
	v.cellBackward()
	v.everywhere()
}

// byLane emits sum += column × one lane of word, which x86 has no instruction for.
func byLane(name string, opcode uint32, column, word vec, lane int, sum vec) {
	n, m, d := uint32(column.PhysicalIndex()), uint32(word.PhysicalIndex()), uint32(sum.PhysicalIndex())
	raw("WORD", fmt.Sprintf("$%#08x // %s V%d[%d], V%d, V%d", opcode|uint32(lane&1<<21|lane&2<<10)|m<<16|n<<5|d, name, m, lane, n, d))
}

func (v *isa) stepByLane(sums [][]vec, a func(int) Mem, b Mem) int {
	columns, word := v.column(b, len(sums[0])), v.vec()
	for i, row := range sums {
		VMOVSS(a(i), word)
		for j, sum := range row {
			byLane("FMLA", 0x4f801000, columns[j], word, 0, sum)
		}
	}
	return 1
}

// stepSigned takes four words at a time. Arm's dot product wants both sides
// signed, so activations lose the 128 that was added to them, and sums start at 0.
func (v *isa) stepSigned(sums [][]vec, a func(int) Mem, b Mem) int {
	words := v.vecs(len(sums))
	for i, word := range words {
		VMOVUPS(a(i), word)
		VXORPS(bits(0x80808080), word, word)
	}
	free := v.used
	for lane := range v.lanes {
		v.used = free
		for j, column := range v.column(b.Offset(4*v.panel*lane), len(sums[0])) {
			for i, word := range words {
				byLane("SDOT", 0x4f80e000, column, word, lane, sums[i][j])
			}
		}
	}
	return v.lanes
}
