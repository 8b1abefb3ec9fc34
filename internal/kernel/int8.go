package kernel

import "math"

// A few channels of a transformer are far larger than the rest, and would take
// all of a byte's range. So before rounding, both sides of a product pass
// through changes that cancel in it: each channel is shifted and scaled, and
// then 64 channels at a time are mixed by a Hadamard matrix, which spreads
// a large value over all of them.
const (
	// rotated is the number of neighbouring channels within which groups are mixed.
	rotated = 128
	// gain is the factor by which the mixing lengthens a vector.
	gain = 8
	// zero8 is added to activations, to make them unsigned.
	zero8 = 128
)

// Strip is how many rows of a width to take through several kernels at a time,
// so that they stay in the first-level cache.
func Strip(cols int) int { return max(1, min(Lanes, 3072/cols)) }

// mixers returns the kernels for rows of a width.
func (p *Path) mixers(cols int) (_ func(_, _, _, _, _ []float32), _ func([]uint32, int, []float32, int, []float32, float32)) {
	if cols%rotated != 0 {
		return rotate, toBytes
	}
	return p.rotate, p.toBytes
}

// SetActivations makes src*scale+shift the lines from first on of a flat integer
// operand. Src is whole rows with no gaps, and at most Lanes of them.
func (o *Operand) SetActivations(first int, src, scale, shift []float32, scratch *Scratch) {
	if o.kind >= blocks {
		o.setBlocks(o.Words[first*o.step:], o.step, src, scale, shift, scratch)
		return
	}
	cols, top, zero := len(scale), float32(127), float32(zero8)
	if o.kind == Int7 {
		top, zero = peak7, zero7
	}
	rows, mixed := len(src)/cols, scratch.floats(len(src))
	dst, peaks := o.Words[first*o.step:(first+rows)*o.step], scratch.perRow[:rows]
	rotate, toBytes := o.path.mixers(cols)
	rotate(mixed, src, scale, shift[:cols], peaks)
	for i, peak := range peaks {
		peak += tiny
		dst[i*o.step+o.depth], peaks[i] = math.Float32bits(peak/top), top/peak
	}
	toBytes(dst, o.step, mixed, cols, peaks, zero)
	if o.kind == Int7 {
		o.path.pairSums(dst, o.step, rows, o.depth)
	}
}

// tiny keeps a row of zeros from being divided by its own size.
const tiny = 1e-20

// SetWeights makes the rows of src, with each column times its scale, the lines
// of a panelled integer operand from first on. First is a multiple of Lanes.
func (o *Operand) SetWeights(first int, src Matrix, scale []float32, scratch *Scratch) {
	if o.kind >= blocks {
		o.setBlockWeights(first, src, scale, scratch)
		return
	}
	p, padded := o.path, 4*o.depth
	floats, peak := scratch.floats(2*padded), scratch.perRow[:1]
	clear(floats)
	mixed, noShift, strip := floats[:padded], floats[padded:], scratch.words(Lanes*o.depth)
	rotate, toBytes := p.mixers(src.Cols)
	for i := 0; i < src.Rows; i += Lanes {
		clear(strip)
		line := first + i
		panel := o.Words[line/o.group*o.step+line%o.group:]
		for r := range min(Lanes, src.Rows-i) {
			rotate(mixed, src.Row(i+r), scale[:src.Cols], noShift, peak)
			unit := peak[0]/127 + tiny
			if o.kind == Int7 {
				unit = peak[0]/peak7 + tiny
			}
			words, sum := strip[r*o.depth:][:o.depth], -128*padded
			peak[0] = 1 / unit
			toBytes(words, 0, mixed, padded, peak, 128)
			for k, word := range words {
				pairs := word&0xff00ff + word>>8&0xff00ff
				sum, words[k] = sum+int(pairs&0xffff+pairs>>16), word^0x80808080
			}
			if panel[r] = uint32(-zero8 * sum); o.kind == Int7 {
				panel[r] = uint32(-pairWeights(words))
			}
			panel[(o.depth+1)*o.group+r] = math.Float32bits(unit / (gain * gain))
		}
		o.setStrip(line, 1, strip, o.depth)
	}
}

// rotate sets each row of dst to src*scale+shift, mixed, and its peak to the
// largest magnitude. A group is eight neighbours from each of the eight vectors
// in a block, so that half of the mixing is done between whole vectors.
func rotate(dst, src, scale, shift, peaks []float32) {
	cols := len(scale)
	whole := cols / rotated * rotated
	for r := range peaks {
		row := dst[r*cols:][:cols]
		for i, x := range src[r*cols:][:cols] {
			row[i] = x*scale[i] + shift[i]
		}
		hadamard(row[:whole], 16, 32, 64, 1, 2, 4)
		peaks[r] = 0
		for i := range row {
			if i >= whole {
				row[i] *= gain
			}
			peaks[r] = max(peaks[r], row[i], -row[i])
		}
	}
}

// hadamard replaces the values that are each span apart by their sum and difference.
func hadamard(x []float32, spans ...int) {
	for _, span := range spans {
		for i := range x {
			if i&span == 0 {
				x[i], x[i+span] = x[i]+x[i+span], x[i]-x[i+span]
			}
		}
	}
}

// toBytes rounds each row of src, times its scale and plus zero, to bytes.
func toBytes(dst []uint32, ldDst int, src []float32, cols int, scales []float32, zero float32) {
	for r, scale := range scales {
		out := Cast[byte](dst[r*ldDst:])
		for i, x := range src[r*cols:][:cols] {
			out[i] = byte(min(max(math.RoundToEven(float64(x*scale+zero)), 0), 255))
		}
	}
}
