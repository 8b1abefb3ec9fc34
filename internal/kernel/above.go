package kernel

// Run is the number of neighbouring columns that one Hit covers.
const Run = 32

// Above lists the places where s[i][j] > rowLimit[i] + colLimit[j], each once.
// S has fewer than 65,536 rows and columns, and hits has room for every Run of
// every row. Few values of a search beat the best so far, and this finds them
// with no branch.
func (p *Path) Above(hits []Hit, s Matrix, rowLimit, colLimit []float32) []Hit {
	s.check()
	_ = hits[s.Rows*RoundUp(s.Cols, Run)/Run-1]
	rowLimit, colLimit = rowLimit[:s.Rows], colLimit[:s.Cols]
	n, whole := 0, s.Cols&^(Run-1)
	if whole > 0 {
		n = p.above(hits, s.Data, s.Stride, rowLimit, colLimit[:whole])
	}
	if whole < s.Cols {
		first := n
		for n += above(hits[n:], s.Data[whole:], s.Stride, rowLimit, colLimit[whole:]); first < n; first++ {
			hits[first].Col += uint16(whole)
		}
	}
	return hits[:n]
}

// A Hit stands for the columns Col+b of a row, for each bit b of Mask.
type Hit = struct {
	Mask     uint32
	Col, Row uint16
}

func above(hits []Hit, s []float32, ld int, rowLimit, colLimit []float32) (n int) {
	for i, limit := range rowLimit {
		for j := 0; j < len(colLimit); j += Run {
			hit := Hit{Col: uint16(j), Row: uint16(i)}
			for b, more := range colLimit[j:min(j+Run, len(colLimit))] {
				if s[i*ld+j+b] > limit+more {
					hit.Mask |= 1 << b
				}
			}
			if hit.Mask != 0 {
				hits[n] = hit
				n++
			}
		}
	}
	return n
}
