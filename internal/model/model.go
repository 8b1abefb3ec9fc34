package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/sentiglot/sentiglot/internal/cache"
	"github.com/sentiglot/sentiglot/internal/encoder/bert"
	"github.com/sentiglot/sentiglot/internal/hub"
	"github.com/sentiglot/sentiglot/internal/nn"
	"github.com/sentiglot/sentiglot/internal/weights"
)

// Options says where models are found.
type Options struct {
	Hub hub.Client
	// Refresh asks the hub again about what its cache already holds.
	Refresh bool
	// Cache is the folder for packed weights; "" keeps none.
	Cache string
	// Encoder is where a model file's encoder is now, if not where it was.
	Encoder string
}

// DefaultCache returns the user's folder for packed weights, or "".
func DefaultCache() string {
	if folder := os.Getenv("SENTIGLOT_CACHE"); folder != "" {
		return folder
	}
	if folder, err := os.UserCacheDir(); err == nil {
		return filepath.Join(folder, "sentiglot")
	}
	return ""
}

// A Model is a header and, once loaded, the networks that it describes.
type Model struct {
	Name string
	Header
	Config *bert.Config

	Encoder  *bert.Encoder
	Sentence *bert.Sentence
	// At most one of the two heads is set.
	Classifier *bert.Classifier
	Linear     *nn.Linear // on the sentence vector

	// Digest changes with any of the weights as loaded, or what describes them.
	Digest string

	merged   []*nn.Param // low-rank updates that are now part of the weights
	compiled []byte      // the tokenizer
	options  Options
	own      *weights.File // what was trained, in a model that refers to its encoder
	place    string        // of the model itself, on disk
	source   *source

	mu     sync.Mutex
	blocks []*cache.Block
}

// Peek returns the header of a ready model or a model file, which needs no encoder.
func Peek(name string) (Header, bool) {
	m := &Model{Name: name}
	defer m.Close()
	err := m.openOwn()
	return m.Header, err == nil && m.own != nil
}

// Open finds a model and reads its configuration, but none of its weights.
func Open(ctx context.Context, name string, o Options) (*Model, error) {
	m := &Model{Name: cmp.Or(name, Default), options: o}
	if err := m.open(ctx); err != nil {
		m.Close()
		return nil, m.explain(err)
	}
	return m, nil
}

// openOwn opens the model if it is one of ours.
func (m *Model) openOwn() (err error) {
	if data, ok := Ready[m.Name]; ok {
		m.own, err = weights.New(m.Name, strings.NewReader(data), int64(len(data)))
	} else if info, statErr := os.Stat(m.Name); statErr == nil && !info.IsDir() {
		m.place, _ = filepath.Abs(m.Name)
		m.own, err = weights.Open(m.Name)
	} else if m.Name == Default && statErr != nil {
		err = errors.New(`the model small is not in this program; import _ "github.com/sentiglot/sentiglot/models/small"`)
	}
	if m.own != nil {
		m.Header, err = readHeader(m.own)
	}
	return err
}

func (m *Model) open(ctx context.Context) (err error) {
	if err := m.openOwn(); err != nil {
		return err
	}
	encoder := m.Name
	if m.Standalone {
		m.own.Close()
		m.own = nil
	} else if ref := m.Header.Encoder; m.own != nil {
		encoder = cmp.Or(m.options.Encoder, strings.TrimSuffix(ref.Name+"@"+ref.Commit, "@"))
		if _, err := os.Stat(encoder); err != nil && filepath.IsAbs(encoder) {
			return fmt.Errorf("its encoder is no longer at %s; say where it is with --encoder", encoder)
		}
	}
	if m.source, err = findSource(ctx, encoder, m.options); err != nil {
		return err
	}
	m.place = cmp.Or(m.place, m.source.place)
	config, err := m.source.describe(ctx, "config.json")
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s has no config.json, so it is not a transformers checkpoint", m.source.Name)
	} else if err != nil {
		return err
	}
	if m.Config, err = bert.ParseConfig(config); err == nil && m.Format == 0 {
		m.Header = Header{Labels: m.Config.Labels(), Preparation: asGiven, Temperature: 1, Encoder: m.source.Reference}
	}
	return err
}

// explain says which model an error is about and, for a damaged one, what to do.
func (m *Model) explain(err error) error {
	if errors.Is(err, weights.ErrDamaged) {
		remedy := "copy it again from where it came"
		if m.source != nil && m.source.snapshot != nil && strings.Contains(err.Error(), m.source.place) {
			remedy = "fetch it again with: sentiglot model pull " + m.Name
		}
		return fmt.Errorf("%w\n%s", err, remedy)
	}
	if err == nil || strings.Contains(err.Error(), m.Name) {
		return err
	}
	return fmt.Errorf("model %s: %w", m.Name, err)
}

// loader returns a loader of the model's tensors: its own first, then its encoder's.
func (m *Model) loader(ctx context.Context) *nn.Loader {
	l := new(nn.Loader)
	oldNames := strings.NewReplacer("LayerNorm.weight", "LayerNorm.gamma", "LayerNorm.bias", "LayerNorm.beta")
	l.Find = func(name string) (nn.Values, []int) {
		if m.own != nil && m.own.Tensors[name] != nil {
			return m.own.Tensors[name], m.own.Tensors[name].Shape
		}
		if l.Err != nil {
			return nil, nil
		}
		var f *weights.File
		if f, l.Err = m.source.weights(ctx, path.Dir(name)); l.Err != nil {
			return nil, nil
		}
		name = path.Base(name)
		for _, name := range []string{name, strings.TrimPrefix(name, m.Config.Prefix())} {
			if t := cmp.Or(f.Tensors[name], f.Tensors[oldNames.Replace(name)]); t != nil {
				return t, t.Shape
			}
		}
		return nil, nil
	}
	return l
}

// Load declares the networks and verifies their weights, which it downloads if
// need be.
func (m *Model) Load(ctx context.Context) (err error) {
	l := m.loader(ctx)
	m.Encoder = bert.Load(m.Config, l)
	m.Sentence = m.Encoder.Mean()
	if m.Labels != nil && m.Recipe != Head {
		m.Classifier = m.Encoder.LoadClassifier(l, len(m.Labels))
	} else if m.Sentence, err = m.Encoder.LoadSentence(func(name string) ([]byte, error) { return m.source.describe(ctx, name) }, l); err != nil {
		return m.explain(err)
	}
	if m.Recipe == Head && m.Labels != nil {
		m.Linear = l.Linear(nn.Linear{Exact: true}, Head, len(m.Labels), m.Sentence.Width)
	}
	if m.Sentence.Lower {
		m.Preparation = lowerCase
	}
	if l.Err != nil {
		return m.explain(l.Err)
	}
	// On a model's first use each of these takes a while.
	tokenizer := make(chan error)
	go func() { tokenizer <- m.loadTokenizer(ctx) }()
	err = m.verify(ctx)
	return cmp.Or(err, <-tokenizer)
}

// Fetch loads the model and has its tokenizer's files at hand too.
func (m *Model) Fetch(ctx context.Context) error {
	if err := m.Load(ctx); err != nil {
		return err
	}
	_, err := m.compile(ctx)
	return m.explain(err)
}

// ErrNoHead marks a bare encoder where a classifier is needed.
var ErrNoHead = errors.New("an encoder with no head that picks one label for a text")

// NoHead returns ErrNoHead, with the remedy.
func (m *Model) NoHead() error {
	return fmt.Errorf("%s is %w\ntrain one: sentiglot train labelled.csv --encoder %[1]s -o my.model", m.Name, ErrNoHead)
}

// Embed returns the network from tokens to sentence vectors.
func (m *Model) Embed() *nn.Network { return m.Encoder.Embed(m.Sentence) }

// Classify returns the network from tokens to logits, or nil for a bare encoder.
func (m *Model) Classify() *nn.Network {
	if m.Classifier != nil {
		return m.Encoder.Classify(m.Classifier)
	} else if m.Linear == nil {
		return nil
	}
	embed := m.Embed()
	return &nn.Network{Outputs: len(m.Labels), Forward: func(p nn.Pass) nn.Tensor { return m.Linear.Forward(p, embed.Forward(p)) }}
}

// Merge folds any low-rank updates into the weights.
func (m *Model) Merge() {
	for _, l := range m.Encoder.Linears() {
		if l.Down != nil {
			m.merged = append(m.merged, l.Down.Weight, l.Up.Weight)
			l.Merge()
		}
	}
}

// NotAt returns an error if writing to path would replace what the model is read from.
func (m *Model) NotAt(path string) error {
	target, err := os.Stat(path)
	for _, place := range []string{m.place, m.source.place, filepath.Join(m.source.place, weightsFile)} {
		if info, _ := os.Stat(place); err == nil && os.SameFile(info, target) {
			return fmt.Errorf("the output %s is what the model is read from; choose another name", path)
		}
	}
	return nil
}

// Close releases the model's files, and with them its tokenizer and packed weights.
func (m *Model) Close() (err error) {
	if m.own != nil {
		err = m.own.Close()
	}
	if m.source != nil {
		err = errors.Join(err, m.source.close())
	}
	for _, b := range m.blocks {
		err = errors.Join(err, b.Close())
	}
	return err
}
