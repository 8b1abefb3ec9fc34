package search

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sentiglot/sentiglot/internal/kernel"
)

// cloud returns vectors scattered round a point that is offset from zero on every axis.
func cloud(seed uint64, rows, cols int, offset float64) kernel.Matrix {
	random, m := rand.New(rand.NewPCG(seed, 0)), kernel.Dense(make([]float32, rows*cols), cols)
	for i := range m.Data {
		m.Data[i] = float32(offset + random.NormFloat64())
	}
	return m
}

func cosine(a, b []float32) float64 {
	var aa, ab, bb float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		aa, ab, bb = aa+x*x, ab+x*y, bb+y*y
	}
	return ab / max(math.Sqrt(aa*bb), 1e-300)
}

// plainly ranks all the candidates for one query.
func plainly(query []float32, candidates kernel.Matrix, penalty []float32) (all []Match) {
	for j := range candidates.Rows {
		all = append(all, Match{j, float32(cosine(query, candidates.Row(j)))})
		if penalty != nil {
			all[j].Score -= penalty[j]
		}
	}
	slices.SortStableFunc(all, func(a, b Match) int { return cmp.Compare(b.Score, a.Score) })
	return all
}

func check(t *testing.T, r *Ranking, queries, candidates kernel.Matrix) {
	t.Helper()
	for i := range queries.Rows {
		want := plainly(queries.Row(i), candidates, r.Penalty)[:min(r.K, candidates.Rows)]
		same := func(a, b Match) bool { return a.Index == b.Index && math.Abs(float64(a.Score-b.Score)) < 1e-5 }
		if got := r.Matches(i); !slices.EqualFunc(got, want, same) {
			t.Fatalf("query %d of %d: got %v, want %v", i, queries.Rows, got, want)
		}
	}
}

func TestCSLS(t *testing.T) {
	for _, path := range kernel.Paths() {
		for _, size := range [][4]int{{1, 1, 3, 1}, {5, 7, 3, 2}, {230, 301, 21, 1}, {401, 150, 21, 3}} {
			e, x, z := Engine{path, size[3]}, cloud(1, size[0], size[2], 0), cloud(2, size[1], size[2], 0)
			if z.Rows > 100 {
				copy(z.Row(140), z.Row(3)) // a tie, across parts
				clear(x.Row(9))
				for j := range x.Cols {
					x.Row(10)[j] *= 1e30
					x.Row(11)[j] *= 1e-30
				}
			}
			best, nearest, err := e.CSLS(t.Context(), e.Left(Rows(x), kernel.F32), e.Right(Rows(z), kernel.F32), 3)
			if err != nil {
				t.Fatal(err)
			}
			for _, both := range []Both{nearest, best} {
				check(t, both.Forward, x, z)
				check(t, both.Backward, z, x)
			}
			var mean float32
			for _, m := range nearest.Forward.Matches(0) {
				mean += m.Score / float32(min(Neighbourhood, z.Rows))
			}
			if got := best.Backward.Penalty[0]; math.Abs(float64(got-mean/2)) > 1e-6 {
				t.Errorf("the penalty is %v, want %v", got, mean/2)
			}
		}
	}
}

// If each candidate is overlooked by chance, the rank of the best that is left is geometric.
func TestDrop(t *testing.T) {
	x, z := cloud(1, 2000, 8, 0), cloud(2, 150, 8, 0)
	var runs [2]*Ranking
	for i := range runs {
		e := Engine{kernel.Paths()[0], 1 + 2*i}
		runs[i] = &Ranking{K: 1, Drop: 0.8, Seed: 7}
		if err := e.Sweep(t.Context(), e.Left(Rows(x), kernel.F32), e.Right(Rows(z), kernel.F32), Both{Forward: runs[i]}); err != nil {
			t.Fatal(err)
		}
	}
	var mean, top float64
	for i := range x.Rows {
		m, _ := runs[0].At(i, 0)
		rank := slices.IndexFunc(plainly(x.Row(i), z, nil), func(other Match) bool { return other.Index == m.Index })
		if mean += float64(rank) / float64(x.Rows); rank == 0 {
			top += 1 / float64(x.Rows)
		}
	}
	if math.Abs(mean-4) > 0.4 || math.Abs(top-0.2) > 0.03 || !slices.Equal(runs[0].keys, runs[1].keys) {
		t.Errorf("the mean rank is %v and the first's share %v, want 4 and 0.2 on any threads", mean, top)
	}
}

// With a large offset all cosines are within a byte's error of each other.
func TestHubnessInBytes(t *testing.T) {
	e := Engine{kernel.Paths()[0], 2}
	for _, offset := range []float64{0, 1, 30} {
		queries := cloud(1, 200, 100, offset)
		queries.Data[0], queries.Data[100] = float32(math.NaN()), float32(math.Inf(1))
		x, z := Rows(queries), Rows(cloud(2, worthBytes/100+1, 100, offset))
		want, _ := e.exactHubness(t.Context(), x, z)
		got, err := e.Hubness(t.Context(), x, z)
		if err != nil || !slices.EqualFunc(got, want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-6 }) {
			t.Errorf("offset %v: got %v (%v), want %v", offset, got, err, want)
		}
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := (Engine{kernel.Paths()[0], 2}).Hubness(ctx, Rows(cloud(1, 9, 4, 0)), Rows(cloud(2, 9, 4, 0))); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkHubness(b *testing.B) {
	e, x, z := Engine{kernel.Paths()[0], 1}, Rows(cloud(1, 4000, 300, 0)), Rows(cloud(2, 100_000, 300, 0))
	for name, hubness := range map[string]func(context.Context, Set, Set) ([]float32, error){"f32": e.exactHubness, "int8": e.Hubness} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, _ = hubness(b.Context(), x, z)
			}
			b.ReportMetric(2*float64(b.N*x.Len*z.Len*z.Dim)/float64(b.Elapsed().Nanoseconds()), "Gop/s")
		})
	}
}
