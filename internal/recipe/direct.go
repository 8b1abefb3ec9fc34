package recipe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot/internal/label"
	"github.com/sentiglot/sentiglot/internal/model"
	"github.com/sentiglot/sentiglot/internal/ngram"
	"github.com/sentiglot/sentiglot/internal/svm"
	"github.com/sentiglot/sentiglot/internal/train"
)

// direct is what the fitters of the two model.Direct classifiers share.
type direct struct {
	Start
	model.Direct
	classes []int // the place of each of the data's labels among the model's
}

// newDirect gives the model its labels, and has each row count as one lesson.
func newDirect(s Start, labels []string) direct {
	s.Model.Labels = labels
	one := make([][]int32, 1)
	for _, row := range s.Data.All() {
		row.Windows = one
	}
	d := direct{Start: s}
	for _, name := range s.Data.Labels {
		d.classes = append(d.classes, slices.Index(labels, name))
	}
	return d
}

func (d direct) whole() model.Whole { return model.DirectWhole{Direct: d.Direct, Model: d.Model} }

func (d direct) Keep() { d.Model.Whole = d.whole() }

func (d direct) Logits(ctx context.Context, texts []string) (logits [][]float32, _ error) {
	engine, err := d.whole().Start(d.Device)
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	answers, err := engine.Classify(ctx, texts)
	return model.Select(answers, d.classes), err
}

func (d direct) prepared(texts []string) []string {
	prepare := d.Model.Prepare()
	for i, text := range texts {
		texts[i] = prepare(text)
	}
	return texts
}

// The settings were chosen on the development rows of six corpora.
func ngramDefaults(_ *model.Model, rows int) train.Settings {
	s := train.Settings{Epochs: max(3, min(5000/rows, 10)), Batch: min(max(rows/128, 8), 512), Rate: 0.8, Balance: 0.5}
	if rows >= 25_000 {
		s.Epochs = 2
	}
	return s
}

type ngramFitter struct{ direct }

// newNGram has a table of hashed n-grams learn: a new one, or the model's own.
func newNGram(ctx context.Context, s Start) (l train.Learner, _ func() error, err error) {
	m := s.Model
	var start *ngram.Model
	if l.Continues = m.Format > 0; l.Continues {
		classes := Match(s.Data.Labels, m.Labels)
		if classes == nil || s.Options != (Options{}) {
			return l, nil, fmt.Errorf("%s can go on only with its own labels (%s) and size; leave out --model to start afresh", m.Name, strings.Join(m.Labels, ", "))
		}
		if err := m.Load(ctx); err != nil {
			return l, nil, err
		}
		start = m.Whole.(model.DirectWhole).Direct.(*ngram.Model).Select(classes)
	} else {
		size := 0
		for _, row := range s.Data.All() {
			size += len(row.Text)
		}
		if start, err = ngram.New(ngram.Shape{Buckets: s.Buckets, Hidden: s.Hidden, Classes: len(s.Data.Labels)}, size, s.Random); err != nil {
			return l, nil, err
		}
	}
	f := ngramFitter{newDirect(s, s.Data.Labels)}
	f.Direct = start
	l.Fitter = f
	return l, nil, nil
}

func (f ngramFitter) Learn(ctx context.Context, l train.Lessons) (_ train.Fitter, err error) {
	f.Direct, err = f.Direct.(*ngram.Model).Learn(ctx, f.prepared(l.Texts), l.Targets, ngram.Settings{
		Epochs: l.Epochs, Batch: l.Batch, Rate: l.Rate, Seed: l.Seed, Threads: f.Device.Threads, Path: f.Device.Path, Stepped: l.Stepped,
	})
	return f, err
}

// The paper gives every class the same cost.
func svmDefaults(*model.Model, int) train.Settings { return train.Settings{} }

// An svmFitter cannot go on from its planes, so it learns each stage together
// with those before.
type svmFitter struct {
	direct
	rows []svm.Row
}

func newSVM(_ context.Context, s Start) (l train.Learner, _ func() error, err error) {
	if s.Model.Format > 0 {
		return l, nil, errors.New("an svm cannot go on learning; leave out --model, and train on all the files at once")
	}
	signs := label.Signs(s.Data.Labels)
	var ordered []string
	for sign := -1; sign <= 1; sign++ {
		if i := slices.Index(signs, sign); i >= 0 {
			ordered = append(ordered, s.Data.Labels[i])
		}
	}
	if len(ordered) < len(s.Data.Labels) {
		return l, nil, fmt.Errorf("the recipe svm needs polarity labels (negative, neutral, positive), and these are %s\nmap them with --labels, or use --recipe ngram", strings.Join(s.Data.Labels, ", "))
	}
	if err := svm.CheckStemmer(s.Stemmer); err != nil {
		return l, nil, err
	}
	if s.Stemmer != "" {
		s.Model.Settings, err = json.Marshal(model.SVMSettings{Stemmer: s.Stemmer})
	}
	return train.Learner{Fitter: svmFitter{direct: newDirect(s, ordered)}}, nil, err
}

func (f svmFitter) Learn(ctx context.Context, l train.Lessons) (_ train.Fitter, err error) {
	f.rows = slices.Clip(f.rows)
	for i, text := range f.prepared(l.Texts) {
		target := l.Targets[i*len(f.classes):][:len(f.classes)]
		cost := slices.Max(target)
		f.rows = append(f.rows, svm.Row{Text: text, Class: f.classes[slices.Index(target, cost)], Cost: cost})
	}
	if f.Direct, err = svm.Learn(ctx, f.rows, len(f.classes), f.Stemmer, l.Seed, f.Device.Threads); err == nil {
		l.Stepped(len(f.rows), 0)
	}
	return f, err
}
