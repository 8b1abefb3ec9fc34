package kernel

import "math"

// stretch is the number of floats that the assembly twins take at a time.
const stretch = 2 * Lanes

// GELU sets dst to the Gaussian error linear unit of src, which is rows of cols
// values. Before an int8 product it is allowed an error of 0.0003, which
// rounding to a byte dwarfs.
func (p *Path) GELU(dst, src []float32, cols int, before Type) {
	f := p.gelu
	if cols%stretch != 0 || len(src) == 0 {
		f = gelu
	} else if before.Integer() {
		f = p.roughGELU
	}
	f(dst[:len(src)], src)
}

func normalCDF(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }

func gelu(dst, src []float32) {
	for i, x := range src {
		dst[i] = x * float32(normalCDF(float64(x)))
	}
}

// GELUBackward turns the gradient of GELU(src) into the gradient of src.
func (p *Path) GELUBackward(grad, src []float32) {
	n := len(src) &^ (stretch - 1)
	if n > 0 {
		p.geluBackward(grad[:n], src[:n])
	}
	geluBackward(grad[n:], src[n:])
}

func geluBackward(grad, src []float32) {
	for i, x := range src {
		x := float64(x)
		grad[i] *= float32(normalCDF(x) + x*math.Exp(-x*x/2)/math.Sqrt(2*math.Pi))
	}
}

// Norm adds skip to the rows of x, which have no gaps, and sets dst, which may
// be x, to the layer norm of each sum. Moments gets two values for each row: its
// mean, and the reciprocal of its deviation.
func (p *Path) Norm(dst, x []float32, skip Matrix, gain, bias, moments []float32, epsilon float32) {
	n, f := len(gain), p.norm
	if n%stretch != 0 {
		f = norm
	}
	if rows := len(x) / n; rows > 0 {
		Matrix{skip.Data, rows, n, skip.Stride}.check()
		f(dst[:len(x)], x, skip.Data, skip.Stride, gain, bias[:n], moments[:2*rows], epsilon)
	}
}

// norm takes the variance in the same pass as the mean, which loses digits only
// if the mean is many times the deviation. In a transformer it is a small part.
func norm(dst, x, skip []float32, ldSkip int, gain, bias, moments []float32, epsilon float32) {
	n := len(gain)
	for r := range len(moments) / 2 {
		var mean, square float32
		row := x[r*n:][:n]
		for i := range row {
			row[i] += skip[r*ldSkip+i]
			mean, square = mean+row[i], square+row[i]*row[i]
		}
		mean /= float32(n)
		scale := float32(1 / math.Sqrt(math.Abs(float64(square/float32(n)-mean*mean))+float64(epsilon)))
		for i, v := range row {
			dst[r*n+i] = (v-mean)*gain[i]*scale + bias[i]
		}
		moments[2*r], moments[2*r+1] = mean, scale
	}
}

// NormBackward turns the gradient of Norm's result into the gradient of the
// sum x, and adds to the gradients of gain and bias.
func (p *Path) NormBackward(grad, x, gain, gainGrad, biasGrad []float32, mean, scale float32) {
	n, f := len(x), p.normBackward
	if n%stretch != 0 {
		f = normBackward
	}
	f(grad[:n], x, gain[:n], gainGrad[:n], biasGrad[:n], mean, scale)
}

func normBackward(grad, x, gain, gainGrad, biasGrad []float32, mean, scale float32) {
	var level, along float32
	for i, v := range x {
		unit := (v - mean) * scale
		biasGrad[i] += grad[i]
		gainGrad[i] += grad[i] * unit
		grad[i] *= gain[i]
		level += grad[i]
		along += grad[i] * unit
	}
	for i, v := range x {
		grad[i] = (grad[i] - (level+along*(v-mean)*scale)/float32(len(x))) * scale
	}
}

// Softmax replaces each column of s with the softmax of scale times it. Working
// down columns needs no sums across a vector and no mask for a text's length.
// The number of columns is a multiple of Lanes. In a network of a narrower type
// than float32, an error of 0.02% is allowed.
func (p *Path) Softmax(s Matrix, scale float32, network Type) {
	s.check()
	f := p.roughSoftmax
	if network == F32 {
		f = p.softmax
	}
	f(s.Data, s.Stride, s.Rows, s.Cols, scale)
}

func softmax(s []float32, ld, rows, cols int, scale float32) {
	for j := range cols {
		peak, sum := s[j], float32(0)
		for i := range rows {
			peak = max(peak, s[i*ld+j])
		}
		for i := range rows {
			s[i*ld+j] = float32(math.Exp(float64((s[i*ld+j] - peak) * scale)))
			sum += s[i*ld+j]
		}
		for i := range rows {
			s[i*ld+j] /= sum
		}
	}
}

// SoftmaxBackward turns the gradient of Softmax's result s into the gradient of
// its input. The two have one shape and one stride.
func (p *Path) SoftmaxBackward(grad []float32, s Matrix, scale float32) {
	s.check()
	Matrix{grad, s.Rows, s.Cols, s.Stride}.check()
	p.softmaxBackward(grad, s.Data, s.Stride, s.Rows, s.Cols, scale)
}

func softmaxBackward(grad, p []float32, ld, rows, cols int, scale float32) {
	for j := range cols {
		var mean float32
		for i := range rows {
			mean += grad[i*ld+j] * p[i*ld+j]
		}
		for i := range rows {
			grad[i*ld+j] = (grad[i*ld+j] - mean) * p[i*ld+j] * scale
		}
	}
}

// Dropout copies src to dst, zeroing a share of the values and scaling up the
// rest. Which ones is a hash of counter plus the index, so the same call on a
// gradient is its backward pass, and no mask is kept.
func (p *Path) Dropout(dst, src []float32, rate float32, counter uint32) {
	n, below, scale := len(src)&^(stretch-1), uint32(rate*(1<<31)), 1/(1-rate)
	if n > 0 {
		p.dropout(dst[:n], src[:n], counter, below, scale)
	}
	dropout(dst[n:], src[n:], counter+uint32(n), below, scale)
}

func dropout(dst, src []float32, counter, below uint32, scale float32) {
	for i, x := range src {
		h := (counter + uint32(i)) * 0x9e3779b1
		h = (h ^ h>>15) * 0x85ebca6b
		h = (h ^ h>>15) * 0xc2b2ae35
		if dst[i] = x * scale; h>>1 < below {
			dst[i] = 0
		}
	}
}
