package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

const sentinel = 12345

// fenced makes slices at odd addresses, and checks at the end of the test that
// nothing was written on either side of them.
type fenced struct {
	*testing.T
	*rand.Rand
}

func eachPath(t *testing.T, test func(f fenced, p *Path)) {
	for _, p := range Paths() {
		t.Run(p.Name, func(t *testing.T) { test(fenced{t, rand.New(rand.NewPCG(1, 2))}, p) })
	}
}

func (f fenced) floats(n int) []float32 {
	const fence = 67
	all := slices.Repeat([]float32{sentinel}, n+2*fence)
	for i := range n {
		all[fence+i] = float32(f.NormFloat64())
	}
	f.Cleanup(func() {
		for i := range fence {
			if all[i] != sentinel || all[fence+n+i] != sentinel {
				f.Fatalf("a kernel wrote outside a slice of %d", n)
			}
		}
	})
	return all[fence : fence+n : fence+n]
}

func (f fenced) matrix(rows, cols int) Matrix {
	return Matrix{f.floats((rows-1)*(cols+3) + cols), rows, cols, cols + 3}
}

func (f fenced) hold(o Operand) *Operand {
	o.Words = Cast[uint32](f.floats(o.Size()))
	return &o
}

func (f fenced) near(what string, got, want []float32, tolerance float64) {
	f.Helper()
	for i := range want {
		if !(math.Abs(float64(got[i]-want[i])) <= tolerance*(1+math.Abs(float64(want[i])))) {
			f.Fatalf("%s: value %d of %d is %v, want %v", what, i, len(want), got[i], want[i])
		}
	}
}

func transposed(f fenced, m Matrix) Matrix {
	t := f.matrix(m.Cols, m.Rows)
	for i := range m.Rows {
		for j, x := range m.Row(i) {
			t.Row(j)[i] = x
		}
	}
	return t
}

func TestProduct(t *testing.T) {
	eachPath(t, func(f fenced, p *Path) {
		var scratch Scratch
		for trial := range 600 {
			kind := p.Native(Type(trial % 3))
			rows, cols := 1+f.IntN(20)+70*(f.IntN(8)/7), []int{1 + f.IntN(140), 16 * (1 + f.IntN(9))}[f.IntN(2)]
			values := []int{1 + f.IntN(70), 32, 128, 384, 1 + f.IntN(1300)}[f.IntN(5)]
			if trial%30 == 2 && p.Native(Int7) == Int7 {
				kind, cols, values = Int7, p.Panel*(1+f.IntN(2)), 384*(1+f.IntN(2))
			}
			x, w, c := f.matrix(rows, values), f.matrix(cols, values), f.matrix(rows, cols)
			a, b := f.hold(p.Flat(kind, rows, values)), f.hold(p.Panelled(kind, cols, values))
			if kind.Integer() {
				up, down := slices.Repeat([]float32{2}, values), slices.Repeat([]float32{0.5}, values)
				for i := range rows {
					a.SetActivations(i, x.Row(i), up, make([]float32, values), &scratch)
				}
				b.SetWeights(0, w, down, &scratch)
			} else {
				if views := [2]Operand{p.ViewRows(x), p.ViewColumns(transposed(f, x))}; kind == F32 && trial%2 == 0 {
					a = &views[f.IntN(2)]
				} else if f.IntN(2) == 0 {
					a.SetRows(0, x, &scratch)
				} else {
					a = f.hold(p.Panelled(kind, rows, values))
					a.SetColumns(0, transposed(f, x))
				}
				if f.IntN(2) == 0 {
					b.SetRows(0, w, &scratch)
				} else {
					b.SetColumns(0, transposed(f, w))
				}
			}
			add := []Matrix{{}, c, {Data: f.floats(cols), Cols: cols}}[f.IntN(3)]
			want := slices.Clone(c.Data)
			for i := range rows {
				for j := range cols {
					want[i*c.Stride+j] = dot(x.Row(i), w.Row(j))
					if add.Data != nil {
						want[i*c.Stride+j] += add.Row(i)[j]
					}
				}
			}
			Product(c, add, a, b)
			tolerance := []float64{1e-5, 0.03, 0.12, 0.12}[kind] * math.Sqrt(float64(values))
			f.near(fmt.Sprint(kind, rows, cols, values), c.Data, want, tolerance)
		}
	})
}

// The largest activations meet same-signed weights here, which saturates the
// usual AVX2 sequence. The sums must equal those of the Go tile, in 32 bits.
func TestInt8SumsNeverSaturate(t *testing.T) {
	eachPath(t, func(f fenced, p *Path) {
		const rows, cols, values = 7, 64, 120 // too few values to be mixed
		w, ones := f.matrix(cols, values), slices.Repeat([]float32{1}, values)
		for j := range cols / 2 {
			for k := range values {
				w.Row(j)[k] = float32(1 - j%2*2)
			}
		}
		a, b := f.hold(p.Flat(Int8, rows, values)), f.hold(p.Panelled(Int8, cols, values))
		for i := range rows {
			a.SetActivations(i, ones, ones, ones, new(Scratch))
		}
		b.SetWeights(0, w, ones, new(Scratch))
		got, want := Dense(f.floats(rows*cols), cols), Dense(f.floats(rows*cols), cols)
		Product(got, Matrix{}, a, b)
		b.path = plain(p.Panel)
		Product(want, Matrix{}, a, b)
		f.near("product", got.Data, want.Data, 1e-6)
		f.near("extremes", got.Data[:2], []float32{2 * values, -2 * values}, 0.02)
	})
}

// A line meets itself, its opposite and its neighbours. Equal lines make the
// largest sums that a block can, whether their values are even, or a few stand out.
func TestBlocksNeverOverflow(t *testing.T) {
	eachPath(t, func(f fenced, p *Path) {
		if p.stored(Int8) != blocks {
			f.Skip("this path has no blocks")
		}
		const lines, values = 96, 256
		x, ones := Dense(f.floats(lines*values), values), slices.Repeat([]float32{1}, values)
		for i := 0; i < lines; i += 2 {
			for k, v := range x.Row(i) {
				x.Row(i)[k] = []float32{v, 1, v * v * v * v * v, float32(max(0, i/4-k))}[i/2%4]
				x.Row(i + 1)[k] = -x.Row(i)[k]
			}
		}
		for _, kind := range []Type{Int8, Int7} {
			var c [3]Matrix // by assembly; by the Go tile on the same bytes; all by Go
			for i := range c {
				a, b := f.hold(p.Flat(kind, lines, values)), f.hold(p.Panelled(kind, lines, values))
				if i == 2 {
					a.path, b.path = plain(p.Panel), plain(p.Panel)
				}
				a.SetActivations(0, x.Data, ones, make([]float32, values), new(Scratch))
				b.SetWeights(0, x, ones, new(Scratch))
				if c[i] = Dense(f.floats(lines*lines), lines); i == 1 {
					b.path = plain(p.Panel)
				}
				Product(c[i], Matrix{}, a, b)
			}
			for i := range lines {
				square := dot(x.Row(i), x.Row(i))
				f.near("tile", c[0].Row(i)[i&^1:][:2], c[1].Row(i)[i&^1:][:2], 1e-5)
				f.near("square", []float32{c[0].Row(i)[i], -c[0].Row(i)[i^1], c[2].Row(i)[i]}, []float32{square, square, square}, 0.04)
			}
		}
	})
}

// Every mix of the extreme values must come out exactly.
func TestInt7FactorsFitAByte(t *testing.T) {
	eachPath(t, func(f fenced, p *Path) {
		if p.tile[Int7] == nil {
			f.Skip("this path has no Int7")
		}
		const rows, cols, values = 11, 64, 384
		// Each row is mixed twice, here and when it is packed, which restores it.
		x, w, ones := Dense(f.floats(rows*values), values), Dense(f.floats(cols*values), values), slices.Repeat([]float32{1}, values)
		for _, m := range []Matrix{x, w} {
			for i := range m.Data {
				m.Data[i] = float32(f.IntN(3) - 1)
			}
			rotate(m.Data, m.Data, ones, make([]float32, values), make([]float32, m.Rows))
		}
		a, b, c := f.hold(p.Flat(Int7, rows, values)), f.hold(p.Panelled(Int7, cols, values)), f.matrix(rows, cols)
		a.SetActivations(0, x.Data, ones, make([]float32, values), new(Scratch))
		b.SetWeights(0, w, ones, new(Scratch))
		Product(c, Matrix{}, a, b)
		for i := range rows * cols {
			f.near("product", c.Row(i / cols)[i%cols:], []float32{dot(x.Row(i/cols), w.Row(i%cols))}, 1e-6)
		}
	})
}

func TestTwinsMatchGo(t *testing.T) {
	// Each case gets six random slices of one length, and may change any.
	cases := map[string]struct {
		tolerance float64
		run       func(p *Path, v [6][]float32)
	}{
		"gelu":       {2e-6, func(p *Path, v [6][]float32) { addScaled(v[1], v[2], 3); p.GELU(v[0], v[1], len(v[1]), F32) }},
		"rough gelu": {3e-4, func(p *Path, v [6][]float32) { addScaled(v[1], v[2], 3); p.GELU(v[0], v[1], len(v[1]), Int8) }},
		"gelu back":  {3e-5, func(p *Path, v [6][]float32) { addScaled(v[1], v[2], 3); p.GELUBackward(v[0], v[1]) }},
		"norm": {1e-5, func(p *Path, v [6][]float32) {
			n := len(v[0]) / 3
			p.Norm(v[0], v[1][:3*n], Dense(v[2], n), v[3][:n], v[4], v[5], 1e-5)
		}},
		"norm back": {1e-5, func(p *Path, v [6][]float32) { p.NormBackward(v[0], v[1], v[2], v[3], v[4], 0.1, 0.9) }},
		"dropout":   {0, func(p *Path, v [6][]float32) { p.Dropout(v[0], v[1], 0.3, 1<<32-40) }},
		"add":       {1e-6, func(p *Path, v [6][]float32) { p.AddScaled(v[0], v[1], 0.3) }},
		"dot":       {1e-4, func(p *Path, v [6][]float32) { v[0][0] = p.Dot(v[1], v[2]) }},
		"mix": {1e-5, func(p *Path, v [6][]float32) {
			n := len(v[0]) / 3
			rotate, _ := p.mixers(n)
			rotate(v[0], v[1], v[2][:n], v[3], v[4][:3])
		}},
		"adam": {1e-5, func(p *Path, v [6][]float32) {
			for i, x := range v[3] {
				v[3][i] = x*x + 0.1
			}
			p.Adam(v[0], v[1], v[2], v[3], Adam{0.7, 0.9, 0.99, 0.1, 1e-3, 0.95})
		}},
		"wide, rough softmax": {2e-4, func(p *Path, v [6][]float32) {
			if rows := len(v[0]) / 112; rows > 0 {
				p.Softmax(Matrix{v[0], rows, 112, 112}, 2, BF16)
				p.SoftmaxBackward(v[1], Matrix{v[0], rows, 112, 112}, 0.5)
			}
		}},
		"softmax": {2e-6, func(p *Path, v [6][]float32) {
			if rows := len(v[0]) / 35; rows > 0 {
				p.Softmax(Matrix{v[0], rows, 32, 35}, 0.5, F32)
				p.Softmax(Matrix{v[2], rows, 16, 35}, 8, F32)
				p.SoftmaxBackward(v[1], Matrix{v[0], rows, 32, 35}, 0.5)
			}
		}},
	}
	eachPath(t, func(f fenced, p *Path) {
		for name, c := range cases {
			for _, n := range []int{15, 31, 32, 96, 384, 768, 1001} {
				var got, want [6][]float32
				for i := range got {
					got[i] = f.floats(n)
					want[i] = slices.Clone(got[i])
				}
				c.run(p, got)
				c.run(plain(p.Panel), want)
				for i := range got {
					f.near(name, got[i], want[i], c.tolerance)
				}
			}
		}
	})
}

func TestDropoutKeepsTheMean(t *testing.T) {
	x := slices.Repeat([]float32{1}, 1<<16)
	ones := slices.Clone(x)
	Paths()[0].Dropout(x, x, 0.1, 7)
	mean, neighbours := dot(x, ones)/float32(len(x)), dot(x[1:], x)/float32(len(x))
	if !slices.Contains(x, 0) || math.Abs(float64(mean-1)) > 0.01 || math.Abs(float64(neighbours-1)) > 0.01 {
		t.Errorf("mean %v and mean product of neighbours %v, want 1", mean, neighbours)
	}
}

func TestChoose(t *testing.T) {
	if p, err := Choose("go"); err != nil || p.Name != "go" {
		t.Errorf("got %v, %v", p, err)
	}
	if _, err := Choose("mmx"); err == nil {
		t.Error("an unknown path was accepted")
	}
}

func BenchmarkProduct(b *testing.B) {
	for _, p := range vectorPaths() {
		for _, kind := range slices.Compact([]Type{F32, p.Native(BF16), Int8, p.Coarser(384, 384)}) {
			for _, s := range [][3]int{{96, 1536, 384}, {96, 384, 1536}, {96, 768, 3072}, {26, 1536, 384}} {
				b.Run(fmt.Sprintf("%s/%v/%dx%dx%d", p.Name, kind, s[0], s[1], s[2]), func(b *testing.B) {
					x, w := p.Flat(kind, s[0], s[2]), p.Panelled(kind, s[1], s[2])
					x.Words, w.Words = Alloc[uint32](x.Size()), Alloc[uint32](w.Size())
					for _, words := range [][]uint32{x.Words, w.Words} {
						for i := range words {
							words[i] = rand.Uint32()&0x807f807f | 0x3f003f00
						}
					}
					c := Matrix{Alloc[float32](s[0] * (s[1] + Lanes)), s[0], s[1], s[1] + Lanes}
					for b.Loop() {
						Product(c, Matrix{}, &x, &w)
					}
					b.ReportMetric(2*float64(b.N*s[0]*s[1]*s[2])/b.Elapsed().Seconds()/1e9, "Gop/s")
				})
			}
		}
	}
}
