package tokenize

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
)

// Before tokenizer.json, a checkpoint held only a vocabulary and some settings,
// and its class in transformers supplied the stages. This file does the same.

// legacyConfig is tokenizer_config.json, or its part special_tokens_map.json.
type legacyConfig struct {
	Class          string            `json:"tokenizer_class"`
	Lowercase      *bool             `json:"do_lower_case"`
	Chinese        *bool             `json:"tokenize_chinese_chars"`
	StripAccents   *bool             `json:"strip_accents"`
	AddPrefixSpace bool              `json:"add_prefix_space"`
	Added          map[int]addedSpec `json:"added_tokens_decoder"`

	BOS        legacyToken     `json:"bos_token"`
	EOS        legacyToken     `json:"eos_token"`
	UNK        legacyToken     `json:"unk_token"`
	SEP        legacyToken     `json:"sep_token"`
	PAD        legacyToken     `json:"pad_token"`
	CLS        legacyToken     `json:"cls_token"`
	Mask       legacyToken     `json:"mask_token"`
	Additional []legacyToken   `json:"additional_special_tokens"`
	Extra      json.RawMessage `json:"extra_special_tokens"`
}

// A legacyToken is written as an added token, or as its content alone.
type legacyToken addedSpec

func (t *legacyToken) UnmarshalJSON(data []byte) error {
	if data[0] == '{' {
		return json.Unmarshal(data, (*addedSpec)(t))
	}
	return json.Unmarshal(data, &t.Content)
}

func (read files) legacySpec() (*spec, error) {
	data, found, err := read.text("vocab.txt")
	if err != nil {
		return nil, err
	}
	if found {
		return read.bertSpec(string(data))
	}
	var vocab vocabulary
	if found, err = read.json("vocab.json", &vocab); !found {
		return nil, cmp.Or(err, errors.New("the checkpoint has no tokenizer.json, vocab.txt or vocab.json; "+
			"save_pretrained in transformers writes the first"))
	}
	return read.robertaSpec(vocab)
}

func (read files) bertSpec(lines string) (*spec, error) {
	config := legacyConfig{
		UNK: legacyToken{Content: "[UNK]"}, SEP: legacyToken{Content: "[SEP]"}, PAD: legacyToken{Content: "[PAD]"},
		CLS: legacyToken{Content: "[CLS]"}, Mask: legacyToken{Content: "[MASK]"},
	}
	s, err := read.configure(&config, "BertTokenizer", "DistilBertTokenizer", "ElectraTokenizer")
	if err != nil {
		return nil, err
	}
	s.Normalizer = &stageSpec{
		Type: "BertNormalizer", CleanText: true, Chinese: valueOr(config.Chinese, true),
		StripAccents: config.StripAccents, Lowercase: valueOr(config.Lowercase, true),
	}
	s.PreTokenizer = &stageSpec{Type: "BertPreTokenizer"}
	s.Model = modelSpec{Type: "WordPiece", UnknownToken: &config.UNK.Content, Continued: "##"}
	vocab := &s.Model.Vocab
	for line := range strings.Lines(lines) {
		vocab.entries = append(vocab.entries, entry{strings.TrimRight(line, "\r\n"), int32(len(vocab.entries))})
	}
	return s, nil
}

func (read files) robertaSpec(vocab vocabulary) (*spec, error) {
	start, end := legacyToken{Content: "<s>"}, legacyToken{Content: "</s>"}
	config := legacyConfig{
		BOS: start, CLS: start, EOS: end, SEP: end,
		UNK: legacyToken{Content: "<unk>"}, PAD: legacyToken{Content: "<pad>"}, Mask: legacyToken{Content: "<mask>"},
	}
	s, err := read.configure(&config, "RobertaTokenizer")
	if err != nil {
		return nil, err
	}
	data, found, err := read.text("merges.txt")
	if !found {
		return nil, cmp.Or(err, errors.New("the checkpoint has vocab.json but no merges.txt"))
	}
	s.PreTokenizer = &stageSpec{Type: "ByteLevel", AddPrefixSpace: &config.AddPrefixSpace}
	s.Model = modelSpec{Type: "BPE", Vocab: vocab}
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimRight(line, "\r\n"); line == "" {
			continue
		}
		if err := s.Model.Merges.addLine(line); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// configure reads the settings over the defaults in config, and returns a spec
// with the added tokens and the post-processor. Other classes than those named
// use the same files in other ways.
func (read files) configure(config *legacyConfig, classes ...string) (*spec, error) {
	if _, err := read.json("tokenizer_config.json", config); err != nil {
		return nil, err
	}
	if config.Class == "" {
		var model struct {
			Class string `json:"tokenizer_class"`
		}
		if _, err := read.json("config.json", &model); err != nil {
			return nil, err
		}
		config.Class = model.Class
	}
	if config.Class != "" && !slices.Contains(classes, strings.TrimSuffix(config.Class, "Fast")) {
		return nil, unsupported("the tokenizer class %q without tokenizer.json", config.Class)
	}

	// Two more files held what added_tokens_decoder does now.
	var ids map[string]int
	if config.Added == nil {
		if _, err := read.json("special_tokens_map.json", config); err != nil {
			return nil, err
		}
		if _, err := read.json("added_tokens.json", &ids); err != nil {
			return nil, err
		}
		config.Added = map[int]addedSpec{}
	}
	var extra []legacyToken
	_ = json.Unmarshal(config.Extra, &extra) // may be absent, or an empty object
	special := slices.Concat(
		[]legacyToken{config.BOS, config.EOS, config.UNK, config.SEP, config.PAD, config.CLS, config.Mask},
		config.Additional, extra)
	for content, id := range ids {
		isSpecial := slices.ContainsFunc(special, func(t legacyToken) bool { return t.Content == content })
		config.Added[id] = addedSpec{Content: content, Normalized: !isSpecial}
	}

	s := &spec{PostProcessor: &processorSpec{
		Type: "BertProcessing", CLS: framingToken{content: config.CLS.Content}, SEP: framingToken{content: config.SEP.Content},
	}}
	for _, id := range slices.Sorted(maps.Keys(config.Added)) {
		s.AddedTokens = append(s.AddedTokens, config.Added[id])
	}
	for _, token := range special {
		if !slices.ContainsFunc(s.AddedTokens, func(a addedSpec) bool { return a.Content == token.Content }) {
			s.AddedTokens = append(s.AddedTokens, addedSpec(token))
		}
	}
	return s, nil
}
