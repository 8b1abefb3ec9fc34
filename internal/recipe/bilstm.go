package recipe

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"

	"github.com/sentiglot/sentiglot/internal/device/cpu"
	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/model"
	"github.com/sentiglot/sentiglot/internal/nn"
	"github.com/sentiglot/sentiglot/internal/train"
)

// The sizes of Yadav and Chakraborty (2021).
const (
	lstmUnits   = 50
	lstmDropout = 0.3
)

// Classes are not weighed, as in the paper: that cost 1.5 points of accuracy on
// the training split of EN-ES-CS, zero-shot.
func bilstmDefaults(_ *model.Model, rows int) train.Settings {
	s := train.Settings{Batch: 32, Rate: 5e-3}
	s.Epochs = max(10, min(100, 1000*s.Batch/rows))
	return s
}

// bilstm has an LSTM and a dense layer learn on frozen word vectors.
func bilstm(ctx context.Context, s Start) (l train.Learner, finish func() error, err error) {
	m := s.Model
	r, err := recurrent(ctx, s)
	if err != nil {
		return l, nil, err
	}
	classes := Match(s.Data.Labels, m.Labels)
	if l.Continues = classes != nil; l.Continues {
		r.Out.Select(classes)
	} else {
		r.Out = dense(model.Head, len(s.Data.Labels), 2*r.Units(), s.Random)
	}
	m.Labels, r.Dropout, r.RecurrentDropout = s.Data.Labels, lstmDropout, lstmDropout

	words := r.Words()
	for _, row := range s.Data.All() {
		row.Windows = words.Reader.Windows(words.Reader.Tokens(nil, row.Text))
	}
	if len(words.Table) == r.Dim() {
		return l, nil, errors.New("no word of the texts is in the word vectors; check that they are for this language")
	}
	mean, scale := standardise(s.Device.Path, kernel.Dense(words.Table, r.Dim()))
	absorbBoth := func(scale, times float32) error {
		return cmp.Or(absorb(r.Input[0], scale, mean, times), absorb(r.Input[1], scale, mean, times))
	}
	if m.Format > 0 {
		if err := absorbBoth(1/scale, 1); err != nil {
			return l, nil, err
		}
	}
	l.Net, s.Device.Type = r.Classify(words), kernel.F32
	learnAllBut(l.Net, words.Param)
	l.Trainer, err = cpu.NewTrainer(s.Device, nil, l.Net)
	return l, func() error { return absorbBoth(scale, -scale) }, err
}

// recurrent returns the starting model, or a new one with all but its last layer.
// That starts as it would in Keras.
func recurrent(ctx context.Context, s Start) (*model.Recurrent, error) {
	m := s.Model
	if m.Format > 0 {
		if err := m.Load(ctx); err != nil {
			return nil, err
		}
		r := m.Whole.(*model.Recurrent)
		if s.Hidden != 0 && s.Hidden != r.Units() {
			return nil, errors.New("--hidden cannot change the size of a model that is trained further; leave out that or --model")
		}
		return r, nil
	}
	r, err := m.NewRecurrent(ctx)
	if err != nil {
		return nil, err
	}
	units := cmp.Or(s.Hidden, lstmUnits)
	for i, name := range model.LSTMLayers {
		r.Input[i] = dense(name+".input", 4*units, r.Dim(), s.Random)
		forget := r.Input[i].Bias.Values.(nn.Floats)[units : 2*units]
		for j := range forget {
			forget[j] = 1
		}
		r.Recurrent[i] = &nn.Linear{Weight: &nn.Param{
			Name: name + ".recurrent.weight", Rows: 4 * units, Cols: units, Values: orthogonal(s.Device.Path, 4*units, units, s.Random),
		}}
	}
	return r, nil
}

// orthogonal returns a random matrix whose columns have length 1 and are at right angles.
func orthogonal(path *kernel.Path, rows, cols int, r *rand.Rand) nn.Floats {
	columns, values := kernel.Dense(nn.Random(rows*cols, 1, r), rows), make(nn.Floats, rows*cols)
	for j := range cols {
		column := columns.Row(j)
		for k := range j {
			path.AddScaled(column, columns.Row(k), -path.Dot(column, columns.Row(k)))
		}
		length := float32(math.Sqrt(float64(path.Dot(column, column))))
		for i := range column {
			column[i] /= length
			values[i*cols+j] = column[i]
		}
	}
	return values
}
