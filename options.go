package sentiglot

import (
	"cmp"
	"fmt"
	"path/filepath"
	"runtime"

	"github.com/sentiglot/sentiglot/internal/device/cpu"
	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/label"
	"github.com/sentiglot/sentiglot/internal/model"
)

// Precision is the number format of the encoder's matrix products.
type Precision string

// The precisions. On a processor with no instructions for BF16, F32 stands in.
const (
	Int8 Precision = "int8"
	BF16 Precision = "bf16"
	F32  Precision = "f32"
)

// An Option changes how a model is found or run.
type Option func(*options)

type options struct {
	model.Options
	precision Precision
	threads   int
	labels    label.Map
}

func gather(opts []Option) options {
	o := options{Options: model.Options{Cache: model.DefaultCache()}}
	for _, set := range opts {
		set(&o)
	}
	return o
}

// WithPrecision sets the precision. The default is Int8 for scoring and for the
// recipes "head" and "lora", and the faster of the other two for other training.
func WithPrecision(p Precision) Option { return func(o *options) { o.precision = p } }

// WithThreads sets how many cores a model uses at most, over all calls at once.
// The default is runtime.GOMAXPROCS, which respects a container's limit.
func WithThreads(n int) Option { return func(o *options) { o.threads = n } }

// WithCache keeps downloads and packed weights under the given folder, in place
// of the Hugging Face cache and the user's cache folder.
func WithCache(folder string) Option {
	return func(o *options) {
		o.Hub.Cache, o.Cache = filepath.Join(folder, "hub"), filepath.Join(folder, "packed")
	}
}

// Offline forbids downloads.
func Offline() Option { return func(o *options) { o.Hub.Offline = true } }

// WithDownloadProgress has report called as each file downloads. The total is
// -1 while it is unknown.
func WithDownloadProgress(report func(file string, done, total int64)) Option {
	return func(o *options) { o.Hub.Progress = report }
}

// WithEncoder says where a model's encoder is, if not where it was in training:
// a folder, or a hub name. Its weights must be the same.
func WithEncoder(name string) Option { return func(o *options) { o.Encoder = name } }

// WithVectors names the file of word vectors for the recipe "bilstm". With a
// model that has vectors it says where they are now, and they must be the same.
func WithVectors(path string) Option { return func(o *options) { o.Vectors = path } }

// WithLabels renames a model's labels. A key is a label's name, and "0" also
// stands for "LABEL_0". Labels that get the same name become one, with the sum
// of their probabilities.
func WithLabels(names map[string]string) Option {
	return func(o *options) {
		o.labels = label.Map{}
		for from, to := range names {
			o.labels[label.Key(from)] = to
		}
	}
}

// maxThreads is far above any machine's cores.
const maxThreads = 1024

// device says how to compute, with weights that stay as they are or that learn.
func (o options) device(learning bool) (s cpu.Settings, err error) {
	if s.Path, err = kernel.Chosen(); err != nil {
		return s, err
	}
	if s.Threads = cmp.Or(o.threads, runtime.GOMAXPROCS(0)); s.Threads < 1 || s.Threads > maxThreads {
		return s, fmt.Errorf("the number of threads must be from 1 to %d", maxThreads)
	}
	switch p := o.precision; {
	case p == F32:
		s.Type = kernel.F32
	case p == BF16:
		s.Type = s.Path.Native(kernel.BF16)
	case p == "" && learning:
		s.Type = s.Path.Fastest
	case (p == "" || p == Int8) && !learning:
		s.Type = kernel.Int8
	default:
		return s, fmt.Errorf("cannot use the precision %q; scoring, head and lora take int8, bf16 or f32, and other recipes the last two", p)
	}
	return s, nil
}
