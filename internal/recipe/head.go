package recipe

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"

	"github.com/sentiglot/sentiglot/internal/device/cpu"
	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/model"
	"github.com/sentiglot/sentiglot/internal/nn"
	"github.com/sentiglot/sentiglot/internal/train"
)

func headDefaults(_ *model.Model, rows int) train.Settings {
	s := train.Settings{Batch: 64, Rate: 2e-3, Decay: 0.1, Balance: 0.5}
	s.Epochs = max(10, min(100, 300*s.Batch/rows))
	return s
}

// head has one dense layer, or a hidden one as well, learn on the frozen encoder's
// sentence vectors. They are computed once and then serve as a word table, in
// which each row's one token is its own number.
func head(ctx context.Context, s Start) (l train.Learner, finish func() error, err error) {
	m, rows := s.Model, s.Data.All()
	classes := Match(s.Data.Labels, m.Labels)
	if m.Recipe != model.Head || classes == nil {
		m.Recipe, m.Labels = model.Head, nil
	}
	if err := m.Load(ctx); err != nil {
		return l, nil, err
	}
	texts := make([]string, len(rows))
	for i, row := range rows {
		texts[i], row.Windows = row.Text, [][]int32{{int32(i)}}
	}
	vectors, err := m.Encode(ctx, s.Device, texts, func(done, total int) { s.Report(train.Progress{Part: "encoding", Step: done, Steps: total}) })
	if err != nil {
		return l, nil, err
	}
	width := m.Embed().Outputs
	mean, scale := standardise(s.Device.Path, kernel.Dense(vectors, width))

	sameShape := s.Hidden == 0 || m.Hidden != nil && m.Hidden.Weight.Rows == s.Hidden
	switch l.Continues = m.Labels != nil && sameShape; {
	case l.Continues:
		m.Linear.Select(classes)
	case s.Hidden > 0:
		m.Hidden, m.Linear = dense(model.HiddenLayer, s.Hidden, width, s.Random), dense(model.Head, len(s.Data.Labels), s.Hidden, s.Random)
	default:
		m.Hidden, m.Linear = nil, dense(model.Head, len(s.Data.Labels), width, nil)
	}
	m.Labels, m.Standalone = s.Data.Labels, false
	first := m.Linear
	if m.Hidden != nil {
		first = m.Hidden
	}
	if l.Continues {
		if err := absorb(first, 1/scale, mean, 1); err != nil {
			return l, nil, err
		}
	}

	l.Net = m.HeadOn(vectors)
	learnAllBut(l.Net, nn.Trace(l.Net).Embeddings[0].Word)
	l.Trainer, err = cpu.NewTrainer(cpu.Settings{Path: s.Device.Path, Type: kernel.F32, Threads: 1}, nil, l.Net)
	// The first layer takes the standardisation over, and so works on plain vectors.
	return l, func() error { return absorb(first, scale, mean, -scale) }, err
}

func learnAllBut(net *nn.Network, frozen *nn.Param) {
	for _, p := range nn.Trace(net).Params {
		p.Learn = p != frozen
	}
}

// dense returns a new layer with no bias to start with. Its weights are drawn as
// Glorot and Bengio (2010) draw them or, with no r, are 0.
func dense(name string, outputs, inputs int, r *rand.Rand) *nn.Linear {
	weight, bound := make(nn.Floats, outputs*inputs), math.Sqrt(6/float64(outputs+inputs))
	for i := 0; r != nil && i < len(weight); i++ {
		weight[i] = float32(bound * (2*r.Float64() - 1))
	}
	return &nn.Linear{
		Weight: &nn.Param{Name: name + ".weight", Rows: outputs, Cols: inputs, Values: weight},
		Bias:   &nn.Param{Name: name + ".bias", Rows: 1, Cols: outputs, Values: make(nn.Floats, outputs), Vector: true},
	}
}

// absorb makes a layer give for x what it gave for scale·x + times·shift.
func absorb(l *nn.Linear, scale float32, shift []float32, times float32) error {
	weight, bias := make(nn.Floats, l.Weight.Size()), make(nn.Floats, l.Bias.Size())
	if err := cmp.Or(l.Weight.Values.Read(weight, 0), l.Bias.Values.Read(bias, 0)); err != nil {
		return err
	}
	for i, w := range weight {
		bias[i/len(shift)] += w * times * shift[i%len(shift)]
		weight[i] = w * scale
	}
	l.Weight.Values, l.Bias.Values = weight, bias
	return nil
}

// standardise centres the vectors and gives their values a deviation of 1, so
// that one learning rate suits every encoder.
func standardise(path *kernel.Path, m kernel.Matrix) (mean []float32, scale float32) {
	mean = make([]float32, m.Cols)
	for i := range m.Rows {
		path.AddScaled(mean, m.Row(i), 1/float32(m.Rows))
	}
	var squares float64
	for i := range m.Rows {
		path.AddScaled(m.Row(i), mean, -1)
		squares += float64(path.Dot(m.Row(i), m.Row(i)))
	}
	scale = float32(1 / math.Sqrt(squares/float64(len(m.Data))+1e-12))
	for i := range m.Data {
		m.Data[i] *= scale
	}
	return mean, scale
}
