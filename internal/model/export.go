package model

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/sentiglot/sentiglot/internal/atomicfile"
	"github.com/sentiglot/sentiglot/internal/encoder/bert"
	"github.com/sentiglot/sentiglot/internal/nn"
	"github.com/sentiglot/sentiglot/internal/prepare"
	"github.com/sentiglot/sentiglot/internal/weights"
)

// Exports holds the ways to write an opened model out, by the format's name.
var Exports = map[string]func(*Model, context.Context, string) error{"hf": (*Model).exportFolder, "standalone": (*Model).exportFile}

func (m *Model) loadForExport(ctx context.Context, path string) error {
	if m.Labels == nil {
		return m.NoHead()
	}
	if m.BERT() == nil {
		return fmt.Errorf("%s is no transformer, so it cannot be exported; a ready model is in the program, and a model file can be copied, with any encoder or vectors that `model info` names", m.Name)
	}
	if err := m.NotAt(path); err != nil {
		return err
	}
	return m.Fetch(ctx)
}

// exportFile writes one file that holds the encoder too.
func (m *Model) exportFile(ctx context.Context, path string) error {
	if err := m.loadForExport(ctx, path); err != nil {
		return err
	}
	if m.Standalone = true; m.Recipe == "" {
		m.Recipe = Finetune // which is what someone else's classifier amounts to
	}
	return m.Save(ctx, path)
}

// exportFolder writes a new folder that transformers loads as a classifier or,
// for a head on sentence vectors, that sentence-transformers loads as an
// encoder whose vectors are the logits. The temperature and shift go into the weights.
func (m *Model) exportFolder(ctx context.Context, folder string) error {
	if entries, err := os.ReadDir(folder); len(entries) > 0 || err != nil && !os.IsNotExist(err) {
		return fmt.Errorf("%s exists; name a new or empty folder", folder)
	}
	if err := m.loadForExport(ctx, folder); err != nil {
		return err
	}
	b := m.BERT()
	files, err := b.files(ctx)
	if err != nil {
		return err
	}
	// A sentence encoder has a setting of its own for lower case.
	if m.Preparation != prepare.None && (m.Preparation != prepare.LowerCase || b.Classifier != nil) {
		if err := statePreparation(files, m.Preparation); err != nil {
			return err
		}
	}
	m.Merge()
	tensors := map[string][]weights.Entry{}
	if b.Classifier != nil {
		b.Classifier.Out.Calibrate(m.Temperature, m.Shift)
	} else if err := m.addHeadModule(files); err != nil {
		return err
	}
	for _, p := range nn.Trace(m.Classify()).Params {
		for _, e := range weights.Foreign(p) {
			module := path.Dir(e.Name)
			if e.Name = path.Base(e.Name); b.Classifier == nil {
				e.Name = strings.TrimPrefix(e.Name, b.Config.Prefix())
			}
			tensors[module] = append(tensors[module], e)
		}
	}
	if err := m.stateHead(files); err != nil {
		return err
	}
	return writeFolder(filepath.Clean(folder), files, tensors)
}

// statePreparation has the tokenizer in files take texts through the steps first.
func statePreparation(files map[string][]byte, steps string) error {
	refusal := fmt.Errorf("the model has the preparation %s, which its transformers folder cannot say; use --format standalone", steps)
	var normalizers []any
	for step := range strings.SplitSeq(steps, ",") {
		switch step {
		case prepare.LowerCase:
			normalizers = append(normalizers, map[string]any{"type": "Lowercase"})
		case prepare.Social:
			for _, rule := range prepare.SocialRules {
				normalizers = append(normalizers, map[string]any{"type": "Replace", "pattern": map[string]any{"Regex": rule.Stated()}, "content": rule.With})
			}
		default:
			return refusal
		}
	}
	var tokenizer struct {
		Normalizer *json.RawMessage
		Added      []struct{ Content string } `json:"added_tokens"`
	}
	if json.Unmarshal(files["tokenizer.json"], &tokenizer) != nil {
		return refusal
	} else if tokenizer.Normalizer != nil {
		normalizers = append(normalizers, tokenizer.Normalizer)
	}
	// Any class but this one may build its own normalizer. It has to be told the special tokens.
	config := map[string]any{"tokenizer_class": "PreTrainedTokenizerFast"}
	for _, token := range tokenizer.Added {
		if part := specialTokens[token.Content]; part != "" && config[part] == nil && !bytes.Contains(files["tokenizer_config.json"], []byte(`"`+part+`"`)) {
			config[part] = token.Content
		}
	}
	sequence := map[string]any{"type": "Sequence", "normalizers": normalizers}
	return errors.Join(setKeys(files, "tokenizer_config.json", config), setKeys(files, "tokenizer.json", map[string]any{"normalizer": sequence}))
}

// specialTokens gives the parts that those of BERT and of RoBERTa play.
var specialTokens = map[string]string{
	"[PAD]": "pad_token", "[UNK]": "unk_token", "[CLS]": "cls_token", "[SEP]": "sep_token", "[MASK]": "mask_token",
	"<pad>": "pad_token", "<unk>": "unk_token", "<s>": "cls_token", "</s>": "sep_token", "<mask>": "mask_token",
}

// setKeys changes some keys of a JSON file, which it makes if need be. A nil value
// removes its key.
func setKeys(files map[string][]byte, name string, values map[string]any) (err error) {
	var old map[string]json.RawMessage
	if files[name] != nil {
		if err := json.Unmarshal(files[name], &old); err != nil {
			return fmt.Errorf("%s is damaged: %w", name, err)
		}
	}
	fields := map[string]any{}
	for key, value := range old {
		fields[key] = value
	}
	maps.Copy(fields, values)
	maps.DeleteFunc(fields, func(_ string, value any) bool { return value == nil })
	files[name], err = json.Marshal(fields)
	return err
}

// stateHead has the config.json in files describe the model's head and labels.
func (m *Model) stateHead(files map[string][]byte) (err error) {
	b := m.BERT()
	names, numbers := map[int]string{}, map[string]int{}
	for i, name := range m.Labels {
		names[i], numbers[name] = name, i
	}
	if err := setKeys(files, "config.json", map[string]any{
		"architectures": []string{b.Config.Class(b.Classifier != nil)}, "dtype": "float32", "id2label": names, "label2id": numbers,
		"_name_or_path": nil, "num_labels": nil, "_num_labels": nil, "problem_type": nil, "torch_dtype": nil,
	}); err != nil {
		return err
	}
	files["config.json"], err = json.MarshalIndent(json.RawMessage(files["config.json"]), "", "  ")
	return err
}

// addHeadModule makes each layer of the head one more dense module of a sentence encoder.
func (m *Model) addHeadModule(files map[string][]byte) error {
	b := m.BERT()
	const types = "sentence_transformers.models."
	modules := []bert.Module{{Name: "0", Type: types + "Transformer"}, {Index: 1, Name: "1", Path: "1_Pooling", Type: types + "Pooling"}}
	configs := map[string]any{"sentence_bert_config.json": map[string]any{"max_seq_length": b.Config.Window(), "do_lower_case": m.Preparation == prepare.LowerCase}}
	if files["modules.json"] == nil {
		configs["1_Pooling/config.json"] = map[string]any{"word_embedding_dimension": b.Config.Width, "pooling_mode_mean_tokens": true}
	} else if err := json.Unmarshal(files["modules.json"], &modules); err != nil {
		return err
	}
	m.Linear.Calibrate(m.Temperature, m.Shift)
	for _, l := range m.head() {
		folder, activation := fmt.Sprint(len(modules), "_Dense"), "linear.Identity"
		if l == m.Hidden {
			activation = "activation.ReLU"
		}
		modules = append(modules, bert.Module{Index: len(modules), Name: fmt.Sprint(len(modules)), Path: folder, Type: types + "Dense"})
		configs[folder+"/config.json"] = map[string]any{
			"in_features": l.Weight.Cols, "out_features": l.Weight.Rows, "bias": true, "activation_function": "torch.nn.modules." + activation,
		}
		l.Weight.Foreign, l.Bias.Foreign = []string{folder + "/linear.weight"}, []string{folder + "/linear.bias"}
	}
	configs["modules.json"] = modules
	var err error
	for name, config := range configs {
		if files[name], err = json.MarshalIndent(config, "", "  "); err != nil {
			break
		}
	}
	return err
}

// writeFolder makes a folder appear whole or not at all.
func writeFolder(folder string, files map[string][]byte, tensors map[string][]weights.Entry) error {
	return atomicfile.WriteFolder(folder, func(draft string) (err error) {
		write := func(name string, contents func(io.Writer) error) {
			at := filepath.Join(draft, filepath.FromSlash(name))
			if err == nil {
				err = os.MkdirAll(filepath.Dir(at), 0o777)
			}
			if err == nil {
				err = atomicfile.Write(at, contents)
			}
		}
		for name, data := range files {
			write(name, weights.Raw(name, data).Write)
		}
		for module, entries := range tensors {
			write(path.Join(module, weightsFile), func(w io.Writer) error { return weights.Write(w, map[string]string{"format": "pt"}, entries) })
		}
		return err
	})
}
