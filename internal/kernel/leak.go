package kernel

import "math"

// Leak multiplies x by slope wherever gate has a minus sign. With x as its own
// gate it is the leaky ReLU; on a gradient, gated by that result, it is the
// backward pass.
func (p *Path) Leak(x, gate []float32, slope float32) {
	n := len(x) &^ (stretch - 1)
	if n > 0 {
		p.leak(x[:n], gate[:n], slope)
	}
	leak(x[n:], gate[n:], slope)
}

func leak(x, gate []float32, slope float32) {
	for i := range x {
		x[i] *= [2]float32{1, slope}[math.Float32bits(gate[i])>>31]
	}
}
