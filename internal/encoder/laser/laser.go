// Package laser is the sentence encoder of Artetxe and Schwenk (2019), and its
// successor LASER2: word pieces, a stack of bidirectional LSTMs, and the maximum
// over the tokens. The two differ in their weights and in how they read text.
package laser

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/sentiglot/sentiglot/internal/nn"
	"github.com/sentiglot/sentiglot/internal/weights"
)

// An Encoder is the network of a checkpoint, with its dictionary.
type Encoder struct {
	// Version is 1 or 2.
	Version int

	embedding nn.Embedding
	layers    []*nn.LSTM

	dictionary   map[string]any // ids, which are checked to be ints within the word table
	end, unknown int32
}

// Load declares the network in a checkpoint, whose weights it does not yet read.
func Load(f *weights.File) (*Encoder, error) {
	var parts [3]*weights.Dict
	for i, key := range []string{"params", "model", "dictionary"} {
		if parts[i], _ = f.Object.Items[key].(*weights.Dict); parts[i] == nil {
			return nil, fmt.Errorf("%s has no %q, so it is not LASER1 or LASER2; for a transformers checkpoint, name its folder", f.Name, key)
		}
	}
	if err := f.Adopt(parts[1]); err != nil {
		return nil, err
	}
	params, e := parts[0].Items, &Encoder{dictionary: parts[2].Items}
	size := func(key string, otherwise int) int {
		n, _ := params[key].(int)
		return cmp.Or(n, otherwise)
	}
	words, inputs, units, layers := size("num_embeddings", 0), size("embed_dim", 320), size("hidden_size", 512), size("num_layers", 1)
	if min(words, inputs, units, layers) < 1 || params["bidirectional"] != true {
		return nil, errors.New("its params are not those of a bidirectional LSTM")
	}

	l := &nn.Loader{Find: f.Find}
	e.embedding = nn.Embedding{Word: l.Param("embed_tokens.weight", words, inputs), Padding: -1}
	for k := 0; k < layers && l.Err == nil; k++ {
		layer := new(nn.LSTM)
		for direction, suffix := range []string{"", "_reverse"} {
			linear := func(kind string, inputs int) *nn.Linear {
				name := fmt.Sprintf("_%s_l%d%s", kind, k, suffix)
				return &nn.Linear{Weight: l.Param("lstm.weight"+name, 4*units, inputs), Bias: l.Vector("lstm.bias"+name, 4*units, 0)}
			}
			layer.Input[direction], layer.Recurrent[direction] = linear("ih", inputs), linear("hh", units)
		}
		e.layers, inputs = append(e.layers, layer), 2*units
	}
	return e, cmp.Or(l.Err, e.checkDictionary(words))
}

// checkDictionary also tells the version, from how the pieces mark a word.
func (e *Encoder) checkDictionary(words int) error {
	lead := 0
	for piece, value := range e.dictionary {
		if id, ok := value.(int); !ok || id < 0 || id >= words {
			return fmt.Errorf("its dictionary gives %.40q no row of its word table", piece)
		}
		if strings.HasPrefix(piece, "▁") {
			lead++
		} else if strings.HasSuffix(piece, "@@") {
			lead--
		}
	}
	if e.dictionary["</s>"] == nil || e.dictionary["<unk>"] == nil {
		return errors.New("its dictionary lacks </s> or <unk>")
	}
	if e.Version, e.end, e.unknown = 1, e.id("</s>"), e.id("<unk>"); lead > 0 {
		e.Version = 2
	}
	return nil
}

func (e *Encoder) id(piece string) int32 {
	if id, ok := e.dictionary[piece].(int); ok {
		return int32(id)
	}
	return e.unknown
}

// End returns the token that follows each text.
func (e *Encoder) End() int32 { return e.end }

func (e *Encoder) width() int { return 2 * e.layers[0].Units() }

func (e *Encoder) String() string {
	return fmt.Sprintf("LASER%d, %d bidirectional LSTM layers, %d wide", e.Version, len(e.layers), e.width())
}

// Embed returns the network from tokens to sentence vectors, which are not normalised.
func (e *Encoder) Embed() *nn.Network {
	return &nn.Network{Outputs: e.width(), Forward: func(p nn.Pass) nn.Tensor {
		x := p.Embed(&e.embedding)
		for _, layer := range e.layers {
			x = p.LSTM(x, layer)
		}
		return p.Pool(x, nn.Max)
	}}
}
