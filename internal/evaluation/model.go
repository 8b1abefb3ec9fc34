package evaluation

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/internal/label"
	"github.com/sentiglot/sentiglot/internal/scoring"
)

// modelClasses returns the class of each of a model's labels, or "" for one
// that is dropped.
func (e *run) modelClasses(system System) []string {
	var classes, mapped []string
	for i, name := range system.Model.Labels() {
		class, ok := e.Labels.Output(name, i)
		if polarity, isPolarity := label.Polarity(name); !ok && isPolarity {
			if class, ok = e.Labels[polarity]; !ok {
				class = polarity
			}
		} else if !ok {
			class = name
		} else if class != "" && class != name {
			mapped = append(mapped, name+" as "+class)
		}
		classes = append(classes, class)
	}
	if mapped != nil {
		e.note("The answers of %s are read with %s.", system.Name, strings.Join(mapped, ", "))
	}
	return classes
}

// predict fills in the answers of system i.
func (e *run) predict(ctx context.Context, i int) error {
	rest, done := e.examples, 0
	all := slices.Clone(e.classes[i]) // in which an answer that is dropped is a wrong one
	for j, class := range all {
		all[j] = cmp.Or(class, noAnswer)
	}
	return scoring.Pipeline[[]example, sentiglot.Result]{
		Remember: scoring.Remembered(e.Systems[i].Model),
		Compute:  e.Systems[i].Model.Predict,
		Next: func() (batch []example, texts []string, err error) {
			if len(rest) == 0 {
				return nil, nil, io.EOF
			}
			n := min(len(rest), scoring.BatchSize)
			batch, rest = rest[:n], rest[n:]
			for _, x := range batch {
				texts = append(texts, x.text)
			}
			return batch, texts, nil
		},
		Emit: func(batch []example, results []sentiglot.Result) error {
			for row, result := range results {
				batch[row].answers[i] = choose(e.classes[i], result.Probabilities, batch[row].twoClass && !e.KeepNeutral)
				if i == 0 {
					batch[row].plain = choose(all, result.Probabilities, false)
				}
			}
			if done += len(batch); e.Progress != nil {
				e.Progress(done, float64(done)/float64(len(e.examples)))
			}
			return nil
		},
	}.Run(ctx)
}

// choose returns the likeliest class, adding up labels that are merged and
// sharing out the probability of those that are ruled out.
func choose(classes []string, probabilities []float32, noNeutral bool) answer {
	sums, total := make([]float64, len(classes)), 0.0
	for i, p := range probabilities {
		if class := classes[i]; class != "" && (class != label.Neutral || !noNeutral) {
			sums[slices.Index(classes, class)] += float64(p)
			total += float64(p)
		}
	}
	if total == 0 {
		return answer{class: noAnswer}
	}
	best := slices.Index(sums, slices.Max(sums))
	return answer{classes[best], sums[best] / total}
}
