package scoring

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/metrics"
)

// ParseConfidence reads a threshold as people type it: 0.8, 0,8 or 80%.
func ParseConfidence(value string) (float64, error) {
	number, percent := strings.CutSuffix(strings.TrimSpace(value), "%")
	if number = strings.Replace(strings.TrimSpace(number), ",", ".", 1); percent {
		number += "e-2"
	}
	if p, err := strconv.ParseFloat(number, 64); err == nil && p >= 0 && p <= 1 {
		return p, nil
	}
	return 0, errors.New("give a probability from 0 to 1, such as 0.8, or a percentage such as 80%")
}

// WithMinConfidence returns a model that leaves a text undecided, with no label
// but with its probabilities and a note, if the highest of those is below least.
func WithMinConfidence(model Classifier, least float64) Classifier {
	if least == 0 {
		return model
	}
	return cautious{model, least}
}

type cautious struct {
	Classifier
	least float64
}

func (c cautious) Fingerprint() string { return fmt.Sprint(c.Classifier.Fingerprint(), " ", c.least) }

func (c cautious) Quick() bool { return Remembered(c.Classifier) == 0 }

func (c cautious) Predict(ctx context.Context, texts []string) ([]sentiglot.Result, error) {
	results, err := c.Classifier.Predict(ctx, texts)
	note := fmt.Sprint("undecided: confidence below ", c.least)
	for i, r := range results {
		if r.Probabilities != nil && !metrics.Reaches(float64(slices.Max(r.Probabilities)), c.least) {
			results[i].Label, results[i].Note = "", strings.TrimSuffix(note+"; "+r.Note, "; ")
		}
	}
	return results, err
}
