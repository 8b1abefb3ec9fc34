package cpu

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/nn"
	"github.com/sentiglot/sentiglot/internal/testenv"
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
	b, targets := batch(7, 40, 1, 9, 16, 2, 9)
	net := learnAll(recurrent(30, 50, 2, 0.3, nn.Last))
	matchOneThread(t, b, targets, net)
	// With frozen words the texts are divided among replicas, of which one gets none.
	nn.Trace(net).Embeddings[0].Word.Learn = false
	matchOneThread(t, b, targets, net)
}

func matchOneThread(t *testing.T, b *nn.Batch, targets []float32, net *nn.Network) {
	_, _, want := gradients(must(NewTrainer(Settings{kernel.Paths()[0], kernel.F32, 1}, nil, net)), b, targets)
	for _, path := range kernel.Paths() {
		trainer := must(NewTrainer(Settings{path, kernel.F32, 5}, nil, net))
		other, otherTargets := batch(4, 4, 4, 4, 4)
		gradients(trainer, other, otherTargets)
		_, _, got := gradients(trainer, b, targets)
		for name := range want {
			if d := distance(got[name], want[name]); !(d < 1e-4) {
				t.Errorf("%s: the gradient of %s is off by %v", path.Name, name, d)
			}
		}
	}
}

func TestLSTMGradientsMatchPyTorch(t *testing.T) {
	const inputs, units, rate = 100, 50, 0.3
	b, targets := batch(5, 32, 1, 18, 3)
	nets := map[string]*nn.Network{"stacked": recurrent(inputs, units, 2, 0, nn.Last), "masked": recurrent(inputs, units, 1, rate, nn.Last)}
	weights := map[string]map[string]nn.Values{}
	for name, net := range nets {
		weights[name] = map[string]nn.Values{}
		for _, p := range nn.Trace(learnAll(net)).Params {
			weights[name][p.Name] = p.Values
		}
	}
	// The masks that the seed of gradients gives, with a row for each text.
	var masks [2][2][]float32
	r := rand.New(rand.NewPCG(9, 0))
	for direction := range masks {
		for i, width := range []int{units, inputs} {
			mask := slices.Repeat([]float32{1}, len(b.Ends)*width)
			kernel.Paths()[0].Dropout(mask, mask, rate, r.Uint32())
			masks[direction][i] = mask
		}
	}
	job := must(json.Marshal(map[string]any{
		"Tokens": b.Tokens, "Ends": b.Ends, "Targets": targets, "Inputs": inputs, "Units": units, "Weights": weights, "Masks": masks,
	}))
	var want map[string]map[string][]float32
	must(0, json.Unmarshal(testenv.Python(t, job, "testdata/lstm.py"), &want))

	for _, path := range kernel.Paths() {
		for name, net := range nets {
			_, _, grads := gradients(must(NewTrainer(Settings{path, kernel.F32, 2}, nil, net)), b, targets)
			var worst float64
			for param, ours := range grads {
				theirs := want[name][param]
				if param == "words.weight" {
					theirs = theirs[int(b.Tokens[0])*inputs:][:inputs]
				}
				worst = max(worst, distance(ours, theirs))
			}
			if t.Logf("%s, %s: off by at most %.2g", path.Name, name, worst); len(grads) != len(want[name]) || !(worst < 1e-4) {
				t.Errorf("%s, %s: %d gradients are off by up to %v", path.Name, name, len(grads), worst)
			}
		}
	}
}
