package bert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sentiglot/sentiglot/internal/nn"
)

// A family is what differs between architectures: mostly transformers' names.
type family struct {
	class, prefix, stack        string
	query, key, value, attended string
	attentionNorm               string
	up, down, endNorm           string
	dense, out                  string
	activation                  nn.Activation
	dropsFirst, skipsPadding    bool
}

var families = func() map[string]family {
	bert := family{
		class: "Bert", prefix: "bert.", stack: "encoder",
		query: "attention.self.query", key: "attention.self.key", value: "attention.self.value",
		attended: "attention.output.dense", attentionNorm: "attention.output.LayerNorm",
		up: "intermediate.dense", down: "output.dense", endNorm: "output.LayerNorm",
		dense: "bert.pooler.dense", out: "classifier", activation: nn.Tanh,
	}
	roberta := func(class string) family {
		f := bert
		f.class, f.prefix, f.dense, f.out = class, "roberta.", "classifier.dense", "classifier.out_proj"
		f.dropsFirst, f.skipsPadding = true, true
		return f
	}
	return map[string]family{
		"bert": bert, "roberta": roberta("Roberta"), "xlm-roberta": roberta("XLMRoberta"), "camembert": roberta("Camembert"),
		"distilbert": {
			class: "DistilBert", prefix: "distilbert.", stack: "transformer",
			query: "attention.q_lin", key: "attention.k_lin", value: "attention.v_lin",
			attended: "attention.out_lin", attentionNorm: "sa_layer_norm",
			up: "ffn.lin1", down: "ffn.lin2", endNorm: "output_layer_norm",
			dense: "pre_classifier", out: "classifier", activation: nn.ReLU,
		},
	}
}()

const classifierSuffix = "ForSequenceClassification"

// Config is a checkpoint's config.json.
type Config struct {
	Type             string  `json:"model_type"`
	Words            int     `json:"vocab_size"`
	Positions        int     `json:"max_position_embeddings"`
	Kinds            int     `json:"type_vocab_size"`
	Width            int     `json:"hidden_size"`
	Inner            int     `json:"intermediate_size"`
	Layers           int     `json:"num_hidden_layers"`
	Heads            int     `json:"num_attention_heads"`
	Epsilon          float32 `json:"layer_norm_eps"`
	Dropout          float32 `json:"hidden_dropout_prob"`
	AttentionDropout float32 `json:"attention_probs_dropout_prob"`
	HeadDropout      float32 `json:"classifier_dropout"`
	Pad              int32   `json:"pad_token_id"`

	Activation    string            `json:"hidden_act"`
	PositionType  string            `json:"position_embedding_type"`
	Decoder       bool              `json:"is_decoder"`
	Architectures []string          `json:"architectures"`
	Problem       string            `json:"problem_type"`
	LabelNames    map[string]string `json:"id2label"`
	LabelCount    int               `json:"num_labels"`

	family family
}

// distilNames gives BERT's name for each of DistilBERT's settings.
var distilNames = map[string]string{
	"dim": "hidden_size", "hidden_dim": "intermediate_size", "n_layers": "num_hidden_layers", "n_heads": "num_attention_heads",
	"activation": "hidden_act", "dropout": "hidden_dropout_prob", "attention_dropout": "attention_probs_dropout_prob",
	"seq_classif_dropout": "classifier_dropout",
}

// ParseConfig reads a config.json, and refuses a network that we do not compute.
func ParseConfig(data []byte) (*Config, error) {
	var fields map[string]any
	if err := json.Unmarshal(data, &fields); err != nil {
		return nil, fmt.Errorf("config.json is damaged: %w", err)
	}
	kind, _ := fields["model_type"].(string)
	f, ok := families[kind]
	if !ok {
		return nil, fmt.Errorf("the architecture %q is not implemented; choose a model of type %s", kind, strings.Join(slices.Sorted(maps.Keys(families)), ", "))
	}
	if kind == "distilbert" {
		for theirs, ours := range distilNames {
			fields[ours] = fields[theirs]
		}
		fields["type_vocab_size"], fields["layer_norm_eps"] = 0, nil
		data, _ = json.Marshal(fields)
	}
	// The defaults are those of transformers.
	c := &Config{Positions: 512, Kinds: 2, Epsilon: 1e-12, Dropout: 0.1, AttentionDropout: 0.1, HeadDropout: -1, Pad: 1, LabelCount: 2, family: f}
	if err := json.Unmarshal(data, c); err != nil {
		return nil, fmt.Errorf("config.json is damaged: %w", err)
	}
	if c.HeadDropout < 0 {
		c.HeadDropout = c.Dropout
	}
	return c, c.check()
}

func (c *Config) check() error {
	unsupported := func(what string) error {
		return fmt.Errorf("config.json asks for %s, which is not implemented; choose another model", what)
	}
	const most, mostLayers, mostLabels = 1 << 24, 1000, 1 << 16
	switch {
	case cmp.Or(c.Activation, "gelu") != "gelu":
		return unsupported(fmt.Sprintf("the activation %q", c.Activation))
	case cmp.Or(c.PositionType, "absolute") != "absolute":
		return unsupported(fmt.Sprintf("%q positions", c.PositionType))
	case c.Decoder:
		return unsupported("a decoder")
	case c.Layers > mostLayers:
		return unsupported(fmt.Sprintf("more than %d layers", mostLayers))
	case c.LabelCount > mostLabels:
		return unsupported(fmt.Sprintf("more than %d labels", mostLabels))
	case min(c.Words, c.Width, c.Inner, c.Layers, c.Heads, c.Kinds+1, c.Window(), int(c.padding())+2) < 1,
		max(c.Words, c.Width, c.Inner, c.Positions, c.Kinds) > most, c.Width%c.Heads != 0,
		max(c.Dropout, c.AttentionDropout, c.HeadDropout) >= 1, min(c.Dropout, c.AttentionDropout, c.Epsilon) < 0:
		return errors.New("config.json is damaged: its sizes are missing or impossible")
	}
	return nil
}

func (c *Config) padding() int32 {
	if c.family.skipsPadding {
		return c.Pad
	}
	return -1
}

// Window is the most tokens in one text: what the position table has room for.
func (c *Config) Window() int { return c.Positions - int(c.padding()) - 1 }

// LayersKey is the name of Layers in the checkpoint's config.json.
func (c *Config) LayersKey() string {
	if c.Type == "distilbert" {
		return "n_layers"
	}
	return "num_hidden_layers"
}

// Prefix starts the names of the encoder's tensors in a checkpoint with a head.
func (c *Config) Prefix() string { return c.family.prefix }

// Class returns transformers' name for this architecture, with or without a head.
func (c *Config) Class(classifier bool) string {
	if classifier {
		return c.family.class + classifierSuffix
	}
	return c.family.class + "Model"
}

// Labels returns the class names of a checkpoint that picks one class for each
// text, and nil for any other.
func (c *Config) Labels() []string {
	count := cmp.Or(len(c.LabelNames), c.LabelCount)
	classifier := slices.ContainsFunc(c.Architectures, func(name string) bool { return strings.HasSuffix(name, classifierSuffix) })
	if !classifier || count < 2 || cmp.Or(c.Problem, "single_label_classification") != "single_label_classification" {
		return nil
	}
	labels := make([]string, count)
	for i := range labels {
		labels[i] = cmp.Or(c.LabelNames[strconv.Itoa(i)], fmt.Sprint("LABEL_", i))
	}
	return labels
}

// RoBERTa reports whether the network is RoBERTa, XLM-R or CamemBERT.
func (c *Config) RoBERTa() bool { return c.family.skipsPadding }
