package model

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/sync/errgroup"

	"github.com/sentiglot/sentiglot/internal/nn"
	"github.com/sentiglot/sentiglot/internal/prepare"
)

// A Reader turns texts into the windows of tokens that a network takes, in the
// same way for training and for use.
type Reader struct {
	// Tokenize appends the tokens of a prepared text. It is safe for concurrent use.
	Tokenize func(dst []int32, text string) []int32
	// Prefix and Suffix are the special tokens round each window.
	Prefix, Suffix []int32
	// Room is how many other tokens a window holds.
	Room int
	// Together is how many windows a batch should have even if they are long. A
	// recurrent network reads all its weights at each step, for however few.
	Together int
	// Unknown, if set, is the one token for what the tokenizer cannot spell.
	Unknown *int32

	prepare func(string) string
	// noTokens, if set, is the note for a text that is not blank but has no token.
	// Otherwise such a text counts as blank.
	noTokens string
}

// prepared has r take texts through the model's preparation, and returns it.
func (m *Model) prepared(r *Reader) *Reader {
	if r.prepare = m.Prepare(); m.Preparation != prepare.None && m.Preparation != prepare.LowerCase {
		r.noTokens = noKnownWord
	}
	return r
}

// Tokens appends the tokens of a text, prepared as the model wants it.
func (r *Reader) Tokens(dst []int32, text string) []int32 { return r.Tokenize(dst, r.prepare(text)) }

// Whole returns the tokens of a text as given, between the special ones.
func (r *Reader) Whole(text string) []int32 {
	return append(r.Tokenize(slices.Clone(r.Prefix), text), r.Suffix...)
}

// Windows divides tokens into as few windows as hold them, of even sizes.
func (r *Reader) Windows(tokens []int32) [][]int32 {
	windows := make([][]int32, max(1, (len(tokens)+r.Room-1)/r.Room))
	for i := range windows {
		windows[i] = tokens[len(tokens)*i/len(windows) : len(tokens)*(i+1)/len(windows)]
	}
	return windows
}

// Add puts a window into a batch, between the special tokens.
func (r *Reader) Add(b *nn.Batch, window []int32) { b.Add(r.Prefix, window, r.Suffix) }

// An Answer is a network's output for one text.
type Answer struct {
	// Values is the mean over the text's windows.
	Values []float32
	// Windows is 0 for a text with nothing in it, whose values are then those of
	// the special tokens and any white space.
	Windows int
	// Note says what was unusual about the text, if anything.
	Note string
}

// Select returns the values at some places of each answer.
func Select(answers []Answer, places []int) [][]float32 {
	all := make([][]float32, len(answers))
	for i, a := range answers {
		for _, place := range places {
			all[i] = append(all[i], a.Values[place])
		}
	}
	return all
}

// The notes on answers that rest on nothing in their text, or on little.
const (
	noKnownWord   = "no known word"
	fewKnownWords = "mostly unknown words"
	unknownScript = "mostly unknown characters"
)

// unread reports whether the tokenizer lacks most of the letters and symbols of a
// prepared text that has these tokens.
func (r *Reader) unread(prepared string, tokens []int32) bool {
	const enough = 200
	if r.Unknown == nil || !slices.Contains(tokens, *r.Unknown) {
		return false
	}
	var all, unknown int
	var own []int32
	for _, c := range prepared {
		if all == enough {
			break
		} else if unicode.In(c, unicode.L, unicode.So) {
			if all, own = all+1, r.Tokenize(own[:0], string(c)); slices.Contains(own, *r.Unknown) {
				unknown++
			}
		}
	}
	return 2*unknown > all
}

// Run scores texts. Each of the scorer's workers takes the next batch when it
// is free, so texts are tokenized only as they are needed.
func (r *Reader) Run(ctx context.Context, scorer nn.Scorer, net *nn.Network, texts []string) ([]Answer, error) {
	size, workers := scorer.Appetite()
	q := &queue{Reader: r, texts: texts, size: size, width: net.Outputs, answers: make([]Answer, len(texts))}
	q.values = make([]float32, len(texts)*q.width)
	group, ctx := errgroup.WithContext(ctx)
	var work func(others int) error
	work = func(others int) error {
		var b nn.Batch
		var places [][]float32
		var out []float32
		for last := len(texts) == 0; !last; {
			if err := ctx.Err(); err != nil {
				return err
			}
			if places, last = q.fill(&b, places[:0]); len(places) == 0 {
				break
			}
			if !last && others > 0 {
				rest := others - 1
				group.Go(func() error { return work(rest) })
				others = 0
			}
			out = slices.Grow(out[:0], len(places)*q.width)[:len(places)*q.width]
			if err := scorer.Score(net, &b, out, last); err != nil {
				return err
			}
			for i, place := range places {
				copy(place, out[i*q.width:])
			}
		}
		return nil
	}
	err := work(workers - 1)
	if err != nil {
		group.Go(func() error { return err }) // which stops the others
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return q.finish()
}

// A queue hands out the windows of texts in order.
type queue struct {
	*Reader
	size, width int
	answers     []Answer
	values      []float32 // for the answers

	mu      sync.Mutex
	texts   []string
	next    int // text
	tokens  []int32
	windows [][]int32 // of the last text, not yet handed out
	room    []float32 // for their outputs
}

// wants reports whether a batch should take another window.
func (q *queue) wants(b *nn.Batch) bool {
	const stretch = 8 // bounds the memory
	return len(b.Tokens) < q.size || len(b.Ends) < q.Together && len(b.Tokens) < stretch*q.size
}

// fill refills a batch. It returns where each output belongs, and whether the
// queue is now empty.
func (q *queue) fill(b *nn.Batch, places [][]float32) (_ [][]float32, last bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	empty := func() bool { return len(q.windows) == 0 && q.next == len(q.texts) }
	for b.Reset(); q.wants(b) && !empty(); {
		if len(q.windows) == 0 {
			text := q.texts[q.next]
			prepared := q.prepare(text)
			q.tokens = q.Tokenize(q.tokens[:0], prepared)
			q.windows = q.Windows(q.tokens)
			if q.room = q.values[q.next*q.width:][:q.width:q.width]; len(q.windows) > 1 {
				q.room = make([]float32, len(q.windows)*q.width)
			}
			a := &q.answers[q.next]
			if a.Values = q.room; len(q.tokens) == 0 {
				a.Note = q.noTokens
			} else if q.unread(prepared, q.tokens) {
				a.Note = unknownScript
			}
			if strings.TrimSpace(text) != "" && (len(q.tokens) > 0 || a.Note != "") {
				a.Windows = len(q.windows)
			}
			q.next++
		}
		q.Add(b, q.windows[0])
		places, q.windows, q.room = append(places, q.room[:q.width]), q.windows[1:], q.room[q.width:]
	}
	return places, empty()
}

// finish averages each text's windows, in their own order whoever scored them.
func (q *queue) finish() ([]Answer, error) {
	for i, a := range q.answers {
		mean := q.values[i*q.width:][:q.width:q.width]
		for j := 0; len(a.Values) > q.width && j < len(a.Values); j++ {
			mean[j%q.width] += a.Values[j] / float32(len(a.Values)/q.width)
		}
		q.answers[i].Values = mean
	}
	if slices.ContainsFunc(q.values, func(x float32) bool { return !nn.Finite(x) }) {
		return nil, errNotFinite
	}
	return q.answers, nil
}

// errNotFinite means that a network's output was not a number.
var errNotFinite = errors.New("the model's weights are corrupt: its answer is not a finite number")
