// Package bert defines the encoder of Devlin et al. (2019) and its heads.
// RoBERTa, XLM-R and DistilBERT are the same network under other names.
package bert

import (
	"fmt"

	"github.com/sentiglot/sentiglot/internal/nn"
)

// Encoder is the stack of layers, without a head.
type Encoder struct {
	*Config
	Embedding *nn.Embedding
	norm      *nn.Norm
	layers    []layer
}

type layer struct {
	qkv, attended, up, down *nn.Linear
	attentionNorm, endNorm  *nn.Norm
}

// Load declares the encoder's weights.
func Load(c *Config, l *nn.Loader) *Encoder {
	f, width := c.family, c.Width
	tables := f.prefix + "embeddings."
	e := &Encoder{Config: c, norm: l.Norm("embedding.norm", width, c.Epsilon, tables+"LayerNorm"), Embedding: &nn.Embedding{
		Word:     l.Param("embedding.word", c.Words, width, tables+"word_embeddings.weight"),
		Position: l.Param("embedding.position", c.Positions, width, tables+"position_embeddings.weight"),
		Padding:  c.padding(),
	}}
	if c.Kinds > 0 {
		e.Embedding.Kind = l.Param("embedding.kind", c.Kinds, width, tables+"token_type_embeddings.weight")
	}
	// XLM-R base has twice MiniLM's error in int8. With qkv or down tolerant too, a
	// head on it changed over 3% of some languages' labels.
	small := width <= 512
	for i := range c.Layers {
		ours, theirs := fmt.Sprintf("layer.%d.", i), fmt.Sprintf("%s%s.layer.%d.", f.prefix, f.stack, i)
		e.layers = append(e.layers, layer{
			qkv:           l.Linear(nn.Linear{Tolerant: small}, ours+"qkv", 3*width, width, theirs+f.query, theirs+f.key, theirs+f.value),
			attended:      l.Linear(nn.Linear{Tolerant: true}, ours+"attended", width, width, theirs+f.attended),
			attentionNorm: l.Norm(ours+"attention_norm", width, c.Epsilon, theirs+f.attentionNorm),
			up:            l.Linear(nn.Linear{Tolerant: true}, ours+"up", c.Inner, width, theirs+f.up),
			down:          l.Linear(nn.Linear{GELU: true, Tolerant: small}, ours+"down", width, c.Inner, theirs+f.down),
			endNorm:       l.Norm(ours+"end_norm", width, c.Epsilon, theirs+f.endNorm),
		})
	}
	return e
}

// Forward encodes the batch and pools each text's tokens.
func (e *Encoder) Forward(p nn.Pass, pooling nn.Pooling) nn.Tensor {
	x := p.Dropout(p.Norm(p.Embed(e.Embedding), nil, e.norm, 0), e.Dropout)
	for i, l := range e.layers {
		// The first token's result needs only its own row of the last layer.
		first := pooling == nn.First && i == len(e.layers)-1
		attended := p.Attend(l.qkv.Forward(p, p.Share(x)), e.Heads, first, e.AttentionDropout)
		if first {
			x = p.Pool(x, nn.First)
		}
		x = p.Norm(l.attended.Forward(p, attended), x, l.attentionNorm, e.Dropout)
		x = p.Norm(l.down.Forward(p, l.up.Forward(p, p.Share(x))), x, l.endNorm, e.Dropout)
	}
	if pooling == nn.First {
		return x
	}
	return p.Pool(x, pooling)
}

// Linears returns the linear layers of the stack.
func (e *Encoder) Linears() (all []*nn.Linear) {
	for _, l := range e.layers {
		all = append(all, l.qkv, l.attended, l.up, l.down)
	}
	return all
}

// Classifier is the head that transformers puts on the first token.
type Classifier struct {
	Dense, Out *nn.Linear
}

// LoadClassifier declares the head's weights.
func (e *Encoder) LoadClassifier(l *nn.Loader, classes int) *Classifier {
	return e.classifier(l, l, classes)
}

// NewClassifier is LoadClassifier with a last layer drawn at random.
func (e *Encoder) NewClassifier(l *nn.Loader, classes int) *Classifier {
	return e.classifier(l, &nn.Loader{Find: func(string) (nn.Values, []int) { return nil, nil }, Random: l.Random}, classes)
}

func (e *Encoder) classifier(dense, out *nn.Loader, classes int) *Classifier {
	return &Classifier{
		Dense: dense.Linear(nn.Linear{Exact: true}, "classifier.dense", e.Width, e.Width, e.family.dense),
		Out:   out.Linear(nn.Linear{Exact: true}, "classifier.out", classes, e.Width, e.family.out),
	}
}

// Classify returns the network from tokens to the head's logits.
func (e *Encoder) Classify(head *Classifier) *nn.Network {
	return &nn.Network{Outputs: head.Out.Weight.Rows, Forward: func(p nn.Pass) nn.Tensor {
		x := e.Forward(p, nn.First)
		if e.family.dropsFirst {
			x = p.Dropout(x, e.HeadDropout)
		}
		x = p.Activate(head.Dense.Forward(p, x), e.family.activation)
		return head.Out.Forward(p, p.Dropout(x, e.HeadDropout))
	}}
}
