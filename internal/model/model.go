package model

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sentiglot/sentiglot/internal/cache"
	"github.com/sentiglot/sentiglot/internal/hub"
	"github.com/sentiglot/sentiglot/internal/nn"
	"github.com/sentiglot/sentiglot/internal/prepare"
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
	// Vectors is the same for its word vectors, or else those of a new model.
	Vectors string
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

	// A model is an encoder, with a head or none, or else a whole of its own kind.
	Encoder        Encoder
	Hidden, Linear *nn.Linear // the head on the sentence vector; Hidden may be nil
	Whole          Whole

	// Digest changes with any of the weights as loaded, or what describes them.
	Digest string

	options Options
	own     *weights.File // what was trained, in a model that refers to its encoder
	place   string        // of the model itself, on disk
	source  *source       // of its encoder or word vectors, if it has any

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

// New returns a model that holds nothing, for a recipe to make a whole of.
func New(o Options) *Model {
	return &Model{Header: Header{Preparation: prepare.None, Temperature: 1}, options: o}
}

// foreignFile reports whether a file's name is that of a PyTorch checkpoint.
func foreignFile(name string) bool { return strings.EqualFold(filepath.Ext(name), ".pt") }

// openOwn opens the model if it is one of ours.
func (m *Model) openOwn() (err error) {
	if ready, ok := Ready[m.Name]; ok {
		m.own, err = weights.New(m.Name, strings.NewReader(ready.File), int64(len(ready.File)))
	} else if info, statErr := os.Stat(m.Name); statErr == nil && !info.IsDir() {
		if m.own, err = weights.Open(m.Name); err != nil && foreignFile(m.Name) {
			return nil
		}
		m.place, _ = filepath.Abs(m.Name)
	} else if slices.Contains(readyNames, m.Name) && statErr != nil {
		err = fmt.Errorf(`the model %s is not in this program; import _ "github.com/sentiglot/sentiglot/models/%[1]s"`, m.Name)
	}
	if m.own != nil {
		m.Header, err = readHeader(m.own)
	}
	return err
}

func (m *Model) open(ctx context.Context) (err error) {
	if err := m.openOwn(); err != nil || wholes[m.Recipe] != nil {
		return err
	}
	encoder := m.Name
	if m.Standalone {
		m.own.Close()
		m.own = nil
	} else if ref := m.Header.Encoder; m.own != nil {
		encoder = cmp.Or(m.options.Encoder, strings.TrimSuffix(ref.Name+"@"+ref.Commit, "@"))
		place, _ := cutLanguage(encoder)
		if _, err := os.Stat(place); err != nil && filepath.IsAbs(place) {
			return fmt.Errorf("its encoder is no longer at %s; say where it is with --encoder", place)
		}
	}
	if m.Format == 0 {
		m.Header = Header{Preparation: prepare.None, Temperature: 1}
	}
	for _, open := range encoders {
		if m.Encoder, err = open(ctx, m, encoder); err != nil {
			return err
		} else if m.Encoder != nil {
			break
		}
	}
	if m.place = cmp.Or(m.place, m.source.place); m.Format == 0 {
		m.Header.Encoder = m.source.Reference
	}
	return nil
}

// explain says which model an error is about and, for a damaged one, what to do.
func (m *Model) explain(err error) error {
	if errors.Is(err, weights.ErrDamaged) && !strings.Contains(err.Error(), "\n") { // A second line is a remedy.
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

// Load declares the networks and verifies their weights, which it downloads if
// need be.
func (m *Model) Load(ctx context.Context) (err error) {
	h := sha256.New()
	if m.own != nil {
		if err := cmp.Or(m.own.Verify(), m.own.Sample(h)); err != nil {
			return m.explain(err)
		}
	}
	if m.Encoder == nil {
		m.Whole, err = wholes[m.Recipe](ctx, m)
	} else if err = m.Encoder.Load(ctx); err == nil {
		err = cmp.Or(m.checkEncoder(), m.loadHead())
	}
	if m.source != nil {
		err = cmp.Or(err, m.source.digest(h))
	}
	m.Digest = fmt.Sprintf("%x", h.Sum(nil))
	return m.explain(err)
}

// checkEncoder refuses an encoder other than the one that the model was trained on.
func (m *Model) checkEncoder() error {
	if want := m.Header.Encoder; m.own != nil && m.source.Checksum != want.Checksum {
		return fmt.Errorf("the encoder at %s is not the one that it was trained on, which was %s with the SHA-256 %s; name that one with --encoder", m.source.Name, want.Name, want.Checksum)
	}
	return nil
}

// Fetch loads the model and has its tokenizer's files at hand too.
func (m *Model) Fetch(ctx context.Context) error {
	if err := m.Load(ctx); err != nil || m.BERT() == nil {
		return err
	}
	_, err := m.BERT().compile(ctx)
	return m.explain(err)
}

// File returns the model's own file, or nil for someone else's checkpoint.
func (m *Model) File() *weights.File {
	if m.own == nil && m.source != nil {
		return m.source.file
	}
	return m.own
}

// ErrNoHead marks a bare encoder where a classifier is needed.
var ErrNoHead = errors.New("an encoder with no head that picks one label for a text")

// NoHead returns ErrNoHead, with the remedy.
func (m *Model) NoHead() error {
	recipe := ""
	if m.BERT() == nil {
		recipe = " --recipe head"
	}
	return fmt.Errorf("%s is %w\ntrain one: sentiglot train labelled.csv --encoder %[1]s%[3]s -o my.model", m.Name, ErrNoHead, recipe)
}

// NotAt returns an error if writing to path would replace what the model is read from.
func (m *Model) NotAt(path string) error {
	target, err := os.Stat(path)
	places := []string{m.place, m.options.Vectors, m.Vectors.Name}
	if s := m.source; s != nil {
		places = append(append(places, s.place, filepath.Join(s.place, "config.json")), s.paths()...)
	}
	for _, place := range places {
		if info, _ := os.Stat(place); err == nil && os.SameFile(info, target) {
			return fmt.Errorf("the output %s is the model, or part of it, and would be lost; choose another name", path)
		}
	}
	return nil
}

// NotAt is Model.NotAt for a model that is not open. It downloads nothing.
func NotAt(ctx context.Context, name string, o Options, path string) error {
	if _, err := os.Stat(path); err != nil {
		return nil
	}
	o.Hub.Offline = true
	m := &Model{Name: cmp.Or(name, Default), options: o}
	defer m.Close()
	_ = m.open(ctx) // What it finds before any error is guarded all the same.
	return m.NotAt(path)
}

// Close releases the model's files, and with them its tokenizer and packed weights.
func (m *Model) Close() (err error) {
	if m.own != nil {
		err = m.own.Close()
	}
	if m.source != nil {
		err = errors.Join(err, m.source.close())
	}
	for _, part := range []any{m.Encoder, m.Whole} {
		if c, ok := part.(io.Closer); ok {
			err = errors.Join(err, c.Close())
		}
	}
	for _, b := range m.blocks {
		err = errors.Join(err, b.Close())
	}
	return err
}
