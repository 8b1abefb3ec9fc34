package kernel

import "math"

// AVX2 multiplies bytes into 16-bit sums of two products, and widening each of
// those costs as much as making it. So there Int8 is stored in blocks of 64
// values, each with a scale of its own, and a whole block is added in 16 bits. Int7
// is blocks of 128, which are faster, and coarser because they have no more room.
//
// The instruction keeps two sums for a word: of its low pair of bytes, and of its
// high pair. A block is scaled so that neither of those halves is longer than
// 181, and then by Cauchy and Schwarz no dot product of halves passes 181² < 2¹⁵.
// Activations are stored plus blockPeak, to be unsigned. What that adds is taken
// off beforehand; sums may wrap on the way, and still end where they should.
//
// In a flat operand a block is its words and a float scale. In a panel it is a
// row of starting sums, a row of 16-bit scales, and its words; the last block is
// followed by the float scale of each line.
const (
	// blockLength leaves room for rounding, which may lengthen a half by √64/2.
	blockLength = 177
	// blockPeak keeps the instruction's own sum from saturating: 2·180·90 < 2¹⁵.
	blockPeak = 90
	// blockGain is the factor by which mixing 16 channels lengthens a vector.
	blockGain = 4
)

// A blockFunc makes rows into blocks. Mixed is room for one row.
type blockFunc func(dst []uint32, ldDst int, src, scale, shift, mixed []float32, rows int)

// block returns the number of words in a block of the type, or 0 if it has none.
func (t Type) block() int { return 16 * max(0, int(t)-int(Int7)) }

// setBlocks writes each row of src*scale+shift as a flat line of blocks.
func (o *Operand) setBlocks(dst []uint32, ld int, src, scale, shift []float32, scratch *Scratch) {
	cols, rows := len(scale), len(src)/len(scale)
	padded := 4 * o.depth
	_, _ = dst[(rows-1)*ld+o.depth+o.depth/o.kind.block()-1], shift[cols-1]
	room := Dense(scratch.floats((rows+3)*padded), padded)
	if padded > cols {
		clear(room.Data)
		for i := range rows {
			copy(room.Row(i), src[i*cols:][:cols])
		}
		copy(room.Row(rows), scale)
		copy(room.Row(rows+1), shift[:cols])
		src, scale, shift = room.Data[:rows*padded], room.Row(rows), room.Row(rows+1)
	}
	o.path.toBlocks[o.kind-blocks](dst, ld, src, scale, shift, room.Row(rows+2), rows)
}

// setBlockWeights is SetWeights for an operand in blocks.
func (o *Operand) setBlockWeights(first int, src Matrix, scale []float32, scratch *Scratch) {
	words := o.kind.block()
	count, noShift := o.depth/words, make([]float32, src.Cols)
	flat := scratch.words(count * (words + 1))
	for i := range src.Rows {
		o.setBlocks(flat, 0, src.Row(i), scale[:src.Cols], noShift, scratch)
		var largest float32
		for k := words; k < len(flat); k += words + 1 {
			largest = max(largest, math.Float32frombits(flat[k]))
		}
		line := o.Words[(first+i)/o.group*o.step+(first+i)%o.group:]
		for b := range count {
			block := flat[b*(words+1):]
			var sums uint32 // of the two halves, side by side
			for k, word := range block[:words] {
				sums += word&0xff00ff + word>>8&0xff00ff
				line[(2+k)*o.group] = addBytes(word, (256-blockPeak)*eachByte)
			}
			start := func(sum uint32) uint32 { return blockPeak * (blockPeak*2*uint32(words) - sum) & 0xffff }
			line[0] = start(sums&0xffff) | start(sums>>16)<<16
			line[o.group] = uint32(math.Float32frombits(block[words])/largest*math.MaxInt16+0.5) * 0x10001
			line = line[(words+2)*o.group:]
		}
		line[0] = math.Float32bits(largest / (math.MaxInt16 * blockGain * blockGain))
	}
}

// toBlocks mixes, scales and rounds whole blocks. The bytes of a block are in the
// order that packing vectors leaves them in, which is the same on both sides.
func (t Type) toBlocks(dst []uint32, ldDst int, src, scale, shift, mixed []float32, rows int) {
	words, x := t.block(), mixed[:4*t.block()]
	for r := range rows {
		for at := 0; at < len(scale); at += len(x) {
			for i := range x {
				x[i] = src[r*len(scale)+at+i]*scale[at+i] + shift[at+i]
			}
			hadamard(x, 8, 16, 32, 2)
			var halves [2]float32
			var peak float32
			for i, v := range x {
				halves[i/2%2], peak = halves[i/2%2]+v*v, max(peak, v*v)
			}
			square := max(halves[0], halves[1], peak*blockLength*blockLength/(blockPeak*blockPeak))
			unit := float32(math.Sqrt(float64(square/(blockLength*blockLength) + 1e-30)))
			block := dst[r*ldDst+at/len(x)*(words+1):]
			for i, v := range x {
				Cast[byte](block)[i&0x63|i&4<<2|i&0x18>>1] = byte(math.RoundToEven(float64(v/unit + blockPeak)))
			}
			block[words] = math.Float32bits(unit)
		}
	}
}

// tileBlocks adds in 32 bits, and so would show any overflow of its twin.
func (w width) tileBlocks(t Type) tileFunc {
	words := t.block()
	return func(c []float32, ldc int, add []float32, ldAdd int, a []uint32, rowStep, _ int, b []uint32, rows, cols, depth, _, _ int) {
		for i := range rows {
			for j := range cols {
				row, line := a[i*rowStep:], b[j:]
				var total float32
				for range depth / words {
					var sum int32
					for k, x := range row[:words] {
						y := line[(2+k)*int(w)]
						sum += dotBytes(x, y) - dotBytes(blockPeak*eachByte, y)
					}
					total += float32(sum*int32(line[w]>>16)) * math.Float32frombits(row[words])
					row, line = row[words+1:], line[(words+2)*int(w):]
				}
				c[i*ldc+j] = add[i*ldAdd+j] + total*math.Float32frombits(line[0])
			}
		}
	}
}
