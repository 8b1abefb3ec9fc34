package experiment

import (
	"cmp"
	"time"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/model"
	"github.com/sentiglot/sentiglot/internal/recipe"
	"github.com/sentiglot/sentiglot/vectors/align"
)

// A Size is how much work an experiment is.
type Size struct {
	// Cells is the number in the plan, of which Done were finished earlier, and Missing lack data or weights.
	Cells, Done, Missing int
	// Models are to be trained, on Rows in all.
	Models, Rows int
	// Time is a rough guess, which takes no encoding to be in the cache.
	Time time.Duration
}

// Rough costs, in float32 operations of one core.
const (
	tokensPerByte  = 0.3
	costPerRun     = 2e10
	costPerRow     = 6e6   // reading it, in any recipe
	costPerLSTMRow = 1.5e7 // in each epoch
	costPerSpace   = 8e12
	costPerGame    = 1e14 // of an unsupervised alignment
)

// Size says what Run would do.
func (e *Experiment) Size() Size {
	s, cost := e.work()
	s.Time = time.Duration(cost / e.coreSpeed() * float64(time.Second))
	return s
}

// work returns the size but for its time, and the operations that fall to each core.
func (e *Experiment) work() (s Size, cost float64) {
	for _, c := range e.cells {
		if s.Cells++; c.status == done {
			s.Done++
		} else if c.runs == nil {
			s.Missing++
		}
	}
	seen, threads := map[any]bool{}, float64(e.options.Threads)
	first := func(key any) bool {
		was := seen[key]
		seen[key] = true
		return !was
	}
	// encode adds the cost of a forward pass in int8, which is about three times as fast.
	encode := func(of *system, items []*item, times float64) {
		for _, it := range items {
			if cost += costPerRow; of.Recipe != model.Head || first([2]any{of.Encoder + of.Preparation, it}) {
				cost += times * float64(of.weights) * (2 + tokensPerByte*float64(len(it.text))) * 0.8 / threads
			}
		}
	}
	var build func(*space)
	build = func(v *space) {
		if v == nil || !first(v) || v.path != "" || exists(e.spacePath(v)) {
			return
		}
		if method := align.Method(v.Align); method == align.MUSEUnsupervised || method == align.VecmapUnsupervised {
			cost += costPerGame / threads
		} else {
			cost += costPerSpace / threads
		}
		if v.Align != "" {
			build(e.plan.Vectors[v.Source])
			build(e.plan.Vectors[v.Target])
		}
	}
	for _, r := range e.pending() {
		for i, rows := range r.stages {
			if !first(r.models[i]) {
				continue
			}
			s.Models, s.Rows, cost = s.Models+1, s.Rows+len(rows), cost+costPerRun
			passes := 1.0
			if len(rows) < 1000 { // They are cross-validated.
				passes = 5
			}
			switch of := r.system; {
			case of.Recipe == model.BiLSTM:
				cost += passes * float64(cmp.Or(of.Epochs, 10)*len(rows)) * costPerLSTMRow
				build(e.plan.Vectors[of.Vectors])
			case recipe.All[of.Recipe].Frozen || of.Encoder == "":
				encode(of, rows, 1)
			case recipe.All[of.Recipe].Int8:
				encode(of, rows, 3*passes*float64(cmp.Or(of.Epochs, 3)))
			default:
				encode(of, rows, 9*passes*float64(cmp.Or(of.Epochs, 3)))
			}
		}
		if first(r.key) {
			encode(r.system, r.test, 1)
		}
	}
	for _, c := range e.matrices {
		cells := len(e.data.labelled()) * len(e.data.corpora)
		if s.Cells += cells; exists(e.matrixPath(c)) {
			s.Done += cells
		} else if c.selected && c.system.missing == nil {
			for _, corpus := range e.data.corpora {
				encode(c.system, corpus.all(), 1)
				if train, _ := corpus.parts(c.table.TestShare); !corpus.unlabelled {
					s.Models, s.Rows = s.Models+1, s.Rows+len(train)
				}
			}
		}
	}
	return s, cost
}

// coreSpeed times a small product, and returns its operations a second.
func (e *Experiment) coreSpeed() (best float64) {
	const rows, n = 48, 128
	device, err := e.device(kernel.F32)
	if err != nil {
		return 1e10
	}
	a, b := device.Path.Flat(kernel.F32, rows, n), device.Path.Panelled(kernel.F32, n, n)
	a.Words, b.Words = kernel.Alloc[uint32](a.Size()), kernel.Alloc[uint32](b.Size())
	c := kernel.Dense(kernel.Alloc[float32](rows*n), n)
	for range 20 {
		began := time.Now()
		for range 10 {
			kernel.Product(c, kernel.Matrix{}, &a, &b)
		}
		best = max(best, 20*rows*n*n/max(time.Since(began).Seconds(), 1e-5))
	}
	return best
}
