package model

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"path"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot/internal/cache"
	"github.com/sentiglot/sentiglot/internal/encoder/bert"
	"github.com/sentiglot/sentiglot/internal/hub"
	"github.com/sentiglot/sentiglot/internal/nn"
	"github.com/sentiglot/sentiglot/internal/prepare"
	"github.com/sentiglot/sentiglot/internal/tokenize"
	"github.com/sentiglot/sentiglot/internal/weights"
)

// tokenizerFiles are all those that a tokenizer may be made of.
// The first few are enough if the first is there.
var tokenizerFiles = []string{
	"tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json",
	"vocab.txt", "vocab.json", "merges.txt", "sentencepiece.bpe.model",
}

const modernTokenizerFiles = 3

// BERT is the Encoder in a transformers checkpoint. It alone can learn, and be exported.
type BERT struct {
	Config   *bert.Config
	Layers   *bert.Encoder
	Sentence *bert.Sentence
	// Classifier, if set, is the stock head, in place of one on the sentence vector.
	Classifier *bert.Classifier

	model    *Model
	merged   []*nn.Param // low-rank updates that are now part of the weights
	compiled []byte      // the tokenizer
}

// BERT returns the model's encoder if it is of that family, and otherwise nil.
func (m *Model) BERT() *BERT {
	b, _ := m.Encoder.(*BERT)
	return b
}

func openBERT(ctx context.Context, m *Model, name string) (_ Encoder, err error) {
	if m.source, err = findSource(ctx, name, m.options); err != nil {
		return nil, err
	}
	config, err := m.source.describe(ctx, "config.json")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has no config.json, so it is not a transformers checkpoint", m.source.Name)
	} else if err != nil {
		return nil, err
	}
	b := &BERT{model: m}
	if b.Config, err = bert.ParseConfig(config); err == nil && m.Format == 0 {
		m.Labels = b.Config.Labels()
	}
	return b, err
}

func (b *BERT) String() string {
	c := b.Config
	return fmt.Sprintf("%s, %d layers, %d wide, in windows of %d tokens", c.Type, c.Layers, c.Width, c.Window())
}

// loader returns a loader of the model's tensors: its own first, then its encoder's.
func (b *BERT) loader(ctx context.Context) *nn.Loader {
	m, l := b.model, new(nn.Loader)
	oldNames := strings.NewReplacer("LayerNorm.weight", "LayerNorm.gamma", "LayerNorm.bias", "LayerNorm.beta")
	l.Find = func(name string) (nn.Values, []int) {
		if values, shape := m.own.Find(name); values != nil || l.Err != nil {
			return values, shape
		}
		var f *weights.File
		if f, l.Err = m.source.weights(ctx, path.Dir(name)); l.Err != nil {
			return nil, nil
		}
		name = path.Base(name)
		for _, name := range []string{name, strings.TrimPrefix(name, b.Config.Prefix())} {
			if t := cmp.Or(f.Tensors[name], f.Tensors[oldNames.Replace(name)]); t != nil {
				return t, t.Shape
			}
		}
		return nil, nil
	}
	return l
}

// Load implements Encoder.
func (b *BERT) Load(ctx context.Context) (err error) {
	m, l := b.model, b.loader(ctx)
	b.Layers = bert.Load(b.Config, l)
	b.Sentence = b.Layers.Mean()
	if m.Labels != nil && m.Recipe != Head {
		b.Classifier = b.Layers.LoadClassifier(l, len(m.Labels))
	} else if b.Sentence, err = b.Layers.LoadSentence(func(name string) ([]byte, error) { return m.source.describe(ctx, name) }, l); err != nil {
		return err
	}
	if b.Sentence.Lower {
		m.Preparation = prepare.Then(m.Preparation, prepare.LowerCase)
	}
	if l.Err != nil {
		return l.Err
	}
	// On a model's first use each of these takes a while.
	tokenizer := make(chan error)
	go func() { tokenizer <- b.loadTokenizer(ctx) }()
	err = b.verify(ctx)
	return cmp.Or(err, <-tokenizer)
}

// verify checks the weights against their checksums, and sets the source's.
func (b *BERT) verify(ctx context.Context) error {
	s := b.model.source
	f, err := s.weights(ctx, ".")
	if err != nil {
		return err
	}
	h := sha256.New()
	if err := f.Sample(h); err != nil {
		return err
	}
	key := cache.Key{Source: s.place, Kind: "checksum", Stamp: fmt.Sprintf("%s %x", s.stamp(), h.Sum(nil))}
	sum, err := b.model.derive(key, func() ([]byte, error) { return s.checksum(f) })
	s.Checksum = string(sum)
	return err
}

// Embed implements Encoder.
func (b *BERT) Embed() *nn.Network { return b.Layers.Embed(b.Sentence) }

func (b *BERT) compile(ctx context.Context) ([]byte, error) {
	return tokenize.Compile(func(name string) ([]byte, error) { return b.model.source.read(ctx, name) })
}

func (b *BERT) loadTokenizer(ctx context.Context) (err error) {
	if s := b.model.source; b.compiled == nil {
		key := cache.Key{Source: s.place, Kind: "tokenizer", Stamp: fmt.Sprint(tokenize.Version, " ", s.stamp())}
		b.compiled, err = b.model.derive(key, func() ([]byte, error) { return b.compile(ctx) })
	}
	if errors.Is(err, hub.ErrUnavailable) && !b.model.options.Refresh {
		// transformers fetches these if they exist, but through a mirror does not
		// record that they do not. The result is not kept, since the hub may know better.
		optional := []string{"tokenizer.json", "special_tokens_map.json", "added_tokens.json"}
		b.compiled, err = tokenize.Compile(func(name string) ([]byte, error) {
			data, err := b.model.source.read(ctx, name)
			if errors.Is(err, hub.ErrUnavailable) && slices.Contains(optional, name) {
				err = fs.ErrNotExist
			}
			return data, err
		})
	}
	return err
}

// Reader implements Encoder.
func (b *BERT) Reader(ctx context.Context) (*Reader, error) {
	if err := b.loadTokenizer(ctx); err != nil {
		return nil, err
	}
	t, err := tokenize.Load(b.compiled)
	if err != nil {
		return nil, err
	}
	r := &Reader{Tokenize: t.Append, Unknown: new(t.Unknown())}
	r.Prefix, r.Suffix = t.Frame()
	r.Room = min(b.Config.Window(), cmp.Or(b.model.Window, math.MaxInt)) - len(r.Prefix) - len(r.Suffix)
	switch {
	case t.Size() > b.Config.Words:
		err = fmt.Errorf("its tokenizer has %d tokens and its word table only %d, so they do not belong together", t.Size(), b.Config.Words)
	case r.Room < 1 && b.model.Window > 0:
		err = fmt.Errorf("a window of %d tokens has no room for a text; give a larger --window", b.model.Window)
	case len(r.Prefix) == 0 || r.Room < 1:
		err = errors.New("its tokenizer starts a text with no special token, or its window has no room for one")
	}
	return r, err
}

// KeepLayers drops all but the first n layers. It comes before Load.
func (b *BERT) KeepLayers(n int) error {
	if n > b.Config.Layers {
		return fmt.Errorf("%s has only %d layers", b.model.Name, b.Config.Layers)
	}
	b.Config.Layers = n
	return setKeys(b.model.source.seen, "config.json", map[string]any{b.Config.LayersKey(): n})
}

// NewClassifier gives the model the stock head with a new last layer. The layer
// before it is kept if the checkpoint has one, as BERT's pooler.
func (b *BERT) NewClassifier(ctx context.Context, classes int, r *rand.Rand) error {
	m, l := b.model, b.loader(ctx)
	l.Random = r
	b.Classifier, b.Sentence, m.Hidden, m.Linear = b.Layers.NewClassifier(l, classes), b.Layers.Mean(), nil, nil
	maps.DeleteFunc(m.source.seen, func(name string, _ []byte) bool { return name != "config.json" }) // the sentence modules are gone
	return m.explain(l.Err)
}

// Merge folds any low-rank updates into the weights.
func (m *Model) Merge() {
	if b := m.BERT(); b != nil {
		b.merged = b.updates()
		for _, l := range b.Layers.Linears() {
			l.Merge()
		}
	}
}

// updates returns the low-rank updates, merged or not.
func (b *BERT) updates() []*nn.Param {
	params := slices.Clone(b.merged)
	for _, l := range b.Layers.Linears() {
		if l.Down != nil {
			params = append(params, l.Down.Weight, l.Up.Weight)
		}
	}
	return params
}

// standalone returns the tensors of a file that holds the encoder too.
func (b *BERT) standalone(ctx context.Context) (entries []weights.Entry, _ error) {
	b.model.Merge()
	for _, p := range nn.Trace(b.model.Classify()).Params {
		entries = append(entries, weights.Own(p))
	}
	files, err := b.files(ctx)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		entries = append(entries, weights.Raw(filePrefix+name, files[name]))
	}
	return entries, err
}

// files returns the encoder's configuration and tokenizer.
func (b *BERT) files(ctx context.Context) (map[string][]byte, error) {
	files := maps.Clone(b.model.source.seen)
	for i, name := range tokenizerFiles {
		if i >= modernTokenizerFiles && files[tokenizerFiles[0]] != nil {
			break
		}
		// Those that our tokenizer needs are at hand, since it has been built.
		if data, err := b.model.source.read(ctx, name); err == nil {
			files[name] = data
		} else if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, hub.ErrUnavailable) {
			return nil, err
		}
	}
	return files, nil
}
