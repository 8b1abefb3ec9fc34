package kernel

import "math"

// AddScaled adds src times scale to dst.
func (p *Path) AddScaled(dst, src []float32, scale float32) {
	n := len(src) &^ (stretch - 1)
	if n > 0 {
		p.addScaled(dst[:n], src[:n], scale)
	}
	addScaled(dst[n:], src[n:], scale)
}

func addScaled(dst, src []float32, scale float32) {
	for i, x := range src {
		dst[i] += x * scale
	}
}

// Dot returns the dot product of a and b.
func (p *Path) Dot(a, b []float32) (sum float32) {
	n := len(a) &^ (stretch - 1)
	if n > 0 {
		sum = p.dot(a[:n], b[:n])
	}
	return sum + dot(a[n:], b[n:])
}

func dot(a, b []float32) (sum float32) {
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}

// Adam is one step of the optimiser, with its bias corrections already folded
// into Rate and Epsilon.
type Adam struct {
	Clip          float32 // multiplies the gradient
	Beta1, Beta2  float32
	Rate, Epsilon float32
	Keep          float32 // multiplies the value: one less the weight decay
}

// Adam moves value, and the running mean and square of its gradient.
func (p *Path) Adam(value, grad, mean, square []float32, a Adam) {
	n := len(value) &^ (stretch - 1)
	if n > 0 {
		p.adam(value[:n], grad[:n], mean[:n], square[:n], a.Clip, a.Beta1, a.Beta2, a.Rate, a.Epsilon, a.Keep)
	}
	adam(value[n:], grad[n:], mean[n:], square[n:], a.Clip, a.Beta1, a.Beta2, a.Rate, a.Epsilon, a.Keep)
}

func adam(value, grad, mean, square []float32, clip, beta1, beta2, rate, epsilon, keep float32) {
	for i := range value {
		g := grad[i] * clip
		mean[i] = (mean[i]-g)*beta1 + g
		square[i] = (square[i]-g*g)*beta2 + g*g
		value[i] = value[i]*keep - rate*mean[i]/(float32(math.Sqrt(float64(square[i])))+epsilon)
	}
}
