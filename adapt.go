package sentiglot

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot/internal/adapt"
	"github.com/sentiglot/sentiglot/internal/label"
	"github.com/sentiglot/sentiglot/internal/model"
	"github.com/sentiglot/sentiglot/internal/recipe"
	"github.com/sentiglot/sentiglot/metrics"
)

// Adaptation says which model to fit to which texts. All but Texts may be left out.
type Adaptation struct {
	Texts []string
	// From is the model, named as for Open.
	From string
	// Dev is a labelled sample of such texts. Its class shares are tried too, and if
	// the model is no worse on it as it is, it is written unchanged.
	Dev []Example
	// Progress is told of the part "labelling", whose steps are rows.
	Progress func(Progress)
}

// An AdaptReport says what an adaptation changed.
type AdaptReport struct {
	Labels []string `json:"labels"`
	Rows   int      `json:"rows"` // that were looked at
	Before Answers  `json:"before"`
	After  Answers  `json:"after"`
	// Unchanged means that the model was no worse on Dev before, and was written so.
	Unchanged bool `json:"unchanged"`
}

// Answers describes those of one model.
type Answers struct {
	// Shares is how much of the texts gets each label.
	Shares []float64 `json:"shares"`
	// Dev has the scores on the labelled rows, if there are any.
	Dev *metrics.Report `json:"dev,omitempty"`
}

// adaptTexts fix the mean of a probability to well under a point.
const adaptTexts = 10_000

// Adapt writes to path a model of any recipe with its classes' thresholds moved to
// suit unlabelled texts.
func Adapt(ctx context.Context, path string, a Adaptation, opts ...Option) (*AdaptReport, error) {
	texts, m, err := openForTexts(ctx, path, a.From, a.Texts, opts)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	rand.New(rand.NewPCG(0, 0)).Shuffle(len(texts), func(i, j int) { texts[i], texts[j] = texts[j], texts[i] })
	texts = texts[:min(len(texts), adaptTexts)]
	dev, gold, err := m.judged(ctx, a.Dev)
	if err != nil {
		return nil, err
	}
	results, err := m.label(ctx, texts, a.Progress)
	if err != nil {
		return nil, err
	}

	// A model that was adapted before starts again from what it was trained to say.
	old := make([]float32, len(m.labels))
	for output, x := range m.model.Shift {
		old[m.classOf[output]] = x
	}
	logits, devLogits := unshifted(results, old), unshifted(dev, old)
	shift := adapt.Shift(logits, slices.Index(label.Signs(m.labels), 0))
	answers := func(shift []float32) Answers {
		given := Answers{Shares: make([]float64, len(m.labels))}
		for _, class := range adapt.Choices(logits, shift) {
			given.Shares[class] += 1 / float64(len(logits))
		}
		if gold != nil {
			given.Dev = new(metrics.Evaluate(m.labels, gold, adapt.Choices(devLogits, shift), nil))
		}
		return given
	}
	report := &AdaptReport{Labels: m.Labels(), Rows: len(logits), Before: answers(old), After: answers(shift)}
	if gold != nil {
		matched := adapt.Match(logits, gold)
		if after := answers(matched); after.Dev.MacroF1 > report.After.Dev.MacroF1 {
			shift, report.After = matched, after
		}
	}
	if report.Unchanged = gold != nil && report.Before.Dev.MacroF1 >= report.After.Dev.MacroF1; !report.Unchanged {
		if err := report.collapse(); err != nil {
			return nil, err
		}
		m.model.Shift = nil
		for _, class := range m.classOf {
			m.model.Shift = append(m.model.Shift, shift[class])
		}
		m.model.Training = append(m.model.Training, model.Training{Recipe: "adapt", Rows: report.Rows})
	}
	if m.model.Recipe == "" { // Someone else's classifier is its head, on its encoder with no updates.
		m.model.Recipe = model.LoRA
	}
	return report, m.model.Save(ctx, path)
}

// judged returns the model's results for labelled rows, and their true classes.
func (m *Model) judged(ctx context.Context, rows []Example) (results []Result, gold []int, _ error) {
	var texts []string
	for _, e := range rows {
		if strings.TrimSpace(e.Text) == "" || label.Key(e.Label) == "" {
			continue
		}
		class := recipe.Match([]string{e.Label}, m.labels)
		if class == nil {
			return nil, nil, fmt.Errorf("the label %q is none of the model's (%s)", e.Label, strings.Join(m.labels, ", "))
		}
		texts, gold = append(texts, e.Text), append(gold, class[0])
	}
	results, err := m.Predict(ctx, texts)
	return results, gold, err
}

// unshifted returns each result's logits less a shift. A text with no answer has zeros.
func unshifted(results []Result, shift []float32) (all [][]float32) {
	for _, r := range results {
		logits := make([]float32, len(shift))
		for class, x := range r.Logits() {
			logits[class] = x - shift[class]
		}
		all = append(all, logits)
	}
	return all
}

// collapse returns an error if the adapted model would all but stop giving a label,
// or give only one.
func (r *AdaptReport) collapse() error {
	for class, name := range r.Labels {
		if before, after := r.Before.Shares[class], r.After.Shares[class]; after < before/5 && before >= 0.01 {
			return fmt.Errorf("the label %q would go from %.1f%% of the texts to %.1f%%, so no model was written\nlabel a few hundred of them, and train", name, 100*before, 100*after)
		} else if after > 0.99 {
			return fmt.Errorf("nearly every text would be %q, so no model was written\ncheck that the texts are in the right column, and in a language that the model knows", name)
		}
	}
	return nil
}
