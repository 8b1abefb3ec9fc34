package scoring

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/sentiglot/sentiglot/internal/atomicfile"
	"github.com/sentiglot/sentiglot/table"
)

// An Embedder is what EmbedFile needs of a sentiglot.Model.
type Embedder interface {
	Dimension() int
	Embed(ctx context.Context, texts []string) ([][]float32, error)
}

// EmbedFile writes a float32 matrix in NumPy's format, with a row for each row of in.
func EmbedFile(ctx context.Context, model Embedder, in *Input, path string) error {
	file, err := atomicfile.Create(path)
	if err != nil {
		return err
	}
	defer file.Discard()
	width := model.Dimension()
	if _, err := file.Write(npyHeader(0, width)); err != nil {
		return err
	}
	var data []byte
	const remembered = 2000
	err = Each(ctx, in, remembered, model.Embed, func(_ []table.Row, vectors [][]float32) error {
		data = data[:0]
		for _, vector := range vectors {
			for _, x := range vector {
				data = binary.LittleEndian.AppendUint32(data, math.Float32bits(x))
			}
		}
		_, err := file.Write(data)
		return err
	})
	if err != nil {
		return err
	}
	if _, err := file.WriteAt(npyHeader(in.Rows(), width), 0); err != nil {
		return err
	}
	return file.Commit()
}

// npyHeader is 128 bytes for any shape, so it can be rewritten once the rows are counted.
func npyHeader(rows, width int) []byte {
	fields := fmt.Sprintf("{'descr': '<f4', 'fortran_order': False, 'shape': (%d, %d), }", rows, width)
	return fmt.Appendf([]byte("\x93NUMPY\x01\x00\x76\x00"), "%-117s\n", fields)
}
