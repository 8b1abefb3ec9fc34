package align

import (
	"math"
	"math/rand/v2"

	"github.com/sentiglot/sentiglot/internal/kernel"
)

// MUSE's game: a discriminator learns to tell mapped source words from target
// words, and the map learns to fool it.
const (
	half              = 32 // words of each side in a batch
	turns             = 5  // steps of the discriminator for one of the map
	slope             = 0.2
	inputDropout      = 0.1
	smoothing         = 0.1
	discriminatorRate = 0.1
)

// A layer of the discriminator, with its values for the batch at hand.
type layer struct {
	weight, bias matrix // inputs by outputs; one repeated row
	out, grad    matrix
}

// An adversary is one run of the game, on one core.
type adversary struct {
	*straightener
	random *rand.Rand
	x, z   matrix
	w      matrix // the map

	layers      [3]layer
	sources     matrix // the first half of a batch, before the map
	batch, grad matrix
}

func newAdversary(path *kernel.Path, random *rand.Rand, x, z, w matrix, hidden int) *adversary {
	d := x.Cols
	a := &adversary{
		straightener: newStraightener(path, d), random: random, x: x, z: z, w: w,
		sources: padded(half, d), batch: padded(2*half, d), grad: padded(half, d),
	}
	sizes := [...]int{d, hidden, hidden, 1}
	for i := range a.layers {
		in, out := sizes[i], sizes[i+1]
		l := layer{padded(in, out), padded(1, out), padded(2*half, out), padded(2*half, out)}
		for _, m := range []matrix{l.weight, l.bias} {
			for row := range m.Rows {
				for col := range m.Cols {
					m.Row(row)[col] = (2*random.Float32() - 1) / float32(math.Sqrt(float64(in)))
				}
			}
		}
		l.bias.Stride = 0
		a.layers[i] = l
	}
	return a
}

// iterate trains the discriminator, and then moves the map at the given rate.
func (a *adversary) iterate(rate float32) {
	for range turns {
		a.draw()
		a.Dropout(a.batch.Data, a.batch.Data, inputDropout, a.random.Uint32())
		a.trainDiscriminator(discriminatorRate)
	}
	a.draw()
	a.trainMap(rate)
	beta := rate / 50 // it is drawn back as hard as it is pushed away
	a.step(a.w, 1+beta, beta)
}

// draw fills the batch with mapped source words and then target words.
func (a *adversary) draw() {
	for i := range half {
		copy(a.sources.Row(i), a.x.Row(a.random.IntN(a.x.Rows)))
		copy(a.batch.Row(half+i), a.z.Row(a.random.IntN(a.z.Rows)))
	}
	a.times(first(a.batch, half), matrix{}, a.sources, a.w)
}

func (a *adversary) trainDiscriminator(rate float32) {
	a.descend(2*half, 1-smoothing, rate)
	in := a.batch
	for _, l := range a.layers {
		a.transposedTimes(l.weight, l.weight, in, l.grad)
		for i := range l.grad.Rows {
			a.AddScaled(l.bias.Data, l.grad.Row(i), 1)
		}
		in = l.out
	}
}

// trainMap swaps the labels. Only the source's half of the batch depends on the map.
func (a *adversary) trainMap(rate float32) {
	a.descend(half, smoothing, rate)
	a.timesTransposed(a.grad, matrix{}, first(a.layers[0].grad, half), a.layers[0].weight)
	a.transposedTimes(a.w, a.w, a.sources, a.grad)
}

// descend takes the first rows of the batch forward and back. It leaves in each
// layer's grad the gradient of the batch's mean cross-entropy, times minus the
// rate, where the source's words have the given label and the target's its opposite.
func (a *adversary) descend(rows int, label, rate float32) {
	in, last := first(a.batch, rows), len(a.layers)-1
	for i, l := range a.layers {
		a.times(first(l.out, rows), l.bias, in, l.weight)
		if in = first(l.out, rows); i < last {
			a.Leak(in.Data[:rows*in.Stride], in.Data, slope)
		}
	}
	for i := range rows {
		want := [2]float32{label, 1 - label}[i/half]
		got := float32(1 / (1 + math.Exp(-float64(in.Row(i)[0]))))
		a.layers[last].grad.Row(i)[0] = (want - got) * rate / (2 * half)
	}
	for i := last; i > 0; i-- {
		l, below := a.layers[i], a.layers[i-1]
		a.timesTransposed(first(below.grad, rows), matrix{}, first(l.grad, rows), l.weight)
		a.Leak(below.grad.Data[:rows*below.grad.Stride], below.out.Data, slope)
	}
}
