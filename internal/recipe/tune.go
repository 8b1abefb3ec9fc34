package recipe

import (
	"cmp"
	"context"
	"math"

	"github.com/sentiglot/sentiglot/internal/device/cpu"
	"github.com/sentiglot/sentiglot/internal/label"
	"github.com/sentiglot/sentiglot/internal/model"
	"github.com/sentiglot/sentiglot/internal/nn"
	"github.com/sentiglot/sentiglot/internal/train"
)

// defaultRank keeps a model on MiniLM under 6 MB.
const defaultRank = 16

// The rates were chosen for MiniLM on development rows. Wider encoders are known
// to want less, and take the 2e-5 that is usual for BERT.
func finetuneDefaults(m *model.Model, rows int) train.Settings {
	s := train.Settings{Epochs: 3, Batch: 32, Rate: 3e-5, Decay: 0.01, Balance: 0.5}
	switch {
	case wide(m):
		s.Rate = 2e-5
	case rows < 5000:
		s.Rate = 5e-5
	}
	if rows < 1000 {
		s.Epochs, s.Batch = 4, 16
	}
	return s
}

func wide(m *model.Model) bool { return m.BERT().Config.Width > 512 }

func loraDefaults(m *model.Model, rows int) train.Settings {
	s := finetuneDefaults(m, rows)
	if s.Rate = 6e-4; wide(m) {
		s.Rate = 4e-4
		if m.BERT().Config.RoBERTa() { // In a long run at 5e-4, XLM-R fell to chance and stayed there.
			s.Rate = 2e-4
		}
	}
	return s
}

// finetune has every weight learn.
func finetune(ctx context.Context, s Start) (train.Learner, func() error, error) {
	return tune(ctx, s, model.Finetune, func(m *model.Model) {
		m.Merge()
		m.Standalone = true
		for _, p := range nn.Trace(m.Classify()).Params {
			p.Learn = true
		}
	})
}

// lora has a low-rank update of each linear layer learn (Hu et al. 2021). A
// model that has updates goes on with them.
func lora(ctx context.Context, s Start) (train.Learner, func() error, error) {
	return tune(ctx, s, model.LoRA, func(m *model.Model) {
		m.Standalone = false
		for _, l := range m.BERT().Layers.Linears() {
			if w, rank := l.Weight, cmp.Or(s.Rank, defaultRank); l.Down == nil {
				l.SetUpdate(
					&nn.Param{Name: w.Name + ".down", Rows: rank, Cols: w.Cols, Values: nn.Random(rank*w.Cols, 1/math.Sqrt(float64(w.Cols)), s.Random)},
					&nn.Param{Name: w.Name + ".up", Rows: w.Rows, Cols: rank, Values: make(nn.Floats, w.Rows*rank)})
			}
		}
		for _, p := range m.Trained() {
			p.Learn = true
		}
	})
}

// tune gives the model the stock head for the data's labels, and lets choose
// say what learns.
func tune(ctx context.Context, s Start, recipe string, choose func(*model.Model)) (l train.Learner, _ func() error, err error) {
	m, b := s.Model, s.Model.BERT()
	m.Window = cmp.Or(s.Window, m.Window)
	shortened := s.Layers > 0 && s.Layers != b.Config.Layers
	if shortened {
		if err := b.KeepLayers(s.Layers); err != nil {
			return l, nil, err
		}
	}
	if err := m.Load(ctx); err != nil {
		return l, nil, err
	}
	classes := Match(s.Data.Labels, m.Labels)
	if l.Continues = classes != nil && b.Classifier != nil && !shortened; l.Continues {
		b.Classifier.Out.Select(classes)
	} else if err := b.NewClassifier(ctx, len(s.Data.Labels), s.Random); err != nil {
		return l, nil, err
	}
	m.Recipe, m.Labels = recipe, s.Data.Labels
	choose(m)

	reader, err := m.Reader(ctx)
	if err != nil {
		return l, nil, err
	}
	for _, row := range s.Data.All() {
		for _, window := range reader.Windows(reader.Tokens(nil, row.Text)) {
			var batch nn.Batch
			reader.Add(&batch, window)
			row.Windows = append(row.Windows, batch.Tokens)
		}
	}
	l.Net = m.Classify()
	l.Trainer, err = cpu.NewTrainer(s.Device, reader.Sample(s.Device), l.Net)
	return l, nil, err
}

// Match returns the place of each label among a model's, by its name or its
// polarity, or nil unless each has its own.
func Match(labels, known []string) []int {
	key := func(name string) string {
		if polarity, ok := label.Polarity(name); ok {
			return polarity
		}
		return label.Key(name)
	}
	places, classes := map[string]int{}, make([]int, len(labels))
	for i, name := range known {
		places[key(name)] = i
	}
	for i, name := range labels {
		place, ok := places[key(name)]
		if !ok {
			return nil
		}
		classes[i] = place
		delete(places, key(name))
	}
	return classes
}
