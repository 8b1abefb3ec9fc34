package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type vec = reg.VecPhysical

// isa hides what differs between the instruction sets. Vector registers
// are handed out here and not by avo, which would give AVX2 code the upper
// sixteen and cannot allocate for instructions written as raw bytes.
type isa struct {
	name  string
	lanes int // 32-bit lanes in a vector
	panel int // columns in a packed panel
	used  int // vector registers handed out
}

func (v *isa) wide() bool { return v.lanes == 16 }
func (v *isa) arm() bool  { return v.lanes == 4 }
func (v *isa) bytes() int { return 4 * v.lanes }

func (v *isa) begin(name, signature string) {
	TEXT(name+v.name, NOSPLIT, signature)
	Pragma("noescape")
	v.used = 0
}

func end() {
	VZEROUPPER()
	RET()
}

func (v *isa) vec() vec {
	size, count := reg.S256, 16
	if v.wide() {
		size, count = reg.S512, 32
	} else if v.arm() {
		size, count = reg.S128, loaded
	}
	if v.used == count {
		panic("out of vector registers")
	}
	v.used++
	return reg.LookupPhysical(reg.KindVector, reg.Index(v.used-1), size).(vec)
}

func (v *isa) vecs(n int) []vec {
	all := make([]vec, n)
	for i := range all {
		all[i] = v.vec()
	}
	return all
}

func (v *isa) zero() vec {
	r := v.vec()
	VXORPS(r.AsX(), r.AsX(), r.AsX())
	return r
}

// load returns a new register that holds the operand.
func (v *isa) load(m Op) vec {
	r := v.vec()
	VMOVUPS(m, r)
	return r
}

// spread returns a new register with a 32-bit parameter in every lane.
func (v *isa) spread(name string) vec {
	r := v.vec()
	VBROADCASTSS(argument(name), r)
	return r
}

// reduce combines the lanes of r with op, leaving the result in all of them.
func (v *isa) reduce(op func(...Op), r, tmp vec) {
	if v.wide() {
		VSHUFF32X4(U8(0x4e), r, r, tmp)
		op(tmp, r, r)
		VSHUFF32X4(U8(0xb1), r, r, tmp)
	} else if !v.arm() {
		VPERM2F128(U8(1), r, r, tmp)
	}
	if !v.arm() {
		op(tmp, r, r)
	}
	for _, order := range []U8{0x4e, 0xb1} {
		VPERMILPS(order, r, tmp)
		op(tmp, r, r)
	}
}

type addresser = func(reg.Register, int) Mem

// each runs body over slices of n floats, count vectors at a time. at(p, j)
// addresses the j-th of those vectors in the slice that starts at p.
func (v *isa) each(n reg.Register, count int, body func(at addresser)) {
	i := GP64()
	XORQ(i, i)
	top := label()
	Label(top)
	body(func(p reg.Register, j int) Mem { return Mem{Base: p, Index: i, Scale: 4, Disp: j * v.bytes()} })
	ADDQ(U32(count*v.lanes), i)
	CMPQ(i, n)
	JLT(LabelRef(top))
}

// repeat runs body n times; n is at least 1.
func repeat(n Op, body func()) {
	left := clone(n)
	top := label()
	Label(top)
	body()
	DECQ(left)
	JNZ(LabelRef(top))
}

// advance moves pointers on by n floats.
func advance(n reg.Register, pointers ...reg.Register) {
	for _, p := range pointers {
		LEAQ(Mem{Base: p, Index: n, Scale: 4}, p)
	}
}

// nop stands between two labels, as avo requires.
func nop() { Instruction(&ir.Instruction{Opcode: "NOP"}) }

// fetchAhead asks for the memory a page after m. The processor's own fetching
// stops at the end of a page, which halves the speed of a pass over cold data.
func fetchAhead(m Mem) { PREFETCHT1(m.Offset(4096)) }

var labels int

func label() string {
	labels++
	return fmt.Sprint("l", labels)
}

func clone(r Op) reg.GPVirtual {
	c := GP64()
	MOVQ(r, c)
	return c
}

func base(name string) reg.Register   { return Load(Param(name).Base(), GP64()) }
func length(name string) reg.Register { return Load(Param(name).Len(), GP64()) }
func number(name string) reg.Register { return Load(Param(name), GP64()) }

// stride loads a count of 32-bit elements as a count of bytes.
func stride(name string) reg.Register {
	r := number(name)
	SHLQ(U8(2), r)
	return r
}

// argument addresses a scalar parameter where the caller left it.
func argument(name string) Mem {
	b, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return b.Addr
}

var tables = map[[16]uint32]Mem{}

// table returns a constant vector whose lane i holds lane(i).
func table(lane func(i int) uint32) Mem {
	var t [16]uint32
	for i := range t {
		t[i] = lane(i)
	}
	if _, ok := tables[t]; !ok {
		tables[t] = GLOBL(fmt.Sprint("c", len(tables)), RODATA|NOPTR)
		for i := 0; i < len(t); i += 2 {
			DATA(4*i, U64(uint64(t[i+1])<<32|uint64(t[i])))
		}
	}
	return tables[t]
}

func bits(x uint32) Mem   { return table(func(int) uint32 { return x }) }
func float(x float64) Mem { return bits(math.Float32bits(float32(x))) }

// rounder, added to a small float, leaves the nearest integer in the low bits.
const rounder = 3 << 22

// evex emits a 512-bit, three-register instruction of the 0F38 map as raw
// bytes, for the bfloat16 instructions that Go's assembler lacks.
func evex(name string, prefix, opcode uint32, src2, src1, dst vec) {
	m, s, d := uint32(src2.PhysicalIndex()), uint32(src1.PhysicalIndex()), uint32(dst.PhysicalIndex())
	p0 := ^d&8<<4 | ^m&24<<2 | ^d&16 | 2
	p1 := ^s&15<<3 | 4 | prefix
	p2 := 0x40 | ^s&16>>1
	modrm := 0xc0 | d&7<<3 | m&7
	text := fmt.Sprintf("$%#08x; WORD $%#04x // %s %s, %s, %s", 0x62|p0<<8|p1<<16|p2<<24, opcode|modrm<<8, name, src2.Asm(), src1.Asm(), dst.Asm())
	raw("LONG", text)
}

// raw emits what avo does not know. It prints a label as it is.
func raw(opcode, text string) {
	Instruction(&ir.Instruction{Opcode: opcode, Operands: []Op{LabelRef(text)}})
}
