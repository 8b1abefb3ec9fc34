package wordvec

import (
	"fmt"
	"os"
	"slices"
	"sync/atomic"
)

// A spool is a temporary file of blocks. It is safe for concurrent use.
type spool struct {
	file *os.File
	size atomic.Int64
}

// A block is a stretch of a spool that holds some tokens or pairs.
type block struct {
	offset      int64
	size, items int
}

func newSpool(dir string) (*spool, error) {
	file, err := os.CreateTemp(dir, ".sentiglot-")
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary file: %w", err)
	}
	os.Remove(file.Name()) // now, where the system allows it, so that a killed run leaves nothing
	return &spool{file: file}, nil
}

func (s *spool) write(data []byte, items int) (block, error) {
	b := block{s.size.Add(int64(len(data))) - int64(len(data)), len(data), items}
	_, err := s.file.WriteAt(data, b.offset)
	return b, err
}

// read returns a block's bytes, in buffer if that has room.
func (s *spool) read(buffer []byte, b block) ([]byte, error) {
	buffer = slices.Grow(buffer[:0], b.size)[:b.size]
	_, err := s.file.ReadAt(buffer, b.offset)
	return buffer, err
}

func (s *spool) close() {
	s.file.Close()
	os.Remove(s.file.Name())
}
