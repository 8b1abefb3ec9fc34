package ngram

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/nn"
)

const (
	// tableBytes keeps a model's file under 10 MB, unless the user asks for more.
	tableBytes   = 8 << 20
	largestTable = 1 << 28
)

// New returns a model that knows nothing. With no number of buckets, it has
// what suits so many bytes of training text.
func New(s Shape, textBytes int, r *rand.Rand) (*Model, error) {
	if s.Buckets == 0 {
		s.Buckets = min(min(textBytes, 1<<17)+textBytes/16+1, 1<<20, tableBytes/(4*s.quads()))
	} else if most := largestTable / (4 * s.quads()); s.Buckets < 0 || s.Buckets > most {
		return nil, fmt.Errorf("the number of buckets must be from 1 to %d", most)
	}
	m := &Model{Shape: s, table: slices.Repeat([]uint32{0x80808080}, s.Buckets*s.quads()), dense: dense{bias: make([]float32, s.width())}}
	m.known = make([]uint32, min(min(textBytes/8, 1<<14)+textBytes/128+1, 1<<18))
	if s.Hidden > 0 { // The table starts at zero, so these tell the units apart and have them active.
		m.bias, m.out = slices.Repeat([]float32{0.1}, s.Hidden), nn.Random(s.Classes*(s.Hidden+1), 1/math.Sqrt(float64(s.Hidden)), r)
	}
	return m, nil
}

// Select returns the model with only the given classes, in the given order.
func (m *Model) Select(classes []int) *Model {
	next := *m
	next.Classes = len(classes)
	if m.Hidden > 0 {
		next.out = nil
		for _, class := range classes {
			next.out = append(next.out, m.out[class*(m.Hidden+1):][:m.Hidden+1]...)
		}
		return &next
	}
	next.table, next.bias = make([]uint32, m.Buckets*next.quads()), nil
	from, to := kernel.Cast[byte](m.table), kernel.Cast[byte](next.table)
	for i, class := range classes {
		next.bias = append(next.bias, m.bias[class])
		for row := range m.Buckets {
			to[row*4*next.quads()+i] = from[row*4*m.quads()+class]
		}
	}
	return &next
}

// Settings is how to learn.
type Settings struct {
	Epochs, Batch, Threads int
	Rate                   float64
	Seed                   uint64
	Path                   *kernel.Path
	// Stepped is called after each batch, with its number of texts and mean loss.
	Stepped func(texts int, loss float64)
}

// A learner holds a model's values in float32.
type learner struct {
	Shape
	Settings
	dense
	// Each row of the table ends in how fast it learns.
	table  []float32
	stride int
	slots  []slot
}

// A slot is the work on one text of a batch.
type slot struct {
	reader
	sum, errors []float32 // the hidden layer, and the gradient of the logits
	step        []float32 // the gradient of each of its rows
	loss        float32
}

// Learn returns the model after gradient descent on the cross-entropy. Targets
// has a row for each text, times the text's weight. The number of threads makes
// no difference to the result. If the loss runs away, only Stepped is told.
func (m *Model) Learn(ctx context.Context, texts []string, targets []float32, s Settings) (*Model, error) {
	next := &Model{Shape: m.Shape, known: slices.Clone(m.known), dense: dense{slices.Clone(m.bias), slices.Clone(m.out)}}
	l := &learner{Shape: m.Shape, Settings: s, dense: next.dense, stride: kernel.RoundUp(m.width()+1, 4), slots: make([]slot, min(s.Batch, len(texts)))}
	for i := range l.slots {
		l.slots[i] = slot{reader{buckets: uint64(m.Buckets)}, make([]float32, l.stride), make([]float32, m.Classes), make([]float32, l.stride), 0}
	}
	l.widen(m)
	l.setRates(next, texts)
	perEpoch := (len(texts) + s.Batch - 1) / s.Batch
	var order []int
	for step := range s.Epochs * perEpoch {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		at := step % perEpoch
		if at == 0 {
			order = rand.New(rand.NewPCG(s.Seed, uint64(step))).Perm(len(texts))
		}
		batch := order[at*len(order)/perEpoch : (at+1)*len(order)/perEpoch]
		l.share(func(part, parts int) {
			for i := part * len(batch) / parts; i < (part+1)*len(batch)/parts; i++ {
				l.gradient(&l.slots[i], texts[batch[i]], targets[batch[i]*l.Classes:][:l.Classes])
			}
		})
		loss := l.descend(l.slots[:len(batch)], float32(s.Rate*(1-float64(step)/float64(s.Epochs*perEpoch))))
		if s.Stepped(len(batch), float64(loss)); !nn.Finite(loss) {
			break
		}
	}
	l.narrow(next)
	return next, nil
}

// share runs each part of some work on a core of its own.
func (l *learner) share(work func(part, parts int)) {
	const textsPerCore = 32 // Fewer take less time than waking it.
	parts := max(1, min(l.Threads, len(l.slots)/textsPerCore))
	var others sync.WaitGroup
	for part := 1; part < parts; part++ {
		others.Go(func() { work(part, parts) })
	}
	work(0, parts)
	others.Wait()
}

func (l *learner) row(i uint32) []float32 { return l.table[int(i)*l.stride:][:l.stride] }

func (l *learner) widen(m *Model) {
	l.table = make([]float32, l.Buckets*l.stride)
	bytes := kernel.Cast[byte](m.table)
	for i := 0; i < l.Buckets && m.scale != 0; i++ {
		for j, b := range bytes[i*4*l.quads():][:l.width()] {
			l.table[i*l.stride+j] = float32(int(b)-128) * m.scale
		}
	}
}

func (l *learner) narrow(m *Model) {
	var peak float32
	width := l.width()
	for i := range uint32(l.Buckets) {
		for _, x := range l.row(i)[:width] {
			if x*x > peak*peak {
				peak = max(x, -x)
			}
		}
	}
	m.scale, m.table = max(peak, 1e-20)/127, make([]uint32, l.Buckets*l.quads())
	bytes, inverse := kernel.Cast[byte](m.table), 1/m.scale
	for i := range l.Buckets {
		for j, x := range l.row(uint32(i))[:width] {
			bytes[i*4*l.quads()+j] = byte(int32(x*inverse + 128.5))
		}
	}
}

// setRates has rare n-grams learn faster, as weighing them by their inverse
// document frequency would, but at no cost in use. It notes the words in m.
func (l *learner) setRates(m *Model, texts []string) {
	r, counts := &l.slots[0].reader, make([]uint32, l.Buckets)
	for _, text := range texts {
		r.read(text)
		for _, row := range r.rows {
			counts[row]++
		}
		for _, word := range r.words {
			place, set := m.mask(word)
			*place |= set
		}
	}
	// The rate is 1 for what one text in a thousand has.
	rate := func(count uint32) float32 {
		idf := math.Log1p(float64(len(texts))/float64(count)) / math.Log(1000)
		return float32(idf * idf)
	}
	var rare [256]float32
	for count := 1; count < len(rare); count++ {
		rare[count] = rate(uint32(count))
	}
	for i, count := range counts {
		if l.table[(i+1)*l.stride-1] = rare[count%256]; count >= 256 {
			l.table[(i+1)*l.stride-1] = rate(count)
		}
	}
}

// gradient fills a slot for one text.
func (l *learner) gradient(s *slot, text string, target []float32) {
	s.read(text)
	scale := unit(len(s.rows))
	if l.stride == 4 {
		var a, b, c float32
		for _, i := range s.rows {
			row := (*[4]float32)(l.table[4*int(i):])
			a, b, c = a+row[0], b+row[1], c+row[2]
		}
		s.sum[0], s.sum[1], s.sum[2] = a, b, c
	} else {
		clear(s.sum)
		for _, i := range s.rows {
			l.Path.AddScaled(s.sum, l.row(i)[:l.width()], 1)
		}
	}
	l.apply(s.errors, s.sum, scale)
	var weight, right float32
	for class, t := range target {
		weight, right = weight+t, right+t*s.errors[class]
	}
	s.loss = weight*nn.Softmax(s.errors, s.errors, 1) - right
	for class, t := range target {
		s.errors[class] = weight*s.errors[class] - t
	}
	for i := range l.width() {
		var g float32
		if l.out == nil {
			g = s.errors[i]
		} else if s.sum[i] > 0 {
			for class, e := range s.errors {
				g += e * l.out[class*(l.Hidden+1)+i]
			}
		}
		s.step[i] = g * scale
	}
}

// descend takes one step, and returns the batch's mean loss.
func (l *learner) descend(batch []slot, rate float32) (loss float32) {
	l.share(func(part, parts int) {
		lo, hi := uint32(part*l.Buckets/parts), uint32((part+1)*l.Buckets/parts)
		for k := range batch {
			s := &batch[k]
			a, b, c := -rate*s.step[0], -rate*s.step[1], -rate*s.step[2]
			for _, i := range s.rows {
				if i-lo >= hi-lo {
					continue
				}
				if l.stride == 4 {
					row := (*[4]float32)(l.table[4*int(i):])
					row[0], row[1], row[2] = row[0]+a*row[3], row[1]+b*row[3], row[2]+c*row[3]
				} else {
					row := l.row(i)
					l.Path.AddScaled(row, s.step[:l.width()], -rate*row[l.stride-1])
				}
			}
		}
	})
	rate *= 0.01 // Every text moves these.
	for k := range batch {
		s := &batch[k]
		loss += s.loss / float32(len(batch))
		l.Path.AddScaled(l.bias, s.step[:l.width()], -rate/unit(len(s.rows)))
		for class := 0; class < l.Classes && l.out != nil; class++ {
			row := l.out[class*(l.Hidden+1):]
			l.Path.AddScaled(row, s.sum[:l.Hidden], -rate*s.errors[class])
			row[l.Hidden] -= rate * s.errors[class]
		}
	}
	return loss
}
