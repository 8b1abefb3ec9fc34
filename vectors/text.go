package vectors

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
)

func readText(ctx context.Context, r io.Reader, limit int) (*Space, error) {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, 1<<24)
	var count, dim int
	lines.Scan()
	if _, err := fmt.Sscan(lines.Text(), &count, &dim); err != nil {
		return nil, fmt.Errorf("line 1 is not a header: %w", err)
	}
	var words []string
	var matrix []float32
	for (limit == 0 || len(words) < limit) && ctx.Err() == nil && lines.Scan() {
		fields := strings.Split(strings.TrimRight(lines.Text(), " "), " ")
		words = append(words, strings.Clone(fields[0]))
		for _, field := range fields[1:] {
			v, err := strconv.ParseFloat(field, 32)
			if err != nil {
				return nil, err
			}
			matrix = append(matrix, float32(v))
		}
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return New(words, dim, matrix)
}

// WriteText writes the vocabulary's vectors in the .vec format.
func (s *Space) WriteText(ctx context.Context, w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprintln(out, s.Len(), s.dim)
	row := make([]float32, s.dim)
	for i, word := range s.words {
		if err := ctx.Err(); err != nil {
			return err
		}
		s.rows.read(row, i)
		line := append(out.AvailableBuffer(), word...)
		for _, v := range row {
			line = strconv.AppendFloat(append(line, ' '), float64(v), 'g', -1, 32)
		}
		if _, err := out.Write(append(line, '\n')); err != nil {
			return err
		}
	}
	return out.Flush()
}
