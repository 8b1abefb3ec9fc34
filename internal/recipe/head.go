package recipe

import (
	"context"
	"errors"
	"math"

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

// head has one linear layer learn on the frozen encoder's sentence vectors.
// They are computed once and then serve as a word table, in which each row's
// one token is its own number.
func head(ctx context.Context, s Start) (l train.Learner, finish func() error, err error) {
	m, rows := s.Model, s.Data.All()
	m.Recipe, m.Labels = model.Head, nil
	if err := m.Load(ctx); err != nil {
		return l, nil, err
	}
	vectors, err := encode(ctx, s, rows)
	if err != nil {
		return l, nil, err
	}
	path, width := s.Device.Path, m.Embed().Outputs
	mean, scale := standardise(path, kernel.Dense(vectors, width))
	for i, row := range rows {
		row.Windows = [][]int32{{int32(i)}}
	}

	m.Labels, m.Standalone, m.Hidden = s.Data.Labels, false, nil
	weight, bias := make(nn.Floats, len(m.Labels)*width), make(nn.Floats, len(m.Labels))
	m.Linear = &nn.Linear{
		Weight: &nn.Param{Name: model.Head + ".weight", Rows: len(bias), Cols: width, Values: weight, Learn: true},
		Bias:   &nn.Param{Name: model.Head + ".bias", Rows: 1, Cols: len(bias), Values: bias, Learn: true, Vector: true},
	}
	table := &nn.Embedding{Word: &nn.Param{Rows: len(rows), Cols: width, Values: vectors}}
	l.Net = &nn.Network{Outputs: len(bias), Forward: func(p nn.Pass) nn.Tensor { return m.Linear.Forward(p, p.Embed(table)) }}
	l.Trainer, err = cpu.NewTrainer(cpu.Settings{Path: path, Type: kernel.F32, Threads: 1}, l.Net)

	// The layer takes the standardisation over, and so works on plain vectors.
	return l, func() error {
		err := errors.Join(m.Linear.Weight.Values.Read(weight, 0), m.Linear.Bias.Values.Read(bias, 0))
		for i := range weight {
			weight[i] *= scale
			bias[i/width] -= weight[i] * mean[i%width]
		}
		m.Linear.Weight.Values, m.Linear.Bias.Values = weight, bias
		return err
	}, err
}

func encode(ctx context.Context, s Start, rows []*train.Row) (vectors nn.Floats, err error) {
	m := s.Model
	reader, err := m.Reader(ctx)
	if err != nil {
		return nil, err
	}
	m.Merge()
	net := m.Embed()
	scorer, err := m.Scorer(s.Device, reader, net)
	if err != nil {
		return nil, err
	}
	defer scorer.Close()
	const chunk = 1000
	for done := 0; done < len(rows); done += chunk {
		var texts []string
		for _, row := range rows[done:min(done+chunk, len(rows))] {
			texts = append(texts, row.Text)
		}
		answers, err := reader.Run(ctx, scorer, net, texts)
		if err != nil {
			return nil, err
		}
		for _, a := range answers {
			vectors = append(vectors, a.Values...)
		}
		s.Report(train.Progress{Part: "encoding", Step: done + len(texts), Steps: len(rows)})
	}
	return vectors, nil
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
