package cpu

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/sentiglot/sentiglot/internal/encoder/bert"
	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/nn"
	"github.com/sentiglot/sentiglot/internal/testenv"
)

const classes = 3

func network(t *testing.T, kind string, width, heads int) *nn.Network {
	c, err := bert.ParseConfig(fmt.Appendf(nil, `{"model_type": %q, "vocab_size": 20, "max_position_embeddings": 90,
		"hidden_size": %d, "intermediate_size": %d, "num_attention_heads": %d, "num_hidden_layers": 2,
		"dim": %[2]d, "hidden_dim": %[3]d, "n_heads": %[4]d, "n_layers": 2}`, kind, width, 2*width, heads))
	if err != nil {
		t.Fatal(err)
	}
	return testenv.Network(c, classes, 0.8/math.Sqrt(float64(width)))
}

func batch(lengths ...int) (*nn.Batch, []float32) {
	r, b := rand.New(rand.NewPCG(3, 4)), new(nn.Batch)
	var targets []float32
	for _, n := range lengths {
		text := make([]int32, n)
		for i := range text {
			text[i] = r.Int32N(20)
		}
		b.Add(text)
		for range classes {
			targets = append(targets, r.Float32())
		}
	}
	return b, targets
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func learnAll(net *nn.Network) *nn.Network {
	for _, p := range nn.Trace(net).Params {
		p.Learn = true
	}
	return net
}

func lowRank(net *nn.Network) *nn.Network {
	r := rand.New(rand.NewPCG(5, 6))
	factor := func(name string, rows, cols int) *nn.Param {
		return &nn.Param{Name: name, Rows: rows, Cols: cols, Values: nn.Random(rows*cols, 0.1, r), Learn: true}
	}
	for _, l := range nn.Trace(net).Linears {
		l.SetUpdate(factor(l.Weight.Name+".down", 4, l.Weight.Cols), factor(l.Weight.Name+".up", l.Weight.Rows, 4))
	}
	return net
}

func meanPooled(net *nn.Network) *nn.Network {
	layers := nn.Trace(net)
	return &nn.Network{Outputs: classes, Forward: func(p nn.Pass) nn.Tensor {
		x := p.Attend(layers.Linears[0].Forward(p, p.Embed(layers.Embeddings[0])), 2, false, 0.1)
		return layers.Linears[len(layers.Linears)-1].Forward(p, p.Pool(x, nn.Mean))
	}}
}

// gradients returns the loss and each learning parameter's values and gradient.
func gradients(t *Trainer, b *nn.Batch, targets []float32) (loss float32, values, grads map[string][]float32) {
	t.team = assemble(t.members)
	defer t.dismiss()
	loss, values, grads = must(t.gradient(b, targets, 9)), map[string][]float32{}, map[string][]float32{}
	for _, p := range t.dense {
		values[p.Name], grads[p.Name] = t.value(p), slices.Clone(t.params[p].grad)
	}
	for p, words := range t.tables {
		row := words.rows[b.Tokens[0]]
		values[p.Name], grads[p.Name] = row.slots[nn.Value], slices.Clone(row.grad)
	}
	return loss, values, grads
}

// Dropout is on: its masks follow from the seed, so the loss is still a function.
func TestGradientsMatchFiniteDifferences(t *testing.T) {
	b, targets := batch(5, 70, 1, 18)
	matchFiniteDifferences(t, b, targets, map[string]*nn.Network{
		"bert":       learnAll(network(t, "bert", 32, 2)),
		"odd sizes":  learnAll(network(t, "roberta", 18, 3)),
		"distilbert": learnAll(network(t, "distilbert", 32, 1)),
		"low rank":   lowRank(network(t, "bert", 32, 2)),
		"mean":       meanPooled(learnAll(network(t, "bert", 32, 2))),
	})
}

func matchFiniteDifferences(t *testing.T, b *nn.Batch, targets []float32, nets map[string]*nn.Network) {
	for _, path := range kernel.Paths() {
		for name, net := range nets {
			trainer, r := must(NewTrainer(Settings{path, kernel.F32, 2}, nil, net)), rand.New(rand.NewPCG(7, 8))
			_, values, grads := gradients(trainer, b, targets)
			for _, p := range nn.Trace(net).Params {
				if !p.Learn {
					continue
				}
				// Half along the gradient, to be well above the noise, and half at random.
				grad := grads[p.Name]
				direction := nn.Random(len(grad), 1/math.Sqrt(float64(len(grad))), r)
				length := float32(math.Sqrt(float64(path.Dot(grad, grad))))
				path.AddScaled(direction, grad, 1/length)
				const step = 1e-3
				path.AddScaled(values[p.Name], direction, step)
				above, _, _ := gradients(trainer, b, targets)
				path.AddScaled(values[p.Name], direction, -2*step)
				below, _, _ := gradients(trainer, b, targets)
				path.AddScaled(values[p.Name], direction, step)
				if got, want := path.Dot(grad, direction), (above-below)/(2*step); !(math.Abs(float64(got-want)) < float64(0.01*length+1e-3)) {
					t.Errorf("%s, %s: the slope along %s is %v, and by finite differences %v", path.Name, name, p.Name, got, want)
				}
			}
		}
	}
}

func distance(got, want []float32) float64 {
	var off, size float64
	for i := range want {
		off, size = math.Hypot(off, float64(got[i]-want[i])), math.Hypot(size, float64(want[i]))
	}
	return off / size
}

func TestGradientsAgreeAcrossTypesAndThreads(t *testing.T) {
	b, targets := batch(80, 3, 66, 77, 40, 81, 9)
	net := learnAll(network(t, "bert", 128, 4))
	_, _, want := gradients(must(NewTrainer(Settings{kernel.Paths()[0], kernel.F32, 1}, nil, net)), b, targets)
	for _, path := range kernel.Paths() {
		for kind, tolerance := range map[kernel.Type]float64{kernel.F32: 1e-4, kernel.BF16: 0.05} {
			_, _, got := gradients(must(NewTrainer(Settings{path, kind, 3}, nil, net)), b, targets)
			for name := range want {
				if d := distance(got[name], want[name]); !(d < tolerance) {
					t.Errorf("%s, %v: the gradient of %s is off by %v", path.Name, kind, name, d)
				}
			}
		}
	}
}

func TestLowRankGradientsInInt8(t *testing.T) {
	b, targets := batch(80, 3, 66, 77, 40, 81, 9)
	for _, shape := range [][2]int{{384, 12}, {36, 3}} {
		net := lowRank(network(t, "bert", shape[0], shape[1]))
		_, _, want := gradients(must(NewTrainer(Settings{kernel.Paths()[0], kernel.F32, 1}, nil, net)), b, targets)
		for _, path := range kernel.Paths() {
			if path.Name == "go" && shape[0] > 100 {
				continue
			}
			_, _, got := gradients(must(NewTrainer(Settings{path, kernel.Int8, 1}, b, net)), b, targets)
			for name := range want {
				if d := distance(got[name], want[name]); !(d < 0.2) || d == 0 {
					t.Errorf("%s, width %d: the gradient of %s is off by %v", path.Name, shape[0], name, d)
				}
			}
		}
	}
}

// With more cores than replicas, a team divides each operation.
func TestLowRankGradientsAgreeAcrossThreads(t *testing.T) {
	c := must(bert.ParseConfig([]byte(`{"model_type": "bert", "vocab_size": 20, "hidden_size": 64, "intermediate_size": 128,
		"num_attention_heads": 2, "num_hidden_layers": 2, "hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}`)))
	net := lowRank(testenv.Network(c, classes, testenv.Deviation))
	b, targets := batch(80, 3, 66, 77, 40, 81, 9)
	for _, kind := range []kernel.Type{kernel.F32, kernel.Int8} {
		_, _, want := gradients(must(NewTrainer(Settings{kernel.Paths()[0], kind, 1}, b, net)), b, targets)
		for _, threads := range []int{3, mostReplicas + 1} {
			_, _, got := gradients(must(NewTrainer(Settings{kernel.Paths()[0], kind, threads}, b, net)), b, targets)
			for name := range want {
				if d := distance(got[name], want[name]); !(d < 1e-4) {
					t.Errorf("%v on %d threads: the gradient of %s is off by %v", kind, threads, name, d)
				}
			}
		}
	}
}

func TestALargeBatchIsTakenInParts(t *testing.T) {
	c := must(bert.ParseConfig([]byte(`{"model_type": "bert", "vocab_size": 20, "hidden_size": 32, "intermediate_size": 64,
		"num_attention_heads": 2, "num_hidden_layers": 2, "hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}`)))
	net := learnAll(testenv.Network(c, classes, testenv.Deviation))
	b, targets := batch(80, 30, 5)
	trainer := must(NewTrainer(Settings{kernel.Paths()[0], kernel.F32, 2}, nil, net))
	_, _, want := gradients(trainer, b, targets)
	var many nn.Batch
	const copies = 3 * passTokens / 100
	for i := range copies * len(b.Ends) {
		lo, hi := b.Span(i % len(b.Ends))
		many.Add(b.Tokens[lo:hi])
	}
	for i := range targets {
		targets[i] /= copies
	}
	_, _, got := gradients(trainer, &many, slices.Repeat(targets, copies))
	for name := range want {
		if d := distance(got[name], want[name]); !(d < 1e-4) || trainer.height > passTokens {
			t.Errorf("the gradient of %s is off by %v, with room for %d tokens", name, d, trainer.height)
		}
	}
}

func TestScoresAgreeAndDependOnNoOtherText(t *testing.T) {
	b, _ := batch(7, 88, 1, 33, 65, 16, 2, 49)
	for _, shape := range [][2]int{{128, 4}, {36, 3}} {
		matchAloneAndTogether(t, b, lowRank(network(t, "roberta", shape[0], shape[1])))
	}
}

func matchAloneAndTogether(t *testing.T, b *nn.Batch, net *nn.Network) {
	want, got := make([]float32, len(b.Ends)*classes), make([]float32, len(b.Ends)*classes)
	must(0, must(NewTrainer(Settings{kernel.Paths()[0], kernel.F32, 1}, nil, net)).Score(net, b, want, false))
	for _, l := range nn.Trace(net).Linears {
		l.Merge()
	}
	for _, path := range kernel.Paths() {
		for kind, tolerance := range map[kernel.Type]float64{kernel.F32: 1e-4, kernel.BF16: 0.03, kernel.Int8: 0.08} {
			s := Settings{path, kind, 3}
			scorer := must(NewScorer(s, must(Pack(s, b, net)), net))
			must(0, scorer.Score(net, b, got, false))
			if d := distance(got, want); !(d < tolerance) {
				t.Errorf("%s, %v, width %d: the scores are off by %v", path.Name, kind, nn.Trace(net).Params[0].Cols, d)
			}
			s.Threads = 1
			other := must(NewScorer(s, must(Pack(s, b, net)), net))
			for i := range b.Ends {
				var one nn.Batch
				lo, hi := b.Span(i)
				one.Add(b.Tokens[lo:hi])
				for _, scorer := range []*Scorer{scorer, other} {
					alone := make([]float32, classes)
					if must(0, scorer.Score(net, &one, alone, true)); !slices.Equal(alone, got[i*classes:][:classes]) {
						t.Errorf("%s, %v: text %d scores %v alone and %v in a batch", path.Name, kind, i, alone, got[i*classes:][:classes])
					}
				}
			}
		}
	}
}

func BenchmarkLearn(b *testing.B) {
	for _, width := range []int{384, 768} {
		b.Run(fmt.Sprint(width), func(b *testing.B) {
			c := must(bert.ParseConfig(fmt.Appendf(nil, `{"model_type": "bert", "vocab_size": 20, "hidden_size": %d,
				"intermediate_size": %d, "num_attention_heads": 12, "num_hidden_layers": 12}`, width, 4*width)))
			path := must(kernel.Choose(os.Getenv("SENTIGLOT_CPU")))
			trainer := must(NewTrainer(Settings{path, path.Fastest, runtime.GOMAXPROCS(0)}, nil, learnAll(testenv.Network(c, classes, 0))))
			texts, targets := batch(slices.Repeat([]int{10, 45, 21, 30, 17, 38, 25, 26}, 4)...)
			step := nn.Step{Number: 1, Rate: 1e-5, Beta1: 0.9, Beta2: 0.999, Epsilon: 1e-8, Clip: 1}
			learn := func() {
				if _, _, err := trainer.Learn(texts, targets, step); err != nil {
					b.Fatal(err)
				}
			}
			learn()
			for b.Loop() {
				learn()
			}
			b.ReportMetric(float64(b.N*len(texts.Ends))/b.Elapsed().Seconds(), "examples/s")
		})
	}
}
