package model

import (
	"cmp"
	"errors"
	"fmt"
	"os"
)

// FindVectors returns the path of the model's word vectors, having checked that
// they are those that it was trained on, if it was. Beside, if not nil, names the
// other files that belong to those at a path.
func (m *Model) FindVectors(beside func(path string) []string) (string, error) {
	path := cmp.Or(m.options.Vectors, m.Vectors.Name)
	if path == "" {
		return "", errors.New("the recipe " + m.Recipe + " needs word vectors; name their file with --vectors")
	}
	if _, err := os.Stat(path); err != nil && m.options.Vectors == "" {
		return "", fmt.Errorf("its word vectors are no longer at %s; say where they are with --vectors", path)
	}
	files := []string{path}
	if beside != nil {
		files = append(files, beside(path)...)
	}
	if err := m.pin(path, files...); err != nil {
		return "", err
	}
	if want := m.Vectors; want.Checksum != "" && want.Checksum != m.source.Checksum {
		return "", fmt.Errorf("the word vectors at %s are not those that it was trained on, which were at %s and have the SHA-256 %s; name those with --vectors",
			path, want.Name, want.Checksum)
	}
	m.Vectors = m.source.Reference
	return path, nil
}
