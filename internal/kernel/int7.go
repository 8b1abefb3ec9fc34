package kernel

// Int7 trades a bit of each value for a third of the multiplications, by
// Winograd's identity (1968):
//
//	a₀w₀ + a₁w₁ = (a₀ + w₁)(a₁ + w₀) - a₀a₁ - w₀w₁
//
// The last two terms belong to one line each, and are summed when it is packed.
// With values in ±63 the factors still fit a byte. AMD's cores add bytes on pipes
// that would stand idle, and multiply 1.4 times as fast this way; Intel's share
// those pipes, and would lose.
//
// Words go in threes: a pair, and one that is multiplied as in Int8. Activations
// are stored plus 64; the pair's weights as w₀-64 and w₁+63. So the first factor
// is a₀+w₁+127, which is unsigned as the instruction wants, and the second a₁+w₀.
const (
	peak7, zero7 = 63, 64
	eachByte     = 0x01010101
)

// Coarser returns Int7 if this path is faster in it for a weight of this size,
// and otherwise Int8. Int7 has twice the rounding error.
func (p *Path) Coarser(outputs, inputs int) Type {
	if p.pairs && outputs%p.Panel == 0 && inputs%(3*rotated) == 0 || p.stored(Int7) == longBlocks && inputs%(4*longBlocks.block()) == 0 {
		return Int7
	}
	return Int8
}

// addBytes adds byte to byte, with no carries.
func addBytes(x, y uint32) uint32 {
	const tops = 0x80 * eachByte
	return (x&^tops + y&^tops) ^ (x^y)&tops
}

// pairWeights puts a line of signed weights into the stored form, and returns
// what the tile would sum for activations of 0.
func pairWeights(words []uint32) (sum int32) {
	for k := 0; k < len(words); k += 3 {
		sum += dotBytes(addBytes(words[k+1], (zero7+peak7)*eachByte), words[k]) + dotBytes(zero7*eachByte, words[k+2])
		words[k], words[k+1] = addBytes(words[k], (256-zero7)*eachByte), addBytes(words[k+1], peak7*eachByte)
	}
	return sum
}

// pairSums puts after each line's scale what the pairs would sum for weights of 0.
func pairSums(lines []uint32, ld, rows, depth int) {
	for i := range rows {
		line, sum := lines[i*ld:], int32(0)
		for k := 0; k < depth; k += 3 {
			sum += dotBytes(addBytes(line[k], peak7*eachByte), addBytes(line[k+1], (256-zero7)*eachByte))
		}
		line[depth+1] = uint32(sum)
	}
}

func (w width) tileInt7(c []float32, ldc int, add []float32, ldAdd int, a []uint32, rowStep, _ int, b []uint32, rows, cols, depth, _, _ int) {
	for i := range rows {
		var all [len(noBias)]int32
		sums, row := all[:cols], a[i*rowStep:]
		for j := range sums {
			sums[j] = -int32(row[depth+1])
			for k := 0; k < depth; k += 3 {
				column := b[(k+1)*int(w)+j:]
				sums[j] += dotBytes(addBytes(row[k], column[w]), addBytes(row[k+1], column[0])) + dotBytes(row[k+2], column[2*w])
			}
		}
		w.finish(c[i*ldc:], add[i*ldAdd:], sums, row[depth], b, depth)
	}
}
