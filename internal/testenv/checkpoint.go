package testenv

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sentiglot/sentiglot/internal/encoder/bert"
	"github.com/sentiglot/sentiglot/internal/nn"
	"github.com/sentiglot/sentiglot/internal/weights"
)

// Deviation is that of a checkpoint's weights.
const Deviation = 0.15

// TinyCheckpoint writes a folder with a seeded BERT classifier of negative,
// neutral and positive. It reads letter by letter, in windows of 64 tokens.
func TinyCheckpoint(t testing.TB) string { return Checkpoint(t, nil) }

// Checkpoint is TinyCheckpoint with changes to its config.json.
func Checkpoint(t testing.TB, changes map[string]any) string {
	t.Helper()
	vocabulary := strings.Fields("[PAD] [UNK] [CLS] [SEP] [MASK]")
	for _, letter := range "abcdefghijklmnopqrstuvwxyz0123456789.,!?" {
		vocabulary = append(vocabulary, string(letter), "##"+string(letter))
	}
	fields := map[string]any{
		"model_type": "bert", "architectures": []string{"BertForSequenceClassification"}, "vocab_size": len(vocabulary),
		"hidden_size": 32, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2, "max_position_embeddings": 64,
		"id2label": map[int]string{0: "negative", 1: "neutral", 2: "positive"},
	}
	maps.Copy(fields, changes)
	config, _ := json.Marshal(fields)
	c, err := bert.ParseConfig(config)
	if err != nil {
		t.Fatal(err)
	}
	net, entries := Network(c, max(2, len(c.Labels())), Deviation), []weights.Entry(nil)
	for _, p := range nn.Trace(net).Params {
		entries = append(entries, weights.Foreign(p)...)
	}
	var tensors bytes.Buffer
	if err := weights.Write(&tensors, map[string]string{"format": "pt"}, entries); err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	for name, data := range map[string][]byte{
		"config.json": config, "model.safetensors": tensors.Bytes(), "vocab.txt": []byte(strings.Join(vocabulary, "\n") + "\n"),
		"tokenizer_config.json": []byte(`{"do_lower_case": true, "tokenizer_class": "BertTokenizer"}`),
	} {
		if err := os.WriteFile(filepath.Join(folder, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

// Network returns a classifier with seeded weights of the given deviation.
// Biases and gains vary too, so that a test notices one that is left out.
func Network(c *bert.Config, classes int, deviation float64) *nn.Network {
	l := &nn.Loader{Find: func(string) (nn.Values, []int) { return nil, nil }, Random: rand.New(rand.NewPCG(1, 1))}
	encoder := bert.Load(c, l)
	net := encoder.Classify(encoder.LoadClassifier(l, classes))
	for _, p := range nn.Trace(net).Params {
		values := p.Values.(nn.Floats)
		for i := range values {
			values[i] += float32(l.Random.NormFloat64() * deviation)
		}
	}
	return net
}
