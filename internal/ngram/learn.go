package ngram

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/nn"
)

const (
	// tableBytes keeps a model's file under 10 MB, unless the user asks for more.
	tableBytes   = 8 << 20
	largestTable = 1 << 28
)

// The rows of texts take ten times their bytes. More text than this is read again in each epoch.
var keptText = 24 << 20

// New returns a model that knows nothing. With no number of buckets, it has
// what suits so many bytes of training text.
func New(s Shape, textBytes int, r *rand.Rand) (*Model, error) {
	if s.Buckets == 0 {
		s.Buckets = min(min(textBytes, 1<<18)+textBytes/16+1, 1<<20, tableBytes/(4*s.quads()))
	} else if most := largestTable / (4 * s.quads()); s.Buckets < 0 || s.Buckets > most {
		return nil, fmt.Errorf("the number of buckets must be from 1 to %d", most)
	}
	m := &Model{Shape: s, table: slices.Repeat([]uint32{0x80808080}, s.Buckets*s.quads()), bias: make([]float32, s.width())}
	m.known = make([]uint32, min(min(textBytes/8, 1<<14)+textBytes/128+1, 1<<18))
	if s.Hidden > 0 { // The table starts at zero, so these tell the units apart and have them active.
		m.bias, m.out = slices.Repeat([]float32{0.5}, s.Hidden), nn.Random(s.Classes*(s.Hidden+1), 1/math.Sqrt(float64(s.Hidden)), r)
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

	kept    [][]uint32 // the rows of every text, if there is room for them
	readers []reader   // for each text of a batch
	steps   []float32  // for each text, what to add to its rows at the rate 1
	parts   []part
}

// A part is a range of the table's rows. Only one core touches it, since to pass
// rows between cores takes longer than to learn them.
type part struct {
	lo, hi uint32
	rows   [][]uint32 // of each text of the batch, within the range
	sums   []float32  // of those
}

// Learn returns the model after gradient descent on the cross-entropy. Targets
// has a row for each text, times the text's weight.
func (m *Model) Learn(ctx context.Context, texts []string, targets []float32, s Settings) (*Model, error) {
	next := &Model{Shape: m.Shape, known: slices.Clone(m.known), dense: dense{slices.Clone(m.bias), slices.Clone(m.out)}}
	l := newLearner(next, s, min(s.Batch, len(texts)))
	l.widen(m)
	l.setRates(next, texts)
	if m.Hidden > 0 { // So that one rate suits both kinds of model.
		s.Rate *= 0.5
	}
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
		l.prepare(batch, texts)
		l.share(func(core int) {
			l.move(&l.parts[core]) // The last step's end shares a start of the cores with this one's beginning.
			l.add(&l.parts[core], len(batch))
		})
		loss := l.descend(batch, targets, float32(s.Rate*(1-float64(step)/float64(s.Epochs*perEpoch))))
		s.Stepped(len(batch), float64(loss))
	}
	l.share(func(core int) { l.move(&l.parts[core]) })
	l.narrow(next)
	return next, nil
}

func newLearner(m *Model, s Settings, batch int) *learner {
	// With fewer texts a core takes longer to wake than to work. Every core looks at
	// every row's number, so more cores gain nothing.
	const textsPerCore, mostCores = 32, 8
	l := &learner{Shape: m.Shape, Settings: s, dense: m.dense, stride: kernel.RoundUp(m.width()+1, 4)}
	l.readers, l.steps = slices.Repeat([]reader{{buckets: uint64(m.Buckets)}}, batch), make([]float32, batch*l.stride)
	cores := max(1, min(s.Threads, batch/textsPerCore, mostCores))
	for core := range cores {
		l.parts = append(l.parts, part{
			uint32(core * m.Buckets / cores), uint32((core + 1) * m.Buckets / cores), make([][]uint32, 0, batch), make([]float32, batch*l.stride),
		})
	}
	return l
}

// prepare gives the readers the rows of a batch's texts.
func (l *learner) prepare(batch []int, texts []string) {
	if l.kept != nil {
		for i, text := range batch {
			l.readers[i].rows = l.kept[text]
		}
		return
	}
	l.share(func(core int) {
		for i := core * len(batch) / len(l.parts); i < (core+1)*len(batch)/len(l.parts); i++ {
			l.readers[i].read(texts[batch[i]])
		}
	})
}

// share has each core do its part of some work.
func (l *learner) share(work func(core int)) {
	var others sync.WaitGroup
	for core := 1; core < len(l.parts); core++ {
		others.Go(func() { work(core) })
	}
	work(0)
	others.Wait()
}

func (l *learner) row(i uint32) []float32 { return l.table[int(i)*l.stride:][:l.stride] }

func (l *learner) widen(m *Model) {
	l.table = make([]float32, l.Buckets*l.stride)
	kernel.PreferHugePages(l.table)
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
// document frequency would, but at no cost in use. It notes the words in m,
// and keeps the texts' rows.
func (l *learner) setRates(m *Model, texts []string) {
	size := 0
	for _, text := range texts {
		size += len(text)
	}
	if size <= keptText {
		l.kept = make([][]uint32, len(texts))
	}
	tallies := make([][]uint32, len(l.parts))
	l.share(func(core int) {
		r, counts := reader{buckets: uint64(l.Buckets)}, make([]uint32, l.Buckets)
		for i := core * len(texts) / len(l.parts); i < (core+1)*len(texts)/len(l.parts); i++ {
			if r.read(texts[i]); l.kept != nil {
				l.kept[i] = slices.Clone(r.rows)
			}
			for _, row := range r.rows {
				counts[row]++
			}
			for _, t := range r.tokens {
				if place, set := m.mask(t); r.isWord(t) && atomic.LoadUint32(place)&set != set {
					atomic.OrUint32(place, set)
				}
			}
		}
		tallies[core] = counts
	})
	for _, counts := range tallies[1:] {
		for i, count := range counts {
			tallies[0][i] += count
		}
	}
	rate := func(count uint32) float32 {
		idf := math.Log1p(float64(len(texts)) / float64(count))
		return float32(idf * idf)
	}
	var rare [256]float32
	for count := 1; count < len(rare); count++ {
		rare[count] = rate(uint32(count))
	}
	var sum, total float64
	for i, count := range tallies[0] {
		own := rare[count%256]
		if count >= 256 {
			own = rate(count)
		}
		l.table[(i+1)*l.stride-1], sum, total = own, sum+float64(own)*float64(count), total+float64(count)
	}
	// The mean rate is 1, so that a step moves a text's logits as far in any corpus.
	for i := l.stride - 1; i < len(l.table) && sum > 0; i += l.stride {
		l.table[i] *= float32(total / sum)
	}
}

// add finds the rows of each text that lie in a part, and adds them up.
func (l *learner) add(p *part, texts int) {
	p.rows = p.rows[:texts]
	clear(p.sums)
	for i := range texts {
		rows, sum := l.readers[i].rows, p.sums[i*l.stride:][:l.stride]
		if len(l.parts) > 1 || l.kept == nil { // A reader's own rows will not last until the move.
			rows = between(slices.Grow(p.rows[i][:0], len(rows))[:len(rows)], rows, p.lo, p.hi)
		}
		if p.rows[i] = rows; l.stride > 4 {
			for _, row := range rows {
				l.Path.AddScaled(sum, l.row(row)[:l.width()], 1)
			}
			continue
		}
		var a, b, c float32
		table := l.table
		for _, row := range rows {
			values := (*[4]float32)(table[4*int(row):][:4])
			a, b, c = a+values[0], b+values[1], c+values[2]
		}
		sum[0], sum[1], sum[2] = a, b, c
	}
}

// between returns, in dst, the rows from lo up to hi. It has no branch to mispredict.
func between(dst, rows []uint32, lo, hi uint32) []uint32 {
	var n uint64
	for _, row := range rows {
		dst[n] = row
		n += (uint64(row-lo) - uint64(hi-lo)) >> 63
	}
	return dst[:n]
}

// descend sets each text's step, has what follows the table take its own, and
// returns the batch's mean loss.
func (l *learner) descend(batch []int, targets []float32, rate float32) (loss float32) {
	// Every text moves the dense layers, and only a few move a row.
	const denseRate, longestStep = 0.004, 4
	var total float32
	sum, slope := make([]float32, l.stride), make([]float32, l.Classes)
	for i, text := range batch {
		clear(sum)
		for _, p := range l.parts {
			l.Path.AddScaled(sum, p.sums[i*l.stride:][:l.stride], 1)
		}
		scale, step := unit(len(l.readers[i].rows)), l.steps[i*l.stride:][:l.width()]
		l.apply(slope, sum, scale)
		own, weight := crossEntropy(slope, targets[text*l.Classes:][:l.Classes])
		loss, total = loss+own, total+weight
		// One step on a very heavy text would go far past its target. As the rate
		// falls, its weight counts in full.
		rate := min(rate, longestStep/weight)
		if l.out == nil {
			copy(step, slope)
		} else {
			l.throughHidden(step, slope, sum, denseRate*rate)
		}
		for j, g := range step {
			l.bias[j], step[j] = l.bias[j]-denseRate*rate*g, -rate*scale*g
		}
	}
	return loss / max(total, 1e-30)
}

// crossEntropy returns the loss and the weight, and replaces the logits with its gradient.
func crossEntropy(logits, target []float32) (loss, weight float32) {
	var right float32
	for class, t := range target {
		weight, right = weight+t, right+t*logits[class]
	}
	loss = weight*nn.Softmax(logits, logits, 1) - right
	for class, t := range target {
		logits[class] = weight*logits[class] - t
	}
	return loss, weight
}

// throughHidden sets the gradient at the hidden layer's input from that of the
// logits, and has the output layer learn.
func (l *learner) throughHidden(dst, slope, hidden []float32, rate float32) {
	clear(dst)
	for class, g := range slope {
		row := l.out[class*(l.Hidden+1):]
		l.Path.AddScaled(dst, row[:l.Hidden], g)
		l.Path.AddScaled(row, hidden[:l.Hidden], -rate*g)
		row[l.Hidden] -= rate * g
	}
	for j := range dst {
		if hidden[j] < 0 {
			dst[j] *= leak
		}
	}
}

// move adds each text's step to its rows in a part, at each one's own rate.
func (l *learner) move(p *part) {
	for i, rows := range p.rows {
		step := l.steps[i*l.stride:][:l.stride]
		if l.stride > 4 {
			for _, row := range rows {
				values := l.row(row)
				l.Path.AddScaled(values, step[:l.width()], values[l.stride-1])
			}
			continue
		}
		table, a, b, c := l.table, step[0], step[1], step[2]
		for _, row := range rows {
			v := (*[4]float32)(table[4*int(row):][:4])
			v[0], v[1], v[2] = v[0]+a*v[3], v[1]+b*v[3], v[2]+c*v[3]
		}
	}
}
