package model

import "github.com/sentiglot/sentiglot/internal/nn"

// HiddenLayer names the tensors of a head's hidden layer, as Head does those of its last.
const HiddenLayer = Head + ".hidden"

// loadHead declares the head on the sentence vector, if the model has one.
func (m *Model) loadHead() error {
	if m.Recipe != Head || m.Labels == nil {
		return nil
	}
	l, width := &nn.Loader{Find: m.File().Find}, m.Embed().Outputs
	if _, shape := m.File().Find(HiddenLayer + ".weight"); len(shape) == 2 && shape[0] > 0 {
		m.Hidden, width = l.Linear(nn.Linear{Exact: true}, HiddenLayer, shape[0], width), shape[0]
	}
	m.Linear = l.Linear(nn.Linear{Exact: true}, Head, len(m.Labels), width)
	return l.Err
}

// head returns the layers of the head on the sentence vector.
func (m *Model) head() []*nn.Linear {
	if m.Hidden != nil {
		return []*nn.Linear{m.Hidden, m.Linear}
	}
	return []*nn.Linear{m.Linear}
}

// applyHead turns sentence vectors into logits.
func (m *Model) applyHead(p nn.Pass, x nn.Tensor) nn.Tensor {
	if m.Hidden != nil {
		x = p.Activate(m.Hidden.Forward(p, x), nn.ReLU)
	}
	return m.Linear.Forward(p, x)
}

// HeadOn returns the head alone, on a table of sentence vectors: a text's one token is its row there.
func (m *Model) HeadOn(vectors []float32) *nn.Network {
	width := m.Embed().Outputs
	table := &nn.Embedding{Word: &nn.Param{Rows: len(vectors) / width, Cols: width, Values: nn.Floats(vectors)}}
	return &nn.Network{Outputs: len(m.Labels), Forward: func(p nn.Pass) nn.Tensor { return m.applyHead(p, p.Embed(table)) }}
}

// Embed returns the network from tokens to sentence vectors.
func (m *Model) Embed() *nn.Network { return m.Encoder.Embed() }

// Classify returns the network from tokens to logits, or nil for a bare encoder.
func (m *Model) Classify() *nn.Network {
	if b := m.BERT(); b != nil && b.Classifier != nil {
		return b.Layers.Classify(b.Classifier)
	} else if m.Linear == nil {
		return nil
	}
	embed := m.Embed()
	return &nn.Network{Outputs: len(m.Labels), Forward: func(p nn.Pass) nn.Tensor { return m.applyHead(p, embed.Forward(p)) }}
}
