package cpu

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/sentiglot/sentiglot/internal/encoder/bert"
	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/nn"
	"github.com/sentiglot/sentiglot/internal/testenv"
)

func TestTrainingMatchesPyTorch(t *testing.T) {
	b, targets := batch(5, 40, 1, 18, 3)
	for kind, class := range map[string]string{"bert": "Bert", "xlm-roberta": "XLMRoberta"} {
		folder := testenv.Checkpoint(t, map[string]any{
			"model_type": kind, "architectures": []string{class + "ForSequenceClassification"}, "hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0,
		})
		var want struct {
			Gradients map[string][]float32
			Losses    []float32
		}
		job := must(json.Marshal(map[string]any{"Tokens": b.Tokens, "Ends": b.Ends, "Targets": targets}))
		must(0, json.Unmarshal(testenv.Python(t, job, "testdata/peer.py", folder), &want))

		config := must(bert.ParseConfig(must(os.ReadFile(filepath.Join(folder, "config.json")))))
		net := learnAll(testenv.Network(config, classes, testenv.Deviation))
		for _, path := range kernel.Paths() {
			trainer := must(NewTrainer(Settings{path, kernel.F32, 2}, nil, net))
			_, _, grads := gradients(trainer, b, targets)
			for _, p := range nn.Trace(net).Params {
				var theirs []float32
				for _, name := range p.Foreign {
					theirs = append(theirs, want.Gradients[name]...)
				}
				if trainer.tables[p] != nil {
					theirs = theirs[int(b.Tokens[0])*p.Cols:][:p.Cols]
				}
				if d := distance(grads[p.Name], theirs); !(d < 1e-4) {
					t.Errorf("%s, %s: the gradient of %s is off by %v", kind, path.Name, p.Name, d)
				}
			}
			for step, theirs := range want.Losses {
				var part nn.Batch
				var partTargets []float32
				for i := range b.Ends {
					if lo, hi := b.Span(i); step == 0 || i != step%len(b.Ends) {
						part.Add(b.Tokens[lo:hi])
						partTargets = append(partTargets, targets[i*classes:][:classes]...)
					}
				}
				loss, _, err := trainer.Learn(&part, partTargets, nn.Step{Number: step + 1, Rate: 1e-3, Beta1: 0.9, Beta2: 0.999, Epsilon: 1e-8, Decay: 0.1, Clip: 1})
				if err != nil || !(math.Abs(float64(loss/theirs-1)) < 1e-4) {
					t.Errorf("%s, %s: step %d has the loss %v, want %v (%v)", kind, path.Name, step, loss, theirs, err)
				}
			}
		}
	}
}
