package sentiglot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/sentiglot/sentiglot/internal/model"
)

// Distillation says whose answers to copy, on which texts. All but Texts may be left out.
type Distillation struct {
	Texts []string
	// Teacher is named as for Open.
	Teacher string
	// Student is "ngram" (the default), or "encoder" for the teacher's own with fewer Layers.
	Student string
	// Layers defaults to a third of the teacher's.
	Layers int
	Seed   uint64
	// Progress is told of the part "labelling", whose steps are rows, and then of the training.
	Progress func(Progress)
}

// A DistillReport sets a student beside its teacher.
type DistillReport struct {
	Student string `json:"student"`
	Rows    int    `json:"rows"`     // learned from
	HeldOut int    `json:"held_out"` // or cross-validated
	// Agreement is the share of the held-out rows to which both give the same label.
	Agreement        float64 `json:"agreement"`
	TeacherPerSecond float64 `json:"teacher_texts_per_s"`
	StudentPerSecond float64 `json:"student_texts_per_s"`
	SpeedUp          float64 `json:"speed_up"`
	Bytes            int64   `json:"bytes"` // of the student's file
}

// Distill has a teacher label texts, and writes to path a faster model that has
// learned from its probabilities.
func Distill(ctx context.Context, path string, d Distillation, opts ...Option) (*DistillReport, error) {
	texts, teacher, err := openForTexts(ctx, path, d.Teacher, d.Texts, opts)
	if err != nil {
		return nil, err
	}
	defer teacher.Close()
	t, err := d.training(teacher, len(texts))
	if err != nil {
		return nil, err
	}
	report, began := &DistillReport{Student: cmp.Or(d.Student, model.NGram)}, time.Now()
	results, err := teacher.label(ctx, texts, d.Progress)
	if err != nil {
		return nil, err
	}
	report.TeacherPerSecond = float64(len(texts)) / time.Since(began).Seconds()
	if t.Examples, err = taught(teacher.labels, texts, results); err != nil {
		return nil, err
	}
	teacher.Close()

	// The options that find and run the teacher may not suit its student.
	if opts = append(slices.Clip(opts), WithPrecision(""), WithVectors(""), WithLabels(nil)); t.From == "" {
		opts = append(opts, WithEncoder(""))
	}
	trained, err := Train(ctx, path, t, opts...)
	if one, ok := errors.AsType[*OneClassError](err); ok {
		return nil, fmt.Errorf("the student was not written: %w; give more texts, or more varied ones", one)
	} else if err != nil {
		return nil, err
	}
	report.Rows, report.HeldOut, report.Agreement = trained.Rows, trained.Scores.Rows, float64(trained.Scores.Accuracy)
	return report, report.measure(ctx, path, texts, append(opts, WithEncoder("")))
}

// training returns the student's settings for so many distinct texts.
func (d Distillation) training(teacher *Model, texts int) (Training, error) {
	t := Training{Recipe: model.NGram, Seed: d.Seed, Progress: d.Progress, Description: "texts that were model-labelled by " + teacher.Info().Name}
	t.ClassWeights = map[string]float64{} // Favouring rare classes would bend the teacher's answers.
	switch b := teacher.model.BERT(); {
	case cmp.Or(d.Student, model.NGram) == model.NGram && d.Layers == 0:
		return t, nil
	case d.Student != "encoder":
		return t, fmt.Errorf("the student must be ngram or encoder, and only an encoder has layers; this one is %q", cmp.Or(d.Student, model.NGram))
	case b == nil:
		return t, errors.New("the teacher is no transformer, so its student can only be ngram")
	case d.Layers < 0 || max(d.Layers, 1) >= b.Config.Layers:
		return t, fmt.Errorf("the student must have fewer layers than the teacher's %d", b.Config.Layers)
	default:
		t.Recipe, t.From, t.Layers = model.Finetune, teacher.model.Name, cmp.Or(d.Layers, (b.Config.Layers+2)/3)
		t.Epochs, t.Rate = max(1, min(3, 100_000/texts)), 1e-4
		return t, nil
	}
}

// taught makes examples of a teacher's results.
func taught(labels, texts []string, results []Result) (examples []Example, _ error) {
	const fewest = 20
	counts := map[string]int{}
	for i, r := range results {
		if r.Probabilities == nil {
			continue
		}
		counts[r.Label]++
		shares := make(map[string]float64, len(labels))
		for class, name := range labels {
			shares[name] = float64(r.Probabilities[class])
		}
		examples = append(examples, Example{Text: texts[i], Soft: shares})
	}
	for _, name := range labels {
		if counts[name] < fewest {
			return nil, fmt.Errorf("the teacher calls only %d of the texts %q, and a student needs %d; give more texts, or more varied ones", counts[name], name, fewest)
		}
	}
	return examples, nil
}

// measure times the student on as many of the texts as it scores in a moment.
func (r *DistillReport) measure(ctx context.Context, path string, texts []string, opts []Option) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	student, err := Open(ctx, path, opts...)
	if err != nil {
		return err
	}
	defer student.Close()
	done, began := 0, time.Now()
	for n := 256; done < len(texts) && time.Since(began) < time.Second/2; n *= 2 {
		part := texts[done:min(done+n, len(texts))]
		if _, err := student.Predict(ctx, part); err != nil {
			return err
		}
		done += len(part)
	}
	r.Bytes, r.StudentPerSecond = info.Size(), float64(done)/max(time.Since(began).Seconds(), 1e-6)
	r.SpeedUp = r.StudentPerSecond / r.TeacherPerSecond
	return nil
}
