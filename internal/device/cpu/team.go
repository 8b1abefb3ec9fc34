package cpu

import (
	"runtime"
	"sync/atomic"

	"github.com/sentiglot/sentiglot/internal/kernel"
)

// A team splits each operation of one pass between cores. Operations take
// microseconds, less than it takes to wake a thread, so members spin between
// them; a team exists only for the length of a pass.
type team struct {
	shares  []*share
	members []waiter // the first is the caller
	job     atomic.Pointer[job]
}

// A share is one member's part of an operation, with its working memory.
type share struct {
	index, of int
	kernel.Scratch
	floats [4][]float32
	words  [6][]uint32
}

// span returns this share of n things, cut at a multiple of grain.
func (s *share) span(n, grain int) (lo, hi int) {
	grains := (n + grain - 1) / grain
	return min(n, grains*s.index/s.of*grain), min(n, grains*(s.index+1)/s.of*grain)
}

// matrix returns working memory, with whatever it held before.
func (s *share) matrix(slot, rows, cols int) kernel.Matrix {
	return kernel.Dense(kernel.Grow(&s.floats[slot], rows*cols), cols)
}

type job struct {
	work  func(*share)
	taken []atomic.Bool
	left  atomic.Int32
}

var dismissed = new(job)

// assemble starts a team of one member for each share, the caller included.
func assemble(shares []*share) *team {
	t := &team{shares: shares, members: make([]waiter, len(shares))}
	for i, s := range shares {
		s.index, s.of, t.members[i].bell = i, len(shares), make(chan struct{}, 1)
	}
	for member := 1; member < len(shares); member++ {
		go func() {
			for last := (*job)(nil); ; {
				t.members[member].wait(func() bool { return t.job.Load() != last })
				if last = t.job.Load(); last == dismissed {
					return
				}
				t.help(last, member)
			}
		}()
	}
	return t
}

func (t *team) announce(j *job) {
	t.job.Store(j)
	for member := 1; member < len(t.members); member++ {
		t.members[member].wake()
	}
}

func (t *team) dismiss() { t.announce(dismissed) }

// each calls work with every share, and waits for all.
func (t *team) each(work func(*share)) {
	if len(t.shares) == 1 {
		work(t.shares[0])
		return
	}
	j := &job{work: work, taken: make([]atomic.Bool, len(t.shares))}
	j.left.Store(int32(len(t.shares)))
	t.announce(j)
	t.help(j, 0)
	t.members[0].wait(func() bool { return j.left.Load() == 0 })
}

// help does a member's own share, whose data its cache holds, and then any that
// a member who is late has left.
func (t *team) help(j *job, member int) {
	for i := range j.taken {
		if i = (member + i) % len(j.taken); !j.taken[i].Load() && !j.taken[i].Swap(true) {
			j.work(t.shares[i])
			if j.left.Add(-1) == 0 {
				t.members[0].wake()
			}
		}
	}
}

type waiter struct {
	asleep atomic.Bool
	bell   chan struct{}
}

// wait spins for about a tenth of a millisecond, and then sleeps. A longer wait
// means that another program has a member's core, and that member needs this one.
func (w *waiter) wait(until func() bool) {
	for i := 1; i < 1<<17; i++ {
		if until() {
			return
		} else if i%(1<<14) == 0 {
			runtime.Gosched()
		}
	}
	for w.asleep.Store(true); !until(); {
		<-w.bell
	}
	w.asleep.Store(false)
}

func (w *waiter) wake() {
	if w.asleep.Load() {
		select {
		case w.bell <- struct{}{}:
		default:
		}
	}
}
