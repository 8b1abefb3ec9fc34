package model

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"

	"github.com/sentiglot/sentiglot/internal/atomicfile"
	"github.com/sentiglot/sentiglot/internal/hub"
	"github.com/sentiglot/sentiglot/internal/nn"
	"github.com/sentiglot/sentiglot/internal/weights"
)

// NewClassifier gives the model the stock head with a new last layer. The layer
// before it is kept if the checkpoint has one, as BERT's pooler.
func (m *Model) NewClassifier(ctx context.Context, classes int, r *rand.Rand) error {
	l := m.loader(ctx)
	l.Random = r
	m.Classifier, m.Linear, m.Sentence = m.Encoder.NewClassifier(l, classes), nil, m.Encoder.Mean()
	maps.DeleteFunc(m.source.seen, func(name string, _ []byte) bool { return name != "config.json" }) // the sentence modules are gone
	return m.explain(l.Err)
}

// Trained returns what a model file holds if it only refers to its encoder: any
// low-rank updates, and the head.
func (m *Model) Trained() []*nn.Param {
	params, layers := slices.Clone(m.merged), []*nn.Linear{m.Linear}
	for _, l := range m.Encoder.Linears() {
		if l.Down != nil {
			params = append(params, l.Down.Weight, l.Up.Weight)
		}
	}
	if m.Classifier != nil {
		layers = []*nn.Linear{m.Classifier.Dense, m.Classifier.Out}
	}
	for _, l := range layers {
		params = append(params, l.Weight, l.Bias)
	}
	return params
}

// Save writes the model's file. It has been loaded and has a head.
func (m *Model) Save(ctx context.Context, path string) error {
	h, params := m.Header, m.Trained()
	var files map[string][]byte
	if h.Format = Format; h.Standalone {
		m.Merge()
		params = nn.Trace(m.Classify()).Params
		var err error
		if files, err = m.files(ctx); err != nil {
			return err
		}
	}
	if !h.Standalone || m.source.file == nil {
		h.Encoder = m.source.Reference
	}
	if h.Standalone && filepath.IsAbs(h.Encoder.Name) { // A file made to be passed on names no folder of ours.
		h.Encoder.Name = filepath.Base(h.Encoder.Name)
	}
	var entries []weights.Entry
	for _, p := range params {
		entries = append(entries, weights.Own(p))
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		entries = append(entries, weights.Raw(filePrefix+name, files[name]))
	}
	header, err := json.Marshal(h)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, func(w io.Writer) error {
		return weights.WriteSealed(w, map[string]string{headerKey: string(header)}, entries)
	})
}

// files returns the encoder's configuration and tokenizer.
func (m *Model) files(ctx context.Context) (map[string][]byte, error) {
	files := maps.Clone(m.source.seen)
	for i, name := range tokenizerFiles {
		if i >= modernTokenizerFiles && files[tokenizerFiles[0]] != nil {
			break
		}
		// Those that our tokenizer needs are at hand, since it has been built.
		if data, err := m.source.read(ctx, name); err == nil {
			files[name] = data
		} else if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, hub.ErrUnavailable) {
			return nil, err
		}
	}
	return files, nil
}
