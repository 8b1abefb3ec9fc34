package kernel

import "math"

// Type is the number format of a product's operands. Sums are float32 or int32.
type Type uint8

// The types. A 32-bit word holds 1, 2, 4 and 4 of them. For Int7, see Path.Coarser.
const (
	F32 Type = iota
	BF16
	Int8
	Int7
	// These are how AVX2 stores Int8 and Int7.
	blocks
	longBlocks
)

func (t Type) String() string {
	return [...]string{"f32", "bf16", "int8", "int7", "blocks", "long blocks"}[t]
}

// Integer reports whether values of the type need scales.
func (t Type) Integer() bool { return t >= Int8 }

// extra returns the number of words that go with each line, beside its values.
func (t Type) extra(depth int) int {
	if t >= blocks {
		return 2*depth/t.block() + 1
	}
	return 2 * int(t/Int8)
}

// depth returns the number of words that hold n values. NEON takes bytes 16 at a time.
func (t Type) depth(n int) int {
	if t >= blocks {
		return RoundUp(n, 4*t.block()) / 4
	} else if t.Integer() {
		return RoundUp(n, 16) / 4
	}
	return (n + int(t)) >> t
}

// An Operand is one side of a product: a set of lines, each of which is
// multiplied with every line of the other side. Values are packed into 32-bit
// words, so that one layout and one tile serve all three types.
//
// A flat operand keeps each line's words together, followed in integer types by
// its scale and a sum. A panelled one keeps Path.Panel lines side by side, word by
// word; in integer types, between a row of starting sums and a row of scales.
type Operand struct {
	Words []uint32
	Lines int

	path  *Path
	kind  Type
	depth int // words in a line
	group int // lines that lie together: 1, or a panel
	step  int // words from one group to the next
	short int // words that the last group of a view lacks
}

// Flat describes an operand for the left of a product. The caller sets Words.
func (p *Path) Flat(t Type, lines, values int) Operand {
	t = p.stored(t)
	depth := t.depth(values)
	return Operand{Lines: lines, path: p, kind: t, depth: depth, group: 1, step: RoundUp(depth+t.extra(depth), Lanes)}
}

// Panelled describes an operand for the right of a product or, in a float
// type, for either side. The caller sets Words.
func (p *Path) Panelled(t Type, lines, values int) Operand {
	t = p.stored(t)
	depth := t.depth(values)
	return Operand{Lines: lines, path: p, kind: t, depth: depth, group: p.Panel, step: (depth + t.extra(depth)) * p.Panel}
}

// ViewRows returns the rows of m as a float32 operand for the left of a product,
// without a copy.
func (p *Path) ViewRows(m Matrix) Operand {
	return Operand{Words: Cast[uint32](m.Data), Lines: m.Rows, path: p, depth: m.Cols, group: 1, step: m.Stride, short: m.Stride - m.Cols}
}

// ViewColumns is ViewRows for the columns of m, whose stride is above 1.
func (p *Path) ViewColumns(m Matrix) Operand {
	return Operand{Words: Cast[uint32](m.Data), Lines: m.Cols, path: p, depth: m.Rows, group: m.Stride, step: m.Rows * m.Stride, short: m.Stride - m.Cols}
}

// CopyRows returns o with the rows of m as its lines, in a float type. It lasts
// until room, which grows as needed, is used again.
func (o Operand) CopyRows(room *[]uint32, m Matrix, scratch *Scratch) Operand {
	o.Words = Grow(room, o.Size())
	o.SetRows(0, m, scratch)
	return o
}

// CopyColumns is CopyRows for the columns of m, as a panelled operand.
func (p *Path) CopyColumns(t Type, room *[]uint32, m Matrix) Operand {
	o := p.Panelled(t, m.Cols, m.Rows)
	o.Words = Grow(room, o.Size())
	o.SetColumns(0, m)
	return o
}

// Size is the number of words that the operand needs.
func (o *Operand) Size() int { return (o.Lines+o.group-1)/o.group*o.step - o.short }

// Range views lines lo to hi. In a panelled operand, lo starts a panel.
func (o Operand) Range(lo, hi int) Operand {
	o.Words, o.Lines = o.Words[lo/o.group*o.step:], hi-lo
	return o
}

// SetRows makes the rows of src the lines from first on, in a float type. For a
// panelled operand, first is a multiple of Lanes, and lines are zeroed up to
// the next one.
func (o *Operand) SetRows(first int, src Matrix, scratch *Scratch) {
	src.check()
	if o.group == 1 {
		o.convert(o.Words[first*o.step:(first+src.Rows)*o.step], o.step, src)
		return
	}
	ld := RoundUp(o.depth, Lanes)
	strip := scratch.words(Lanes * ld)
	for i := 0; i < src.Rows; i += Lanes {
		rows := min(Lanes, src.Rows-i)
		if o.kind == F32 && rows == Lanes {
			o.setStrip(first+i, 0, Cast[uint32](src.Data[i*src.Stride:]), src.Stride)
			continue
		}
		o.convert(strip, ld, src.RowRange(i, i+rows))
		clear(strip[rows*ld:])
		o.setStrip(first+i, 0, strip, ld)
	}
}

func (o *Operand) convert(dst []uint32, ld int, src Matrix) {
	if o.kind == BF16 {
		o.path.narrow(dst, ld, src.Data, src.Stride, src.Rows, src.Cols)
		return
	}
	for i := range src.Rows {
		copy(dst[i*ld:], Cast[uint32](src.Row(i)))
	}
}

// setStrip moves Lanes flat lines into their panel, from the given row of it.
func (o *Operand) setStrip(line, row int, strip []uint32, ld int) {
	panel := o.Words[line/o.group*o.step:][:o.step]
	dst, whole := panel[row*o.group+line%o.group:], o.depth&^3
	if whole > 0 {
		o.path.transpose(dst, strip, ld, whole)
	}
	if whole < o.depth {
		width(o.group).transpose(dst[whole*o.group:], strip[whole:], ld, o.depth-whole)
	}
}

// SetColumns makes the columns of src the lines of a panelled float operand.
// Its rows are the values from first on; first is even.
func (o *Operand) SetColumns(first int, src Matrix) {
	src.check()
	dst := o.Words[first>>o.kind*o.group : o.Size()]
	if o.kind == BF16 {
		o.path.interleave(dst, o.step, src.Data, src.Stride, src.Rows, src.Cols)
		return
	}
	for i := range src.Rows {
		row := Cast[uint32](src.Row(i))
		for at := i * o.group; len(row) > 0; at += o.step {
			if o.group == Lanes && len(row) >= Lanes { // A call would cost more than so short a copy.
				line := *(*[Lanes]uint32)(row)
				*(*[Lanes]uint32)(dst[at:]), row = line, row[Lanes:]
				continue
			}
			row = row[copy(dst[at:at+o.group], row):]
		}
	}
}

// Scratch is one goroutine's working memory for filling operands.
type Scratch struct {
	w      []uint32
	f      []float32
	perRow [Lanes]float32
}

func (s *Scratch) words(n int) []uint32 { return Grow(&s.w, n) }

func (s *Scratch) floats(n int) []float32 { return Grow(&s.f, n) }

// Grow returns n elements of *buffer, which it replaces if that is too small.
func Grow[T float32 | uint32](buffer *[]T, n int) []T {
	if len(*buffer) < n {
		*buffer = Alloc[T](n + n/4)
	}
	return (*buffer)[:n]
}

// toBF16 rounds to the nearest bfloat16, ties to even.
func toBF16(x float32) uint32 {
	b := math.Float32bits(x)
	if math.IsNaN(float64(x)) {
		return b>>16 | 0x40
	}
	return (b + 0x7fff + b>>16&1) >> 16
}

// narrow writes each row in bfloat16, with zeros up to a multiple of Lanes words.
func narrow(dst []uint32, ldDst int, src []float32, ldSrc, rows, cols int) {
	for i := range rows {
		out := dst[i*ldDst:][:RoundUp(cols, 2*Lanes)/2]
		clear(out)
		for j, x := range src[i*ldSrc:][:cols] {
			out[j/2] |= toBF16(x) << (j % 2 * 16)
		}
	}
}

// interleave writes pairs of rows as rows of bfloat16 words, panel by panel.
func (w width) interleave(dst []uint32, ldPanel int, src []float32, ldSrc, rows, cols int) {
	for i := range rows {
		for j, x := range src[i*ldSrc:][:cols] {
			word := &dst[j/int(w)*ldPanel+i/2*int(w)+j%int(w)]
			if i%2 == 0 {
				*word = toBF16(x)
			} else {
				*word |= toBF16(x) << 16
			}
		}
	}
}

// transpose writes Lanes rows of src as columns of a panel.
func (w width) transpose(dst, src []uint32, ldSrc, depth int) {
	for i := range Lanes {
		for k, word := range src[i*ldSrc:][:depth] {
			dst[k*int(w)+i] = word
		}
	}
}
