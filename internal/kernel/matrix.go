// Package kernel holds the arithmetic of the engine: the matrix product in
// int8, bfloat16 and float32, and the passes between products.
//
// Every kernel is a plain Go function, which is its specification and its
// fallback, and has generated assembly twins. The twins take whole vectors
// only; the exported functions hand any remainder to the Go one. What a kernel
// computes for a row never depends on the other rows.
package kernel

import "unsafe"

//go:generate go -C _gen run . -out ../kernel_amd64.s -stubs ../kernel_amd64.go -pkg kernel
//go:generate go -C _gen run . -arm -out ../kernel_arm64.s -stubs ../kernel_arm64.go -pkg kernel

// Lanes is the number of floats in the widest vector, and in a cache line.
const Lanes = 16

// Matrix is a view of floats, row after row.
type Matrix struct {
	Data       []float32
	Rows, Cols int
	Stride     int // floats from one row to the next; 0 repeats one row
}

// Dense views data as rows of cols floats with no gaps.
func Dense(data []float32, cols int) Matrix { return Matrix{data, len(data) / cols, cols, cols} }

// Row returns row i.
func (m Matrix) Row(i int) []float32 { return m.Data[i*m.Stride : i*m.Stride+m.Cols] }

// RowRange views rows lo to hi.
func (m Matrix) RowRange(lo, hi int) Matrix {
	return Matrix{m.Data[lo*m.Stride:], hi - lo, m.Cols, m.Stride}
}

// ColRange views columns lo to hi.
func (m Matrix) ColRange(lo, hi int) Matrix { return Matrix{m.Data[lo:], m.Rows, hi - lo, m.Stride} }

// check panics unless the data holds the whole view, which assembly takes on trust.
func (m Matrix) check() { _ = m.Data[(m.Rows-1)*m.Stride+m.Cols-1] }

// Alloc returns n zeros that start on a cache line.
func Alloc[T float32 | uint32](n int) []T {
	s := make([]T, n+Lanes)
	skip := int(-uintptr(unsafe.Pointer(&s[0])) % (4 * Lanes) / 4)
	return s[skip : skip+n : skip+n]
}

// Cast views a slice's memory as another element type.
func Cast[To, From byte | uint16 | int32 | uint32 | float32](s []From) []To {
	size := uintptr(len(s)) * unsafe.Sizeof(From(0))
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), size/unsafe.Sizeof(To(0)))
}

// RoundUp returns the least multiple of step that is at least n.
func RoundUp(n, step int) int { return (n + step - 1) / step * step }
