package train

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/sentiglot/sentiglot/internal/nn"
	"github.com/sentiglot/sentiglot/metrics"
)

// logits scores rows with the trainer's state: the mean over each one's windows.
func (j *Job) logits(ctx context.Context, rows []*Row) ([][]float32, error) {
	size, _ := j.trainer.Appetite()
	all, classes := make([][]float32, len(rows)), len(j.Labels)
	var b nn.Batch
	var owners []int
	for i, row := range rows {
		all[i] = make([]float32, classes)
		for w, window := range row.Windows {
			b.Add(window)
			owners = append(owners, i)
			if last := i == len(rows)-1 && w == len(row.Windows)-1; !last && len(b.Tokens) < size {
				continue
			}
			out := make([]float32, len(owners)*classes)
			if err := j.trainer.Score(j.Net, &b, out, true); err != nil {
				return nil, err
			}
			for k, x := range out {
				if !nn.Finite(x) {
					return nil, fmt.Errorf("%w: its answers are not numbers", ErrDiverged)
				}
				all[owners[k/classes]][k%classes] += x / float32(len(rows[owners[k/classes]].Windows))
			}
			b.Reset()
			if owners = owners[:0]; ctx.Err() != nil {
				return nil, ctx.Err()
			}
		}
	}
	return all, nil
}

// loss is what states are chosen by: the cross-entropy after calibration. It is
// steadier than F1, and unlike the raw loss does not punish a state merely for
// having grown sure of itself.
func (j *Job) loss(rows []*Row, logits [][]float32) float64 {
	_, loss := calibrate(rows, logits, classWeights(rows, j.Balance, j.ClassWeights))
	return loss
}

// calibrate returns the temperature with the least cross-entropy, and that.
func calibrate(rows []*Row, logits [][]float32, byClass []float32) (temperature float32, loss float64) {
	p := make([]float32, len(byClass))
	at := func(logTemperature float64) float64 {
		t := float32(math.Exp(logTemperature))
		var sum, total float64
		for i, row := range rows {
			logSum := nn.Softmax(p, logits[i], t)
			for class, share := range row.shares {
				weight := float64(share * byClass[class] * row.weight)
				sum, total = sum+weight*float64(logSum-logits[i][class]/t), total+weight
			}
		}
		return sum / total
	}
	// The loss has one minimum. The bounds keep a small, easy set of rows from
	// making every answer certain.
	lo, hi := math.Log(0.25), math.Log(20)
	for hi-lo > 1e-3 {
		if a, b := lo+(hi-lo)/3, hi-(hi-lo)/3; at(a) < at(b) {
			hi = b
		} else {
			lo = a
		}
	}
	return float32(math.Exp(lo)), at(lo)
}

// Score reports on the logits given to the judged rows.
func (d *Data) Score(logits [][]float32, temperature float32) metrics.Report {
	p := make([]float32, len(d.Labels))
	var gold, predicted []int
	var confidence []float64
	for i, row := range d.Judged() {
		nn.Softmax(p, logits[i], temperature)
		top := slices.Max(p)
		gold, predicted, confidence = append(gold, row.class), append(predicted, slices.Index(p, top)), append(confidence, float64(top))
	}
	return metrics.Evaluate(d.Labels, gold, predicted, confidence)
}
