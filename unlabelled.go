package sentiglot

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot/internal/model"
)

// fewestTexts is how many different texts Adapt and Distill need.
const fewestTexts = 500

// openForTexts does what Adapt and Distill begin with. It returns the distinct texts
// and the model to label them, once sure that the result can be written to path.
func openForTexts(ctx context.Context, path, name string, all []string, opts []Option) (texts []string, _ *Model, _ error) {
	seen := map[string]bool{"": true}
	for _, text := range all {
		if text = strings.TrimSpace(text); !seen[text] {
			seen[text], texts = true, append(texts, text)
		}
	}
	if len(texts) < fewestTexts {
		return nil, nil, fmt.Errorf("there are only %d different texts, and at least %d are needed", len(texts), fewestTexts)
	}
	m, err := Open(ctx, name, opts...)
	if err != nil {
		return nil, nil, err
	}
	if err = cmp.Or(m.model.NotAt(path), writable(path)); m.labels == nil {
		err = m.model.NoHead()
	}
	if err != nil {
		m.Close()
		return nil, nil, err
	}
	return texts, m, nil
}

// label is Predict, with a report of its progress if that is not nil.
func (m *Model) label(ctx context.Context, texts []string, report func(Progress)) ([]Result, error) {
	results := make([]Result, 0, len(texts))
	for part := range slices.Chunk(texts, model.PartSize(m.device)) {
		some, err := m.Predict(ctx, part)
		if err != nil {
			return nil, err
		}
		if results = append(results, some...); report != nil {
			report(Progress{Part: "labelling", Step: len(results), Steps: len(texts)})
		}
	}
	return results, nil
}
