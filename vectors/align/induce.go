package align

import (
	"context"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/search"
)

// pairWords is the number of frequent words that induced pairs come from. The rest
// of the vocabulary only competes with them.
const pairWords = 10_000

// A candidate is a map, with the translations that it gives.
type candidate struct {
	w    matrix
	best search.Both
	// criterion is MUSE's unsupervised one: the mean cosine of frequent words with their matches.
	criterion float64
}

// An inducer finds the translations that maps give, among the frequent words of a job.
type inducer struct {
	*job
	x, z, mapped matrix
	right        *search.Right
}

func (j *job) inducer() *inducer {
	x, z := first(j.x, j.Vocabulary), first(j.z, j.Vocabulary)
	return &inducer{j, x, z, padded(x.Rows, x.Cols), j.Right(search.Rows(z), kernel.F32)}
}

// judge matches the words by CSLS under w.
func (in *inducer) judge(ctx context.Context, w matrix) (c candidate, err error) {
	c.w = padded(w.Rows, w.Cols)
	copy(c.w.Data, w.Data)
	in.transform(in.mapped, in.x, w)
	if c.best, _, err = in.CSLS(ctx, in.Left(search.Rows(in.mapped), kernel.F32), in.right, 1); err != nil {
		return c, err
	}
	var n float64
	for i := range min(pairWords, in.x.Rows) {
		if m, ok := c.best.Forward.At(i, 0); ok && m.Index < pairWords {
			c.criterion, n = c.criterion+float64(m.Score+c.best.Forward.Penalty[m.Index]), n+1
		}
	}
	c.criterion /= n
	return c, nil
}

// fit solves the Procrustes problem for a dictionary.
func (in *inducer) fit(ctx context.Context, pairs pairing) (candidate, error) {
	w, err := rotation(in.moments(in.job.x, in.job.z, pairs))
	if err != nil {
		return candidate{}, err
	}
	return in.judge(ctx, w)
}

// refine fits a map to the translations that c is sure of.
func (in *inducer) refine(ctx context.Context, c candidate) (candidate, error) {
	return in.fit(ctx, mutual(c.best, pairWords))
}

// mutual pairs the words, among the first so many, that are each other's best match.
func mutual(best search.Both, words int) (pairs pairing) {
	for i := range min(words, best.Forward.Len()) {
		if m, ok := best.Forward.At(i, 0); ok && m.Index < words {
			if back, _ := best.Backward.At(m.Index, 0); back.Index == i {
				pairs.add(i, m.Index)
			}
		}
	}
	return pairs
}

// right returns the source words of a dictionary whose best match it lists.
func (c candidate) right(pairs pairing) map[int]bool {
	words := map[int]bool{}
	for k, source := range pairs.source {
		if m, _ := c.best.Forward.At(source, 0); m.Index == pairs.target[k] {
			words[source] = true
		}
	}
	return words
}
