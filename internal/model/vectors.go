package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/sentiglot/sentiglot/vectors"
)

// openVectors opens the model's word vectors, and checks that they are those that
// it was trained on, if it was.
func (m *Model) openVectors(ctx context.Context) (*vectors.Space, error) {
	path, want := cmp.Or(m.options.Vectors, m.Vectors.Name), m.Vectors
	if path == "" {
		return nil, errors.New("the recipe " + m.Recipe + " needs word vectors; name their file with --vectors")
	}
	if _, err := os.Stat(path); err != nil && m.options.Vectors == "" {
		return nil, fmt.Errorf("its word vectors are no longer at %s; say where they are with --vectors", path)
	}
	needed := fmt.Sprintf("that it was trained on, which were at %s and have the SHA-256 %s; name those with --vectors", want.Name, want.Checksum)
	space, err := vectors.Open(ctx, path)
	if err != nil && want.Checksum != "" && ctx.Err() == nil {
		return nil, fmt.Errorf("%w\nthe model needs the word vectors %s", err, needed)
	} else if err != nil {
		return nil, err
	}
	if err = m.pin(path, space.Files()...); err == nil && want.Checksum != "" && want.Checksum != m.source.Checksum {
		err = fmt.Errorf("the word vectors at %s are not those %s", path, needed)
	}
	if err != nil {
		space.Close()
		return nil, err
	}
	m.Vectors = m.source.Reference
	return space, nil
}
