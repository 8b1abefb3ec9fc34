package kernel

import (
	"fmt"
	"os"
	"strings"
)

// A Path is the set of kernels for one kind of processor.
type Path struct {
	Name string
	// Panel is the number of lines in a panel of a packed operand.
	Panel int
	// Fastest is the faster of the two float types on this path.
	Fastest Type

	lanes    int
	tileRows int
	// pairs means that Int7 is faster than Int8.
	pairs bool

	tile            [6]tileFunc // by Type
	pairSums        func(lines []uint32, ld, rows, depth int)
	narrow          func(dst []uint32, ldDst int, src []float32, ldSrc, rows, cols int)
	interleave      func(dst []uint32, ldPanel int, src []float32, ldSrc, rows, cols int)
	transpose       func(dst, src []uint32, ldSrc, depth int)
	rotate          func(dst, src, scale, shift, peaks []float32)
	toBytes         func(dst []uint32, ldDst int, src []float32, cols int, scales []float32, zero float32)
	toBlocks        [2]blockFunc
	gelu, roughGELU func(dst, src []float32)
	geluBackward    func(grad, src []float32)
	norm            func(dst, x, skip []float32, ldSkip int, gain, bias, moments []float32, epsilon float32)
	normBackward    func(grad, x, gain, gainGrad, biasGrad []float32, mean, scale float32)
	softmax         func(s []float32, ld, rows, cols int, scale float32)
	roughSoftmax    func(s []float32, ld, rows, cols int, scale float32)
	softmaxBackward func(grad, p []float32, ld, rows, cols int, scale float32)
	cell            func(out, state, gates, before, x, recurrent []float32)
	cellBackward    func(xGrad, beforeGrad, stateGrad, outGrad, laterGrad, gates, before []float32)
	dropout         func(dst, src []float32, counter, below uint32, scale float32)
	addScaled       func(dst, src []float32, scale float32)
	dot             func(a, b []float32) float32
	adam            func(value, grad, mean, square []float32, clip, beta1, beta2, rate, epsilon, keep float32)
	above           func(hits []Hit, s []float32, ld int, rowLimit, colLimit []float32) int
	leak            func(x, gate []float32, slope float32)
	words           wordKernels
}

// String tells apart all paths that pack or compute differently.
func (p *Path) String() string {
	return fmt.Sprint(p.Name, "/", p.Fastest, "/", p.Coarser(p.Panel, 3*rotated))
}

// plain returns the Go kernels, for panels of the given width.
func plain(panel int) *Path {
	w := width(panel)
	return &Path{
		Name: "go", Panel: panel, Fastest: F32, lanes: 1, tileRows: 1,
		tile:     [6]tileFunc{w.tileF32, w.tileBF16, w.tileInt8, w.tileInt7, w.tileBlocks(blocks), w.tileBlocks(longBlocks)},
		pairSums: pairSums, toBlocks: [2]blockFunc{blocks.toBlocks, longBlocks.toBlocks},
		narrow: narrow, interleave: w.interleave, transpose: w.transpose, rotate: rotate, toBytes: toBytes,
		gelu: gelu, roughGELU: gelu, geluBackward: geluBackward,
		norm: norm, normBackward: normBackward, softmax: softmax, roughSoftmax: softmax, softmaxBackward: softmaxBackward,
		cell: cell, cellBackward: cellBackward,
		dropout: dropout, addScaled: addScaled, dot: dot, adam: adam, words: plainWords,
		above: above, leak: leak,
	}
}

// width carries the panel width to the Go kernels; assembly has it built in.
type width int

// Paths returns the paths that this processor runs, fastest first.
func Paths() []*Path { return append(vectorPaths(), plain(64)) }

// Choose returns the named path, or the fastest for "".
func Choose(name string) (*Path, error) {
	var names []string
	for _, p := range Paths() {
		if name == "" || strings.EqualFold(name, p.Name) {
			return p, nil
		}
		names = append(names, p.Name)
	}
	return nil, fmt.Errorf("no %q kernels run on this processor; it has %s", name, strings.Join(names, ", "))
}

// Chosen returns the path that SENTIGLOT_CPU names, or the fastest.
func Chosen() (*Path, error) {
	p, err := Choose(os.Getenv("SENTIGLOT_CPU"))
	if err != nil {
		return nil, fmt.Errorf("SENTIGLOT_CPU: %w", err)
	}
	return p, nil
}

// Native returns the type that stands for t on this path: float32 replaces
// bfloat16 where the processor has no instructions for it, being both faster
// and more exact than an emulation.
func (p *Path) Native(t Type) Type {
	if p.tile[p.stored(t)] == nil {
		return F32
	}
	return t
}

// stored returns the form in which this path keeps operands of a type.
func (p *Path) stored(t Type) Type {
	if t.Integer() && p.tile[Int8] == nil {
		return t - Int8 + blocks
	}
	return t
}
