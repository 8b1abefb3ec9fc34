// Package align maps the word vectors of two languages into one space, by the
// methods of MUSE and vecmap or by least squares.
package align

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/nn"
	"github.com/sentiglot/sentiglot/internal/search"
	"github.com/sentiglot/sentiglot/vectors"
)

// A Method is a way to align.
type Method string

// The methods. Vecmap's move both spaces, and the others only the source.
const (
	Vecmap               Method = "vecmap"                 // whitening and re-weighting, on a dictionary
	VecmapSemiSupervised Method = "vecmap-semi-supervised" // self-learning from a small dictionary
	VecmapIdentical      Method = "vecmap-identical"       // self-learning from shared spellings
	VecmapUnsupervised   Method = "vecmap-unsupervised"    // self-learning from similarity profiles
	MUSE                 Method = "muse"                   // Procrustes on a dictionary, then refinement
	MUSEIdentical        Method = "muse-identical"         // the same on shared spellings
	MUSEUnsupervised     Method = "muse-unsupervised"      // an adversarial game, then refinement
	LeastSquares         Method = "least-squares"          // the linear map that best fits a dictionary
)

// Methods returns all the methods.
func Methods() []Method {
	return []Method{Vecmap, VecmapSemiSupervised, VecmapIdentical, VecmapUnsupervised, MUSE, MUSEIdentical, MUSEUnsupervised, LeastSquares}
}

// NeedsDictionary reports whether the method takes one. The others refuse one.
func (m Method) NeedsDictionary() bool {
	return m == Vecmap || m == VecmapSemiSupervised || m == MUSE || m == LeastSquares
}

// Options are the settings of an alignment. Zero stands for each default.
type Options struct {
	// Method is by default Vecmap with a dictionary, and VecmapUnsupervised without.
	Method     Method
	Dictionary vectors.Dictionary
	// Raw leaves out the first step, which scales vectors to unit length, centres them and scales them again.
	Raw bool
	// Vocabulary is the number of frequent words of each side that are searched
	// for pairs: 20,000. All words are mapped.
	Vocabulary int
	// Refinements is the most rounds of MUSE's refinement: 5, or 30 after the game. Below 0 it is none.
	Refinements int

	// These set MUSEUnsupervised's game.
	Restarts int     // runs side by side: 4
	Epochs   int     // the most epochs: a quarter of the dimension, and at least 12
	Steps    int     // steps of the map in an epoch: 4,000
	Hidden   int     // the width of the discriminator's two layers: a little over the dimension
	Rate     float64 // the map's learning rate: 1

	// Seed and the inputs settle the result, whatever the threads.
	Seed    uint64
	Threads int
	// Progress is told how many "rounds", "refinements" or "epochs" have begun.
	Progress func(unit string, count int)
}

// Check returns an error if no input could be aligned with the options.
func (o Options) Check() error {
	const most = 1 << 14
	switch {
	case o.Method != "" && !slices.Contains(Methods(), o.Method):
		return fmt.Errorf("there is no method %q; use one of %v", o.Method, Methods())
	case min(o.Vocabulary, o.Restarts, o.Epochs, o.Steps, o.Hidden, o.Threads) < 0 || !(o.Rate >= 0 && o.Rate <= 50):
		return errors.New("no size may be negative, and the rate must be from 0 to 50")
	case max(o.Hidden, o.Restarts) > most || o.Hidden*o.Restarts > 4*most:
		return fmt.Errorf("the discriminator may be %d wide, and all the restarts' together %d", most, 4*most)
	}
	return nil
}

// A Result is both vocabularies, whole and in their order, in one space.
type Result struct {
	Source, Target *vectors.Space `json:"-"`
	Method         Method         `json:"method"`
	// Pairs is the number of given or identically spelled pairs that the method began with.
	Pairs int `json:"pairs"`
	// Evidence is set unless the map rests on a sizeable dictionary.
	Evidence *Evidence `json:"evidence,omitempty"`
}

// ErrFailed is in the error for an unsupervised alignment whose evidence is not
// sound. Align returns the result too.
var ErrFailed = errors.New("the alignment has failed")

// mostDims bounds the square matrices, whose decomposition takes minutes at this size.
const mostDims = 4096

// Align maps two spaces into one. Their words must be in order of falling
// frequency, as the tools that train vectors write them.
func Align(ctx context.Context, source, target *vectors.Space, o Options) (*Result, error) {
	j, err := newJob(source, target, o)
	if err != nil {
		return nil, err
	}
	given, err := j.givenPairs()
	if err != nil {
		return nil, err
	}
	var errs [2]error
	j.x, errs[0] = j.load(source)
	j.z, errs[1] = j.load(target)
	if err := cmp.Or(errs[0], errs[1]); err != nil {
		return nil, err
	}
	if err := j.run(ctx, given); err != nil {
		return nil, err
	}
	result := &Result{Method: j.Method, Pairs: len(given.source), Evidence: j.evidence}
	result.Source, errs[0] = vectors.New(source.Words(), source.Dim(), j.x.Data)
	result.Target, errs[1] = vectors.New(target.Words(), target.Dim(), j.z.Data)
	if err := cmp.Or(errs[0], errs[1], ctx.Err()); err != nil {
		return nil, err
	}
	if e := result.Evidence; (j.Method == VecmapUnsupervised || j.Method == MUSEUnsupervised) && !e.Sound {
		return result, fmt.Errorf("%w: the matches that it found score %.2f for structure, and right ones score %.2f or more", ErrFailed, e.Structure, soundStructure)
	}
	return result, nil
}

// A job is one alignment. X and z are the source's and the target's vectors,
// which it ends by mapping in place.
type job struct {
	engine
	Options
	evidence       *Evidence
	source, target *vectors.Space
	x, z           matrix
	random         *rand.Rand
	own            [2]*search.Ranking // each side's nearest words within itself, once examined
	reported       int
}

func newJob(source, target *vectors.Space, o Options) (*job, error) {
	e, err := search.NewEngine(o.Threads)
	if err = cmp.Or(o.Check(), err, source.Comparable(target)); err != nil {
		return nil, err
	}
	if o.Method == "" {
		if o.Method = Vecmap; o.Dictionary == nil {
			o.Method = VecmapUnsupervised
		}
	}
	dim := source.Dim()
	switch {
	case !o.Method.NeedsDictionary() && o.Dictionary != nil:
		return nil, fmt.Errorf("%s takes no dictionary", o.Method)
	case dim > mostDims:
		return nil, fmt.Errorf("cannot align %d dimensions; the most is %d", dim, mostDims)
	}
	o.Vocabulary = cmp.Or(o.Vocabulary, 20_000)
	o.Restarts, o.Epochs, o.Steps = cmp.Or(o.Restarts, 4), cmp.Or(o.Epochs, max(12, dim/4)), cmp.Or(o.Steps, 4000)
	o.Hidden, o.Rate = cmp.Or(o.Hidden, kernel.RoundUp(dim+dim/4, 64)), cmp.Or(o.Rate, 1)
	return &job{engine: engine{e}, Options: o, source: source, target: target, random: rand.New(rand.NewPCG(o.Seed, 0))}, nil
}

func (j *job) load(s *vectors.Space) (matrix, error) {
	m := kernel.Dense(s.Matrix(0), s.Dim())
	if at := slices.IndexFunc(m.Data, func(v float32) bool { return !nn.Finite(v) }); at >= 0 {
		return m, fmt.Errorf("the vector of %.40q holds %v, which cannot be aligned", s.Words()[at/m.Cols], m.Data[at])
	}
	if !j.Raw {
		j.normalise(m)
	}
	return m, nil
}

// givenPairs returns the dictionary that the method begins with, if it does not guess one.
func (j *job) givenPairs() (pairs pairing, _ error) {
	switch {
	case j.Method == VecmapIdentical || j.Method == MUSEIdentical:
		if pairs = j.spelledAlike(max(j.source.Len(), j.target.Len())); pairs.source == nil {
			return pairs, errors.New("the vocabularies have no spelling in common; give a dictionary, or use an unsupervised method")
		}
	case j.Method.NeedsDictionary():
		known, err := j.Dictionary.Known(j.source, j.target)
		if err != nil {
			return pairs, err
		}
		for _, pair := range known {
			source, _ := j.source.Index(pair.Source)
			target, _ := j.target.Index(pair.Target)
			pairs.add(source, target)
		}
		words := min(distinct(pairs.source), distinct(pairs.target))
		if words < j.source.Dim() && (j.Method == Vecmap || j.Method == LeastSquares) {
			return pairs, fmt.Errorf("the dictionary has %d known words, too few to settle a map of %d dimensions; use %s, which starts from a few", words, j.source.Dim(), VecmapSemiSupervised)
		}
	}
	return pairs, nil
}

// spelledAlike pairs the spellings that are among the first so many of both sides.
func (j *job) spelledAlike(words int) (pairs pairing) {
	for source, word := range j.source.Words()[:min(words, j.source.Len())] {
		if target, ok := j.target.Index(word); ok && target < words {
			pairs.add(source, target)
		}
	}
	return pairs
}

func (j *job) run(ctx context.Context, pairs pairing) (err error) {
	var w matrix
	switch j.Method {
	case MUSE, MUSEIdentical:
		w, err = j.procrustes(ctx, pairs)
		if err == nil && (j.Method == MUSEIdentical || distinct(pairs.source) < 2*j.x.Cols) {
			err = j.examine(ctx, w)
		}
	case MUSEUnsupervised:
		w, err = j.play(ctx)
	case LeastSquares:
		w, err = j.leastSquares(pairs)
	default:
		return j.vecmap(ctx, pairs)
	}
	if err == nil {
		j.transform(j.x, j.x, w)
	}
	return err
}

// leastSquares is the Moore-Penrose solution, as Robnik-Šikonja, Reba and Mozetič (2021) give it.
func (j *job) leastSquares(pairs pairing) (matrix, error) {
	power, err := powers(j.scatter(j.x, pairs.source))
	if err != nil {
		return matrix{}, err
	}
	return narrow(chain(power(-1), j.moments(j.x, j.z, pairs))), nil
}

func (j *job) report(unit string) {
	if j.reported++; j.Progress != nil {
		j.Progress(unit, j.reported)
	}
}
