package kernel

import "math"

// A few channels of a transformer are far larger than the rest, and would take
// all of a byte's range. So before rounding, both sides of a product pass
// through changes that cancel in it: each channel is shifted and scaled, and
// then sixteen channels at a time are mixed by a Hadamard matrix, which spreads
// a large value over all of them.
const (
	// rotated is the number of neighbouring channels within which groups are mixed.
	rotated = 128
	// gain is the factor by which the mixing lengthens a vector.
	gain = 4
)

// SetActivations makes src*scale+shift the given line of a flat int8 operand.
func (o *Operand) SetActivations(line int, src, scale, shift []float32, scratch *Scratch) {
	p, dst, mixed := o.path, o.Words[line*o.step:][:o.depth+1], scratch.floats(len(src))
	peak := max(p.mix(mixed, src, scale, shift), 1e-20)
	bytes := p.toBytes
	if len(src)%rotated != 0 {
		bytes = toBytes
	}
	bytes(dst[:o.depth], mixed, float32(p.zero)/peak, float32(p.zero))
	dst[o.depth] = math.Float32bits(peak / float32(p.zero))
}

// SetWeights makes the rows of src, with each column times its scale, the lines
// of a panelled int8 operand from first on. First is a multiple of Lanes.
func (o *Operand) SetWeights(first int, src Matrix, scale []float32, scratch *Scratch) {
	p := o.path
	floats := scratch.floats(8 * o.depth)
	clear(floats)
	mixed, noShift, strip := floats[:4*o.depth], floats[4*o.depth:], scratch.words(Lanes*o.depth)
	for i := 0; i < src.Rows; i += Lanes {
		clear(strip)
		line := first + i
		panel := o.Words[line/o.group*o.step+line%o.group:]
		for r := range min(Lanes, src.Rows-i) {
			unit := max(p.mix(mixed, src.Row(i+r), scale, noShift)/127, 1e-20)
			if p.groupLimit > 0 { // Rounding may add a half to each of four weights.
				unit = max(unit, groupPeak(mixed)/float32(p.groupLimit-2))
			}
			words := strip[r*o.depth:][:o.depth]
			bytes := p.toBytes
			if len(mixed)%rotated != 0 {
				bytes = toBytes
			}
			bytes(words, mixed, 1/unit, 128)
			sum := -128 * len(mixed)
			for k, word := range words {
				sum += int(word&255 + word>>8&255 + word>>16&255 + word>>24)
				words[k] = word ^ 0x80808080
			}
			panel[r] = uint32(-p.zero * sum)
			panel[(o.depth+1)*o.group+r] = math.Float32bits(unit / (gain * gain))
		}
		o.setStrip(line, 1, strip, o.depth)
	}
}

// groupPeak returns the largest sum of same-signed weights among any four whose
// products AVX2 adds in 16 bits: a pair of bytes from each of two words. As
// activations are never negative, no input can make a larger sum than that
// times the largest activation.
func groupPeak(w []float32) (peak float32) {
	abs := func(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }
	for ; len(w) >= 8; w = w[8:] {
		for i := 0; i < 4; i += 2 {
			a, b, c, d := w[i], w[i+1], w[i+4], w[i+5]
			if sum := (abs(a) + abs(b) + abs(c) + abs(d) + abs(a+b+c+d)) / 2; sum > peak {
				peak = sum
			}
		}
	}
	return peak
}

func (p *Path) mix(dst, src, scale, shift []float32) (peak float32) {
	n := len(src)
	if n%rotated != 0 {
		return rotate(dst[:n], src, scale[:n], shift[:n])
	}
	return p.rotate(dst[:n], src, scale[:n], shift[:n])
}

// rotate sets dst to src*scale+shift, mixed, and returns the largest magnitude.
// A group is a pair of neighbours from each of the eight vectors in a block,
// so that most of the mixing is done between whole vectors.
func rotate(dst, src, scale, shift []float32) (peak float32) {
	for i, x := range src {
		dst[i] = x*scale[i] + shift[i]
	}
	whole := len(src) / rotated * rotated
	for _, span := range []int{16, 32, 64, 1} {
		for i := range whole {
			if i&span == 0 {
				dst[i], dst[i+span] = dst[i]+dst[i+span], dst[i]-dst[i+span]
			}
		}
	}
	for i := range src {
		if i >= whole {
			dst[i] *= gain
		}
		peak = max(peak, dst[i], -dst[i])
	}
	return peak
}

// toBytes rounds src*scale+zero to bytes.
func toBytes(dst []uint32, src []float32, scale, zero float32) {
	out := Cast[byte](dst)
	for i, x := range src {
		out[i] = byte(min(max(math.RoundToEven(float64(x*scale+zero)), 0), 255))
	}
}
