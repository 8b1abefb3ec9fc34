package experiment

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/internal/device/cpu"
	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/model"
	"github.com/sentiglot/sentiglot/internal/nn"
)

// ready is what is found out about a system before any of it runs.
type ready struct {
	missing  error  // why it cannot run
	identity string // its settings, and the weights or vectors that it starts from
	weights  int    // that its encoder multiplies each token by
}

// laserWeights serves for any encoder that is no transformer.
const laserWeights = 28_000_000

func (e *Experiment) identify(ctx context.Context, s *system) {
	t := s.training()
	settings, _ := json.Marshal([]any{t.Recipe, t.Preparation, t.Stemmer, t.Epochs, t.Batch, t.Rate, t.Rank, t.Hidden, t.ClassWeights})
	s.identity = string(settings)
	if vectors := e.plan.Vectors[s.Vectors]; vectors != nil {
		e.find(vectors)
		s.identity, s.missing = s.identity+vectors.key, vectors.missing
	}
	if s.Encoder == "" {
		return
	}
	if local, ok := strings.CutPrefix(s.Encoder, "./"); ok {
		s.Encoder = filepath.Join(e.options.Data, local)
		if place, _, _ := strings.Cut(local, "@"); !exists(filepath.Join(e.options.Data, place)) {
			s.missing = fmt.Errorf("the data has no %s", place)
			return
		}
	}
	o := model.Options{Cache: model.DefaultCache()}
	o.Hub.Offline = !e.runs(s)
	m, err := model.Open(ctx, s.Encoder, o)
	if s.missing = err; err != nil {
		return
	}
	defer m.Close()
	if m.Format > 0 || m.Header.Encoder.Commit == "" { // Only its contents name it.
		s.missing = m.Load(ctx)
	}
	s.identity, s.weights = s.identity+m.Header.Encoder.Commit+m.Digest+m.Preparation, laserWeights
	if b := m.BERT(); b != nil {
		s.weights = b.Config.Layers * b.Config.Width * (4*b.Config.Width + 2*b.Config.Inner)
		if m.Header.Encoder.Commit == "" {
			h := sha256.New()
			s.missing = cmp.Or(s.missing, hashFiles(h, tokenizerFiles(m.Header.Encoder.Name)))
			s.identity += fmt.Sprintf("%x", h.Sum(nil))
		}
	}
}

// tokenizerFiles returns the files in an encoder's folder that its tokenizer may come from.
func tokenizerFiles(folder string) (files []string) {
	entries, _ := os.ReadDir(folder) // A model file holds its own.
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && slices.ContainsFunc([]string{"token", "vocab", "merges", "piece"}, func(word string) bool { return strings.Contains(name, word) }) {
			files = append(files, filepath.Join(folder, name))
		}
	}
	return files
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (e *Experiment) device(t kernel.Type) (s cpu.Settings, err error) {
	s = cpu.Settings{Type: t, Threads: e.options.Threads}
	s.Path, err = kernel.Chosen()
	return s, err
}

func loadModel(ctx context.Context, name, preparation string) (*model.Model, error) {
	m, err := model.Open(ctx, name, model.Options{Cache: model.DefaultCache()})
	if err != nil {
		return nil, err
	}
	if preparation != "" {
		m.Preparation = preparation
	}
	if err := m.Load(ctx); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// encode returns the sentence vectors of items, through the cache that training uses.
func (e *Experiment) encode(ctx context.Context, s *system, items []*item) (kernel.Matrix, error) {
	device, err := e.device(kernel.Int8)
	if err != nil {
		return kernel.Matrix{}, err
	}
	m, err := loadModel(ctx, s.Encoder, s.Preparation)
	if err != nil {
		return kernel.Matrix{}, err
	}
	defer m.Close()
	vectors, err := m.Encode(ctx, device, texts(items), func(done, total int) {
		e.options.Status(fmt.Sprintf("%s: encoded %d of %d texts", s.Name, done, total))
	})
	return kernel.Dense(vectors, m.Embed().Outputs), err
}

// probabilities has a trained model score items. It returns its labels, and a row for each item.
func (e *Experiment) probabilities(ctx context.Context, s *system, path string, items []*item) (labels []string, rows [][]float32, _ error) {
	if s.Recipe == model.Head {
		return e.applyHead(ctx, s, path, items)
	}
	m, err := sentiglot.Open(ctx, path, sentiglot.WithThreads(e.options.Threads))
	if err != nil {
		return nil, nil, err
	}
	defer m.Close()
	results, err := m.Predict(ctx, texts(items))
	for _, r := range results {
		rows = append(rows, r.Probabilities)
	}
	return m.Labels(), rows, err
}

// applyHead is probabilities for a head, whose many cells share their encodings.
func (e *Experiment) applyHead(ctx context.Context, s *system, path string, items []*item) (labels []string, rows [][]float32, _ error) {
	vectors, err := e.encode(ctx, s, items)
	if err != nil {
		return nil, nil, err
	}
	m, err := loadModel(ctx, path, "")
	if err != nil {
		return nil, nil, err
	}
	defer m.Close()
	device, _ := e.device(kernel.F32)
	net := m.HeadOn(vectors.Data)
	scorer, err := cpu.NewTrainer(device, nil, net)
	if err != nil {
		return nil, nil, err
	}
	var b nn.Batch
	for i := range items {
		b.Add([]int32{int32(i)})
	}
	out := make([]float32, len(items)*net.Outputs)
	err = scorer.Score(net, &b, out, true)
	for row := range slices.Chunk(out, net.Outputs) {
		m.AddShift(row) // An adapted model keeps it if training changes nothing.
		nn.Softmax(row, row, m.Temperature)
		rows = append(rows, row)
	}
	return m.Labels, rows, err
}
