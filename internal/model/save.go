package model

import (
	"context"
	"encoding/json"
	"io"
	"path/filepath"

	"github.com/sentiglot/sentiglot/internal/atomicfile"
	"github.com/sentiglot/sentiglot/internal/nn"
	"github.com/sentiglot/sentiglot/internal/weights"
)

// Trained returns what a model file holds if it only refers to its encoder: any
// low-rank updates, and the head.
func (m *Model) Trained() (params []*nn.Param) {
	layers := m.head()
	if b := m.BERT(); b != nil {
		if params = b.updates(); b.Classifier != nil {
			layers = []*nn.Linear{b.Classifier.Dense, b.Classifier.Out}
		}
	}
	for _, l := range layers {
		params = append(params, l.Weight, l.Bias)
	}
	return params
}

// Save writes the model's file. It has been loaded and has a head.
func (m *Model) Save(ctx context.Context, path string) error {
	h := m.Header
	var entries []weights.Entry
	switch h.Format = Format; {
	case m.Whole != nil:
		entries = m.Whole.Entries()
	case h.Standalone:
		var err error
		if entries, err = m.BERT().standalone(ctx); err != nil {
			return err
		}
	default:
		for _, p := range m.Trained() {
			entries = append(entries, weights.Own(p))
		}
	}
	if m.Encoder != nil && (!h.Standalone || m.source.file == nil) {
		h.Encoder = m.source.Reference
	}
	if h.Standalone && filepath.IsAbs(h.Encoder.Name) { // A file made to be passed on names no folder of ours.
		h.Encoder.Name = filepath.Base(h.Encoder.Name)
	}
	header, err := json.Marshal(h)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, func(w io.Writer) error {
		return weights.WriteSealed(w, map[string]string{headerKey: string(header)}, entries)
	})
}
