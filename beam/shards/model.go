package shards

import (
	"context"
	"fmt"
	"sync"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/internal/label"
)

// A Model says what each worker opens. The fields are predict's flags. Name and
// Vectors may also be addresses of files, such as gs://bucket/mine.model.
type Model struct {
	Name, Encoder, Vectors string
	Labels                 string // as in 0=negative,1=positive
	Precision              sentiglot.Precision
	Threads                int
}

// opened holds this process's models until it ends. A runner makes many copies
// of a DoFn in one process, and they share a model and its limit on cores.
var opened = struct {
	sync.Mutex
	models map[Model]*sentiglot.Model
}{models: map[Model]*sentiglot.Model{}}

// Load opens the model for the workers in this process, unless it is open.
// They do so themselves; an earlier call finds a mistake before a job starts.
func (m Model) Load(ctx context.Context) error {
	_, err := m.open(ctx)
	return err
}

func (m Model) open(ctx context.Context) (*sentiglot.Model, error) {
	opened.Lock()
	defer opened.Unlock()
	if model := opened.models[m]; model != nil {
		return model, nil
	}
	var labels label.Map
	if m.Labels != "" {
		var err error
		if labels, err = label.Parse(m.Labels); err != nil {
			return nil, fmt.Errorf("the map of labels: %w", err)
		}
	}
	// An open model has mapped or read its files, so their copies can go.
	name, discard, err := fetch(ctx, m.Name)
	if err != nil {
		return nil, err
	}
	defer discard()
	vectors, discard, err := fetch(ctx, m.Vectors)
	if err != nil {
		return nil, err
	}
	defer discard()
	model, err := sentiglot.Open(ctx, name, sentiglot.WithEncoder(m.Encoder), sentiglot.WithVectors(vectors),
		sentiglot.WithLabels(labels), sentiglot.WithPrecision(m.Precision), sentiglot.WithThreads(m.Threads))
	if err != nil {
		return nil, err
	}
	if _, err := model.Predict(ctx, []string{"a text"}); err != nil { // as a bare encoder does
		model.Close()
		return nil, err
	}
	opened.models[m] = model
	return model, nil
}
