package wordvec

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/tokenize"
)

// fullWeight is the count at which a pair weighs fully: GloVe's x_max, as its
// demonstration sets it.
const fullWeight = 10

// TrainPieces learns one byte-pair vocabulary for a corpus of folded texts, and
// then GloVe vectors for its pieces, which it returns row after row.
func TrainPieces(ctx context.Context, c *Corpus, s *Settings) (pieces []string, matrix []float32, err error) {
	if pieces, err = learnPieces(ctx, c, s.Pieces, s.MinCount); err != nil {
		return nil, nil, err
	}
	tokenizer, err := tokenize.ReadSentencePiece(PieceModel(pieces))
	if err != nil {
		return nil, nil, err
	}
	spelling := make([][]int32, len(c.entries))
	for n := 1; n < len(spelling); n++ {
		spelling[n] = tokenizer.Append(nil, c.entries[n].word)
	}
	cells, err := newSpool(c.dir)
	if err != nil {
		return nil, nil, err
	}
	defer cells.close()
	blocks, err := cooccurrences(ctx, c, spelling, cells, s)
	if err != nil {
		return nil, nil, err
	}
	if len(blocks) == 0 {
		return nil, nil, errors.New("the corpus is too small: no text has two pieces")
	}
	matrix, err = gloVe(ctx, len(pieces), cells, blocks, s)
	return pieces, matrix, err
}

// A cell is how much two pieces occur together. The lesser comes first, and the
// cell stands for both orders. On disk it is three words of 32 bits.
type cell struct {
	a, b  int32
	count float32
}

// counts sums the cells that one thread has met.
type counts map[pair]float64

// mostCells bounds the counts in memory, over all threads.
var mostCells = 1 << 24

// shards is the number of parts in which counts wait on disk, to be summed one
// part at a time.
const shards = 1 << 10

// scramble orders pairs at random.
func scramble(p pair) uint64 {
	r := random(p[0])<<32 | random(p[1])
	return r.next()
}

// encode returns the cells of the given pairs.
func (c counts) encode(pairs []pair) []byte {
	words := make([]uint32, 0, 3*len(pairs))
	for _, p := range pairs {
		words = append(words, uint32(p[0]), uint32(p[1]), math.Float32bits(float32(c[p])))
	}
	return kernel.Cast[byte](words)
}

func cellAt(data []byte, i int) cell {
	words := kernel.Cast[uint32](data[12*i:][:12])
	return cell{int32(words[0]), int32(words[1]), math.Float32frombits(words[2])}
}

// cooccurrences writes each cell once to out, in random order. Two pieces of a
// line that are d apart add 1/d to their cell.
func cooccurrences(ctx context.Context, c *Corpus, spelling [][]int32, out *spool, s *Settings) ([]block, error) {
	partial, err := newSpool(c.dir)
	if err != nil {
		return nil, err
	}
	defer partial.close()
	var mu sync.Mutex
	var parts [shards][]block
	spill := func(sums counts) error {
		var byShard [shards][]pair
		for p := range sums {
			shard := &byShard[scramble(p)%shards]
			*shard = append(*shard, p)
		}
		for shard, pairs := range byShard {
			b, err := partial.write(sums.encode(pairs), len(pairs))
			if err != nil {
				return err
			}
			mu.Lock()
			parts[shard] = append(parts[shard], b)
			mu.Unlock()
		}
		clear(sums)
		return nil
	}

	held := make([]counts, s.Threads)
	err = share(ctx, s.Threads, len(c.blocks), func(thread int) func(int) error {
		sums := counts{}
		held[thread] = sums
		var data []byte
		var pieces []int32
		return func(job int) (err error) {
			if data, err = c.spool.read(data, c.blocks[job]); err != nil {
				return err
			}
			for line := range c.lines(c.blocks[job], data) {
				pieces = pieces[:0]
				for _, n := range line {
					pieces = append(pieces, spelling[n]...)
				}
				for i, a := range pieces {
					for d := 1; d <= min(i, s.Window); d++ {
						sums[pair{min(a, pieces[i-d]), max(a, pieces[i-d])}] += 1 / float64(d)
					}
				}
			}
			if len(sums) > mostCells/s.Threads {
				return spill(sums)
			}
			return nil
		}
	})
	if err == nil {
		err = share(ctx, s.Threads, s.Threads, func(int) func(int) error { return func(job int) error { return spill(held[job]) } })
	}
	if err != nil {
		return nil, err
	}

	blocks := make([]block, shards)
	err = share(ctx, s.Threads, shards, func(int) func(int) error {
		sums := counts{}
		var data []byte
		return func(shard int) (err error) {
			clear(sums)
			for _, b := range parts[shard] {
				if data, err = partial.read(data, b); err != nil {
					return err
				}
				for i := range b.items {
					c := cellAt(data, i)
					sums[pair{c.a, c.b}] += float64(c.count)
				}
			}
			pairs := slices.SortedFunc(maps.Keys(sums), func(p, q pair) int { return cmp.Compare(scramble(p), scramble(q)) })
			blocks[shard], err = out.write(sums.encode(pairs), len(pairs))
			return err
		}
	})
	return slices.DeleteFunc(blocks, func(b block) bool { return b.items == 0 }), err
}

// fitPair takes a step on two rows and their biases. Threads share them with no lock,
// as in GloVe itself: a step that another overwrites is only lost.
//
//go:norace
func fitPair(s *Settings, word, context []float32, p, q *[2]float32, target, weight float32) {
	e := s.Path.FitPair(word, context, p[0]+q[0]-target, weight, float32(s.Rate))
	for _, bias := range [...]*[2]float32{p, q} {
		bias[0] -= e / float32(math.Sqrt(float64(bias[1])))
		bias[1] += e * e
	}
}

// gloVe fits a word vector and a context vector to each of n pieces, and
// returns their sums.
func gloVe(ctx context.Context, n int, cells *spool, blocks []block, s *Settings) ([]float32, error) {
	// Piece i is row 2i as a word and row 2i+1 as a context. The second half of
	// a row, and of a bias, is AdaGrad's sum of squares.
	half := kernel.RoundUp(s.Dim, kernel.WordLanes)
	table, biases := newTable(2*n, 2*half), slices.Repeat([][2]float32{{0, 1}}, 2*n)
	table.randomize(s.Dim, 0.5/float32(s.Dim), newRandom(s.Seed, 0))
	ones := slices.Repeat([]float32{1}, half)
	for row := range 2 * n {
		copy(table.Row(row)[half:], ones)
	}
	fit := func(word, context int32, target, weight float32) {
		fitPair(s, table.Row(int(2*word)), table.Row(int(2*context+1)), &biases[2*word], &biases[2*context+1], target, weight)
	}
	err := s.epochs(ctx, cells, blocks, func(int) func(block, []byte, float64, float64) {
		next := make([]int32, 2)
		return func(b block, data []byte, _, _ float64) {
			for i := range b.items {
				c, later := cellAt(data, i), cellAt(data, min(i+1, b.items-1))
				next[0], next[1] = later.a, later.b
				s.Path.Fetch(table.Values, 2*table.Width, next)
				count := float64(c.count)
				if c.a == c.b {
					count *= 2
				}
				root := math.Sqrt(min(count/fullWeight, 1))
				target, weight := float32(math.Log(count)), float32(root*math.Sqrt(root)) // the power 0.75
				if fit(c.a, c.b, target, weight); c.a != c.b {
					fit(c.b, c.a, target, weight)
				}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	matrix := make([]float32, n*s.Dim)
	for i := range n {
		word, context := table.Row(2*i), table.Row(2*i+1)
		for j := range s.Dim {
			matrix[i*s.Dim+j] = word[j] + context[j]
		}
	}
	return matrix, Table{matrix, s.Dim}.check()
}
