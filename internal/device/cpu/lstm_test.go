package cpu

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/nn"
)

// recurrent returns LSTMs under a dense layer, with the names that PyTorch gives.
func recurrent(inputs, units, layers int, dropout float32, pooling nn.Pooling) *nn.Network {
	r := rand.New(rand.NewPCG(1, 2))
	param := func(name string, rows, cols int) *nn.Param {
		return &nn.Param{Name: name, Rows: rows, Cols: cols, Values: nn.Random(rows*cols, 1/math.Sqrt(float64(cols)), r), Vector: rows == 1}
	}
	linear := func(name string, rows, cols int) *nn.Linear {
		return &nn.Linear{Weight: param(fmt.Sprintf(name, "weight"), rows, cols), Bias: param(fmt.Sprintf(name, "bias"), 1, rows)}
	}
	words, out := &nn.Embedding{Word: param("words.weight", 20, inputs)}, linear("out.%s", classes, 2*units)
	var stack []*nn.LSTM
	for k := range layers {
		l := &nn.LSTM{Dropout: dropout, RecurrentDropout: dropout}
		for i, suffix := range []string{"", "_reverse"} {
			l.Input[i] = linear("lstm.%s_ih_l"+fmt.Sprint(k)+suffix, 4*units, inputs)
			l.Recurrent[i] = linear("lstm.%s_hh_l"+fmt.Sprint(k)+suffix, 4*units, units)
		}
		stack, inputs = append(stack, l), 2*units
	}
	return &nn.Network{Outputs: classes, Forward: func(p nn.Pass) nn.Tensor {
		x := p.Embed(words)
		for _, l := range stack {
			x = p.LSTM(x, l)
		}
		return out.Forward(p, p.Pool(x, pooling))
	}}
}

func TestLSTMGradientsMatchFiniteDifferences(t *testing.T) {
	b, targets := batch(5, 12, 1, 7, 5)
	matchFiniteDifferences(t, b, targets, map[string]*nn.Network{
		"dropout":  learnAll(recurrent(36, 50, 1, 0.3, nn.Last)),
		"stacked":  learnAll(recurrent(7, 5, 2, 0.3, nn.Mean)),
		"no masks": learnAll(recurrent(16, 16, 2, 0, nn.Last)),
	})
}

func TestLSTMScoresAgreeAndDependOnNoOtherText(t *testing.T) {
	b, _ := batch(7, 20, 1, 9, 16, 2, 9)
	for _, net := range []*nn.Network{recurrent(64, 128, 2, 0.3, nn.Max), recurrent(30, 50, 1, 0.3, nn.Last)} {
		matchAloneAndTogether(t, b, net)
	}
}

func TestLSTMGradientsAgreeAcrossThreads(t *testing.T) {
	b, targets := batch(7, 20, 1, 9, 16, 2, 9)
	net := learnAll(recurrent(30, 50, 2, 0.3, nn.Last))
	_, _, want := gradients(must(NewTrainer(Settings{kernel.Paths()[0], kernel.F32, 1}, net)), b, targets)
	for _, path := range kernel.Paths() {
		_, _, got := gradients(must(NewTrainer(Settings{path, kernel.F32, 5}, net)), b, targets)
		for name := range want {
			if d := distance(got[name], want[name]); !(d < 1e-4) {
				t.Errorf("%s: the gradient of %s is off by %v", path.Name, name, d)
			}
		}
	}
}
