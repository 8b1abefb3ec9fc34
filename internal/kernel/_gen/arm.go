package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// avo knows only x86. So the kernels for Arm are first written as x86 code on
// 128-bit vectors, with 30 registers, and then translated line by line.

// The translation's own registers.
const (
	loaded, spare = 30, 31 // vectors: a memory operand, and a step of the work
	address, word = "R19", "R20"
)

// oneLane, times a lane's number, has VPERMILPS copy that lane to the others.
const oneLane = 0x55

var (
	general  = strings.Fields("AX CX DX BX SP BP SI DI R8 R9 R10 R11 R12 R13 R14 R15")
	memory   = regexp.MustCompile(`^(-?\d*)\((\w+)\)(?:\((\w+)\*(\d)\))?$`)
	constant = regexp.MustCompile(`c\d+<>\+0\(SB\)`)
	vector   = regexp.MustCompile(`\b[XV](\d+)\b`)
	branches = map[string]string{"JMP": "B", "JLT": "BLT", "JGT": "BGT", "JGE": "BGE", "JEQ": "BEQ", "JNZ": "BNE"}
	scalars  = map[string]string{"ADDQ": "ADD", "SUBQ": "SUBS", "SHLQ": "LSL", "SHRQ": "LSR", "XORQ": "EOR", "IMULQ": "MUL", "ADDL": "ADDW", "ORL": "ORRW", "XORL": "EORW"}
)

// encodings holds the vector instructions, most of which Go's assembler lacks.
var encodings = map[string]uint32{
	"FADD": 0x4e20d400, "FSUB": 0x4ea0d400, "FMUL": 0x6e20dc00, "FDIV": 0x6e20fc00, "FMAX": 0x4e20f400, "FMIN": 0x4ea0f400,
	"FMLA": 0x4e20cc00, "FMLS": 0x4ea0cc00, "FSQRT": 0x6ea1f800, "FNEG": 0x6ea0f800, "SCVTF": 0x4e21d800, "FCVTNS": 0x4e21a800,
	"AND": 0x4e201c00, "BIC": 0x4e601c00, "ORR": 0x4ea01c00, "EOR": 0x6e201c00, "ADD": 0x4ea08400, "SUB": 0x6ea08400, "MUL": 0x4ea09c00,
	"TBL": 0x4e000000, "REV64": 0x4ea00800, "EXT8": 0x6e004000, "ZIP1": 0x4e803800, "ZIP2": 0x4e807800, "ZIP1.2D": 0x4ec03800, "ZIP2.2D": 0x4ec07800,
	"FADDP": 0x6e20d400, "FCMGT": 0x6ea0e400, "CMLT0": 0x4ea0a800, "BSL": 0x6e601c00,
	"SQXTN": 0x0e614800, "SQXTN2": 0x4e614800, "SQXTUN": 0x2e212800, "SQXTUN2": 0x6e212800,
}

// twins are the instructions that differ from Arm's only in name.
var twins = map[string]string{
	"VADDPS": "FADD", "VSUBPS": "FSUB", "VMULPS": "FMUL", "VDIVPS": "FDIV", "VDIVSS": "FDIV", "VMAXPS": "FMAX", "VMINPS": "FMIN",
	"VFMADD231PS": "FMLA", "VFNMADD231PS": "FMLS", "VSQRTPS": "FSQRT", "VCVTDQ2PS": "SCVTF", "VCVTPS2DQ": "FCVTNS",
	"VANDPS": "AND", "VXORPS": "EOR", "VPADDD": "ADD", "VPSUBD": "SUB", "VPMULLD": "MUL", "VPSHUFB": "TBL", "VHADDPS": "FADDP",
	"VUNPCKLPS": "ZIP1", "VUNPCKHPS": "ZIP2", "VUNPCKLPD": "ZIP1.2D", "VUNPCKHPD": "ZIP2.2D",
}

type translator struct {
	strings.Builder
	held    map[string]int // constants that stay in registers
	indexed string         // what the address register holds
}

func translate(x86 string) string {
	t := new(translator)
	for i, part := range strings.Split(x86, "\nTEXT ") {
		if i == 0 {
			t.WriteString(part + "\n")
		} else {
			t.function(part)
		}
	}
	return regexp.MustCompile(`// Requires: .*\n`).ReplaceAllString(t.String(), "")
}

func (t *translator) function(text string) {
	head, body, _ := strings.Cut(text, "\n")
	t.WriteString("TEXT " + head + "\n")
	free := 0
	for _, m := range vector.FindAllStringSubmatch(body, -1) {
		free = max(free, integer(m[1])+1)
	}
	t.held, t.indexed = map[string]int{}, ""
	for _, name := range constant.FindAllString(body, -1) {
		if _, ok := t.held[name]; !ok && free < loaded && strings.Contains(body, " "+name+",") {
			t.emit("FMOVQ %s, F%d", t.place(name), free)
			t.held[name], free = free, free+1
		}
	}
	for line := range strings.SplitSeq(body, "\n") {
		op, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		args := strings.Split(strings.TrimSpace(rest), ", ")
		switch {
		case op == "WORD":
			t.emit("WORD %s", strings.TrimSpace(rest))
		case !strings.HasPrefix(line, "\t"):
			t.WriteString(line + "\n")
			t.indexed = ""
		case op[0] == 'V' || op == "MOVSS":
			t.vector(op, args)
		default:
			t.scalar(op, args)
			t.indexed = ""
		}
	}
}

func (t *translator) emit(format string, args ...any) { fmt.Fprintf(t, "\t"+format+"\n", args...) }

func integer(text string) int {
	n, err := strconv.ParseInt(strings.TrimLeft(text, "$X"), 0, 64)
	if err != nil {
		panic(err)
	}
	return int(n)
}

// value returns a register or a number, having loaded an argument.
func (t *translator) value(operand string) string {
	if i := slices.Index(general, operand); i >= 0 {
		return fmt.Sprint("R", i)
	} else if operand[0] == '$' {
		return fmt.Sprint("$", integer(operand))
	}
	t.emit("MOVD %s, %s", t.place(operand), word)
	return word
}

// place returns a memory operand as Arm can address it: with no index.
func (t *translator) place(operand string) string {
	m := memory.FindStringSubmatch(operand)
	switch {
	case strings.HasSuffix(operand, "(FP)"):
		return operand
	case m == nil:
		t.emit("MOVD $%s, %s", operand, word)
		return "(" + word + ")"
	case m[3] == "":
		return m[1] + "(" + t.value(m[2]) + ")"
	}
	if sum := fmt.Sprintf("%s<<%d, %s", t.value(m[3]), strings.Index("1248", m[4]), t.value(m[2])); sum != t.indexed {
		t.emit("ADD %s, %s", sum, address)
		t.indexed = sum
	}
	return m[1] + "(" + address + ")"
}

func (t *translator) scalar(op string, args []string) {
	last := args[len(args)-1]
	switch op {
	case "RET":
		t.emit("RET")
	case "NOP":
	case "MOVQ":
		either := func(arg string) string {
			if strings.HasSuffix(arg, ")") {
				return t.place(arg)
			}
			return t.value(arg)
		}
		t.emit("MOVD %s, %s", either(args[0]), either(last))
	case "MOVL":
		t.emit("MOVW %s, %s", t.value(args[0]), t.place(last))
	case "MOVLQSX":
		t.emit("MOVW %s, %s", t.place(args[0]), t.value(last))
	case "INCL":
		t.emit("ADDW $1, %s", t.value(last))
	case "NEGL": // for its carry alone
		t.emit("CMPW $1, %s", t.value(last))
	case "ADCQ": // of zero
		t.emit("ADC ZR, %s", t.value(last))
	case "LEAQ":
		t.emit("MOVD $%s, %s", t.place(args[0]), t.value(last))
	case "CMPQ":
		t.emit("CMP %s, %s", t.value(last), t.value(args[0]))
	case "DECQ":
		t.emit("SUBS $1, %s", t.value(last))
	case "IMUL3Q":
		t.emit("MOVD %s, %s", t.value(args[0]), word)
		t.emit("MUL %s, %s, %s", word, t.value(args[1]), t.value(last))
	case "CMOVQGT":
		t.emit("CSEL GT, %s, %s, %[2]s", t.value(args[0]), t.value(last))
	case "PREFETCHT0":
		t.emit("PRFM %s, PLDL1KEEP", t.place(last))
	case "PREFETCHT1":
		t.emit("PRFM %s, PLDL2KEEP", t.place(last))
	default:
		if branches[op] != "" {
			t.emit("%s %s", branches[op], last)
			return
		} else if scalars[op] == "" {
			panic("no translation of " + op)
		}
		t.emit("%s %s, %s", scalars[op], t.value(args[0]), t.value(last))
	}
}

// source returns the number of a vector register that holds the operand.
func (t *translator) source(operand string) int {
	if operand[0] == 'X' {
		return integer(operand)
	} else if r, ok := t.held[operand]; ok {
		return r
	}
	t.emit("FMOVQ %s, F%d", t.place(operand), loaded)
	return loaded
}

// encode emits a vector instruction, with its registers in Go's order: the result last.
func (t *translator) encode(name string, registers ...int) {
	code, ok := encodings[name]
	if !ok {
		panic("no encoding of " + name)
	}
	var names []string
	for i, r := range registers {
		code, names = code|uint32(r)<<[]int{0, 5, 16}[len(registers)-1-i], append(names, fmt.Sprint("V", r))
	}
	t.emit("WORD $%#08x // %s %s", code, name, strings.Join(names, ", "))
}

func (t *translator) move(from, to int) { t.emit("VMOV V%d.B16, V%d.B16", from, to) }

func (t *translator) vector(op string, args []string) {
	first, last := args[0], args[len(args)-1]
	switch {
	case op == "VZEROUPPER":
		return
	case op == "VMOVD":
		t.emit("FMOVS F%d, %s", integer(first), t.value(last))
		return
	case last[0] != 'X':
		t.emit("%s F%d, %s", map[string]string{"VMOVUPS": "FMOVQ", "VMOVSS": "FMOVS", "MOVSS": "FMOVS"}[op], integer(first), t.place(last))
		return
	}
	d := integer(last)
	_, held := t.held[first]
	switch op {
	case "VMOVUPS", "VMOVAPS":
		if held || first[0] == 'X' {
			t.move(t.source(first), d)
		} else {
			t.emit("FMOVQ %s, F%d", t.place(first), d)
		}
	case "VMOVSS":
		t.emit("FMOVS %s, F%d", t.place(first), d)
	case "VBROADCASTSS":
		if first[0] != 'X' {
			t.emit("FMOVS %s, F%d", t.place(first), d)
			first = last
		}
		t.emit("VDUP V%d.S[0], V%d.S4", integer(first), d)
	case "VCVTSI2SSQ":
		t.emit("SCVTFS %s, F%d", t.value(first), d)
	case "VSQRTSS":
		t.encode("FSQRT", t.source(first), d)
	case "VCMPPS": // for "less"
		t.encode("FCMGT", t.source(args[2]), t.source(args[1]), d)
	case "VBLENDVPS":
		t.encode("CMLT0", t.source(first), d)
		t.encode("BSL", t.source(args[2]), t.source(args[1]), d)
	case "VANDNPS":
		t.encode("BIC", t.source(args[1]), t.source(first), d)
	case "VPSLLD":
		t.emit("VSHL $%d, V%d.S4, V%d.S4", integer(first), t.source(args[1]), d)
	case "VPSRLD":
		t.emit("VUSHR $%d, V%d.S4, V%d.S4", integer(first), t.source(args[1]), d)
	case "VPSRAD":
		t.emit("WORD $%#08x // SSHR %s, V%d, V%d", 0x4f000400|(64-integer(first))<<16|integer(args[1])<<5|d, first, integer(args[1]), d)
	case "VPERMILPS":
		if n := t.source(args[1]); integer(first) == 0xb1 {
			t.encode("REV64", n, d)
		} else if integer(first)%oneLane == 0 {
			t.emit("VDUP V%d.S[%d], V%d.S4", n, integer(first)/oneLane, d)
		} else {
			t.encode(map[int]string{0x4e: "EXT8"}[integer(first)], n, n, d)
		}
	case "VPACKSSDW", "VPACKUSWB":
		narrow := map[string]string{"VPACKSSDW": "SQXTN", "VPACKUSWB": "SQXTUN"}[op]
		t.encode(narrow, t.source(args[1]), spare)
		t.encode(narrow+"2", t.source(first), spare)
		t.move(spare, d)
	case "VFMADD132PS", "VFMADD213PS", "VFMSUB213PS", "VFNMADD213PS": // These multiply their result's register, where Arm adds to it.
		added, factor := t.source(first), t.source(args[1])
		if op == "VFMADD132PS" {
			added, factor = factor, added
		}
		if op == "VFMSUB213PS" {
			t.encode("FNEG", added, spare)
		} else {
			t.move(added, spare)
		}
		t.encode(map[bool]string{false: "FMLA", true: "FMLS"}[op == "VFNMADD213PS"], factor, d, spare)
		t.move(spare, d)
	default:
		if twins[op] == "" {
			panic("no translation of " + op)
		}
		var registers []int
		for _, operand := range args {
			registers = append(registers, t.source(operand))
		}
		t.encode(twins[op], registers...)
	}
}
