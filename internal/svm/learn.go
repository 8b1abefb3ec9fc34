package svm

import (
	"bytes"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// A term must occur so often in training.
const fewestOccurrences = 5

// A Row is a text to learn from.
type Row struct {
	Text  string
	Class int
	// Cost is the price of an error on it: the paper's is 1.
	Cost float32
}

// Learn fits a model. The number of threads makes no difference to the result.
func Learn(ctx context.Context, rows []Row, classes int, stemmer string, seed uint64, threads int) (*Model, error) {
	m := &Model{stemmer: stemmer, classes: classes}
	vectors, err := m.features(ctx, rows, threads)
	if err != nil {
		return nil, err
	}
	// The first plane has the last class above it, and the second all but the first.
	// With two classes they are the same.
	planes := make([][]float32, classes-1)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(threads)
	for i := range planes {
		group.Go(func() (err error) {
			planes[i], err = solve(ctx, rows, vectors, classes-1-i, len(m.delta), rand.New(rand.NewPCG(seed, uint64(i))))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for term, weight := range planes[0] {
		m.planes = append(m.planes, weight, planes[len(planes)-1][term])
	}
	m.fillBins(rows, vectors)
	return m, nil
}

// features chooses and weighs the terms, and returns each row's vector.
func (m *Model) features(ctx context.Context, rows []Row, threads int) ([][]feature, error) {
	tokens, err := scanAll(ctx, rows, threads)
	if err != nil {
		return nil, err
	}
	texts := m.chooseWords(tokens)
	m.choosePairs(texts)
	m.weigh(rows, texts)
	size := 0
	for _, terms := range texts {
		size += len(terms)
	}
	vectors, room, counts := make([][]feature, len(rows)), make([]feature, size), make([]float32, len(m.delta))
	for i, terms := range texts {
		vectors[i] = m.vector(room[:0], terms, counts)
		room = room[len(vectors[i]):]
	}
	return vectors, nil
}

// rare stands for a word that is no term.
const rare = math.MaxUint32

// scanAll returns the tokens of each row, with a line break after each token.
func scanAll(ctx context.Context, rows []Row, threads int) ([][]byte, error) {
	all := make([][]byte, len(rows))
	var cores sync.WaitGroup
	for core := range threads {
		cores.Go(func() {
			var tokens []byte
			s := scanner{emit: func(token []byte) { tokens = append(append(tokens, token...), '\n') }}
			for i := core * len(rows) / threads; i < (core+1)*len(rows)/threads && ctx.Err() == nil; i++ {
				tokens = tokens[:0]
				s.scan(rows[i].Text)
				all[i] = slices.Clone(tokens)
			}
		})
	}
	cores.Wait()
	return all, ctx.Err()
}

// chooseWords returns the words of each row, as terms or as rare.
func (m *Model) chooseWords(rows [][]byte) [][]uint32 {
	var stems []string
	var counts []int32
	byToken, byStem, texts := make(map[string]uint32, 2*len(rows)), map[string]uint32{}, make([][]uint32, len(rows))
	for i, tokens := range rows {
		texts[i] = make([]uint32, 0, 2*bytes.Count(tokens, []byte{'\n'})) // with room for its pairs
		for line := range bytes.Lines(tokens) {
			token := line[:len(line)-1]
			word, seen := byToken[string(token)]
			if !seen {
				text := string(token)
				reduced := stem(m.stemmer, text)
				if word, seen = byStem[reduced]; !seen {
					word, stems, counts = uint32(len(stems)), append(stems, reduced), append(counts, 0)
				}
				if byToken[text] = word; m.stemmer != "" {
					byStem[reduced] = word
				}
			}
			texts[i] = append(texts[i], word)
			counts[word]++
		}
	}
	m.words = map[string]uint32{}
	terms := slices.Repeat([]uint32{rare}, len(counts))
	for word, count := range counts {
		if count >= fewestOccurrences {
			terms[word] = uint32(len(m.words))
			m.words[stems[word]] = terms[word]
		}
	}
	for _, words := range texts {
		for i, word := range words {
			words[i] = terms[word]
		}
	}
	return texts
}

// choosePairs turns the words of each text into all its terms. It takes one word
// at a time, with all that follow it, which is quicker than a map of pairs.
func (m *Model) choosePairs(texts [][]uint32) {
	type follower struct{ word, text uint32 }
	followers := make([][]follower, len(m.words))
	for t, words := range texts {
		for i := 1; i < len(words); i++ {
			if first := words[i-1]; first != rare && words[i] != rare {
				followers[first] = append(followers[first], follower{words[i], uint32(t)})
			}
		}
		texts[t] = slices.DeleteFunc(words, func(word uint32) bool { return word == rare })
	}
	m.pairs = map[[2]uint32]uint32{}
	counts, terms := make([]int32, len(m.words)), make([]uint32, len(m.words))
	for first, all := range followers {
		for _, f := range all {
			if counts[f.word]++; counts[f.word] == fewestOccurrences {
				terms[f.word] = uint32(len(m.words) + len(m.pairs))
				m.pairs[[2]uint32{uint32(first), f.word}] = terms[f.word]
			}
		}
		for _, f := range all {
			if counts[f.word] >= fewestOccurrences {
				texts[f.text] = append(texts[f.text], terms[f.word])
			}
		}
		for _, f := range all {
			counts[f.word] = 0
		}
	}
}

// weigh gives each term its delta: how much likelier it is in the texts of its
// commonest class than in those of the others, in bits.
func (m *Model) weigh(rows []Row, texts [][]uint32) {
	type tally struct {
		texts [3]float32
		last  int // text, from 1
	}
	tallies := make([]tally, len(m.words)+len(m.pairs))
	for i, terms := range texts {
		for _, term := range terms {
			if t := &tallies[term]; t.last != i+1 {
				t.last = i + 1
				t.texts[rows[i].Class]++
			}
		}
	}
	for _, t := range tallies {
		most := slices.Max(t.texts[:])
		rest := t.texts[0] + t.texts[1] + t.texts[2] - most
		m.delta = append(m.delta, float32(math.Abs(math.Log2(float64(float32(m.classes-1)*most/max(rest, 1))))))
	}
}

// solve returns the weights, and last the bias, of the plane with the least hinge
// loss that has the classes from above on over it. It is the dual coordinate
// descent of Hsieh et al. (2008), with a constant feature for the bias.
func solve(ctx context.Context, rows []Row, vectors [][]feature, above, terms int, r *rand.Rand) ([]float32, error) {
	// It stops when no row's margin is off by more than the tolerance.
	const tolerance, mostPasses = 0.1, 1000
	// All that a row needs moves with it, so that only its features are a wait for memory.
	type point struct {
		x              []feature
		y, cost, alpha float32
	}
	w, all := make([]float32, terms+1), make([]point, len(rows))
	for i, row := range rows {
		if all[i] = (point{x: vectors[i], y: -1, cost: row.Cost}); row.Class >= above {
			all[i].y = 1
		}
	}
	active, settled := all, float32(math.Inf(1))
	for pass := 0; pass < mostPasses && ctx.Err() == nil; pass++ {
		r.Shuffle(len(active), func(i, j int) { active[i], active[j] = active[j], active[i] })
		var worst float32
		checked := len(active)
		for k := 0; k < len(active); k++ {
			p, score := &active[k], w[terms]
			for _, f := range p.x {
				score += f.value * w[f.term]
			}
			slope, before := p.y*score-1, p.alpha
			if before == 0 && slope > 0 || before == p.cost && slope < 0 {
				// A row that is well beyond its bound is left out until the rest agree.
				if end := len(active) - 1; max(slope, -slope) > settled {
					active[k], active[end] = active[end], active[k]
					active, k = active[:end], k-1
				}
				continue
			}
			const squares = 2 // of a vector of length 1 at most, and the constant
			worst, p.alpha = max(worst, slope, -slope), min(max(before-slope/squares, 0), p.cost)
			step := (p.alpha - before) * p.y
			for _, f := range p.x {
				w[f.term] += step * f.value
			}
			w[terms] += step
		}
		if settled = worst; worst <= tolerance && checked == len(all) {
			break
		} else if worst <= tolerance {
			active = all
		}
	}
	return w, ctx.Err()
}

// fillBins counts the training rows in the grid, and then those for which the
// planes alone decide, which gives their answers probabilities too.
func (m *Model) fillBins(rows []Row, vectors [][]feature) {
	m.counts = make([]float32, bins*m.classes)
	for i, x := range vectors {
		_, _, _, bin := m.place(x)
		m.bin(bin)[rows[i].Class] += rows[i].Cost
	}
	for i, x := range vectors {
		if p, q, class, bin := m.place(x); !m.decides(p, q, bin) {
			m.bin(side*side + class)[rows[i].Class] += rows[i].Cost
		}
	}
}
