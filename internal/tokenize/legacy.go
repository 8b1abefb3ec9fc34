package tokenize

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// Before tokenizer.json, a checkpoint held only a vocabulary and some settings,
// and its class in transformers supplied the stages. This file does the same.

// legacyConfig is tokenizer_config.json, or its part special_tokens_map.json.
type legacyConfig struct {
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

// A legacyForm is a vocabulary file, and the classes that read it as build does.
// Other classes use the same files in other ways.
type legacyForm struct {
	file    string
	classes []string
	build   func(read files, vocabulary []byte, class string) (*spec, error)
}

var legacyForms = []legacyForm{
	{"vocab.txt", []string{"BertTokenizer", "DistilBertTokenizer", "ElectraTokenizer"}, files.bertSpec},
	{"vocab.json", []string{"RobertaTokenizer"}, files.robertaSpec},
	{"sentencepiece.bpe.model", []string{"XLMRobertaTokenizer", "CamembertTokenizer"}, files.fairseqSpec},
}

// legacySpec asks first for the file that transformers would, since a cache
// that it filled knows of no other.
func (read files) legacySpec() (*spec, error) {
	var config struct {
		Class string `json:"tokenizer_class"`
		Type  string `json:"model_type"`
	}
	for _, name := range []string{"tokenizer_config.json", "config.json"} {
		if _, err := read.json(name, &config); err != nil {
			return nil, err
		} else if config.Class != "" {
			break
		}
	}
	class := strings.TrimSuffix(config.Class, "Fast")
	likely := cmp.Or(class, strings.ReplaceAll(config.Type, "-", "")+"Tokenizer")
	forms := legacyForms
	for _, form := range legacyForms {
		if i := slices.IndexFunc(form.classes, func(c string) bool { return strings.EqualFold(c, likely) }); i >= 0 {
			likely, forms = form.classes[i], append([]legacyForm{form}, forms...)
		}
	}
	for _, form := range forms {
		switch data, err := read(form.file); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, err
		case class != "" && !slices.Contains(form.classes, class):
			return nil, unsupported("the tokenizer class %q without tokenizer.json", config.Class)
		case !strings.HasSuffix(form.file, ".model") && !utf8.Valid(data):
			return nil, notText(form.file)
		default:
			return form.build(read, data, likely)
		}
	}
	return nil, errors.New("the checkpoint has no tokenizer.json, vocab.txt, vocab.json or sentencepiece.bpe.model; " +
		"save_pretrained in transformers writes the first")
}

func (read files) bertSpec(lines []byte, _ string) (*spec, error) {
	config := legacyConfig{
		UNK: legacyToken{Content: "[UNK]"}, SEP: legacyToken{Content: "[SEP]"}, PAD: legacyToken{Content: "[PAD]"},
		CLS: legacyToken{Content: "[CLS]"}, Mask: legacyToken{Content: "[MASK]"},
	}
	s, err := read.configure(&config)
	if err != nil {
		return nil, err
	}
	s.Normalizer = &stageSpec{
		Type: "BertNormalizer", CleanText: true, Chinese: valueOr(config.Chinese, true),
		StripAccents: config.StripAccents, Lowercase: valueOr(config.Lowercase, true),
	}
	s.PreTokenizer = &stageSpec{Type: "BertPreTokenizer"}
	s.Model = modelSpec{Type: "WordPiece", UnknownToken: &config.UNK.Content, Continued: "##"}
	if bytes.Count(bytes.TrimSuffix(lines, []byte("\n")), []byte("\n"))+1 >= maxValue {
		return nil, errVocabularySize
	}
	vocab := &s.Model.Vocab
	for line := range strings.Lines(string(lines)) {
		vocab.entries = append(vocab.entries, entry{strings.TrimRight(line, "\r\n"), int32(len(vocab.entries))})
	}
	return s, nil
}

// fairseqConfig returns the defaults of the models that were trained in fairseq.
func fairseqConfig() legacyConfig {
	start, end := legacyToken{Content: "<s>"}, legacyToken{Content: "</s>"}
	return legacyConfig{
		BOS: start, CLS: start, EOS: end, SEP: end,
		UNK: legacyToken{Content: "<unk>"}, PAD: legacyToken{Content: "<pad>"}, Mask: legacyToken{Content: "<mask>"},
	}
}

func (read files) robertaSpec(data []byte, _ string) (*spec, error) {
	var vocab vocabulary
	if err := parseJSON("vocab.json", data, &vocab); err != nil {
		return nil, err
	}
	config := fairseqConfig()
	s, err := read.configure(&config)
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

// fairseqSpec numbers a SentencePiece model's pieces as XLM-R or CamemBERT does.
func (read files) fairseqSpec(data []byte, class string) (*spec, error) {
	m, err := parseSentencePiece(data)
	if err == nil && (m.algorithm != spUnigram || len(m.pieces) < 3) {
		err = unsupported("a model that is not of type unigram, without tokenizer.json,")
	}
	if err != nil {
		return nil, fmt.Errorf("sentencepiece.bpe.model: %w", err)
	}
	config := fairseqConfig()
	config.AddPrefixSpace, config.Mask.LStrip = true, class == "CamembertTokenizer"
	s, err := read.configure(&config)
	if err != nil {
		return nil, err
	}
	pad, unknown, unknownID := spPiece{text: config.PAD.Content}, spPiece{text: config.UNK.Content}, int32(3)
	pieces := append([]spPiece{{text: config.BOS.Content}, pad, {text: config.EOS.Content}, unknown}, m.pieces[3:]...)
	if class == "CamembertTokenizer" {
		pieces = append([]spPiece{{text: "<s>NOTUSED"}, pad, {text: "</s>NOTUSED"}, unknown, {text: "<unk>NOTUSED", score: -100}}, m.pieces[1:]...)
	}
	s.Model = modelSpec{Type: "Unigram", UnknownID: &unknownID}
	vocab := &s.Model.Vocab
	for id, p := range append(pieces, spPiece{text: config.Mask.Content}) {
		vocab.entries, vocab.scores = append(vocab.entries, entry{p.text, int32(id)}), append(vocab.scores, float64(p.score))
	}
	if len(m.charMap) > 0 {
		s.Normalizer = &stageSpec{Type: "Precompiled", CharMap: m.charMap}
	}
	s.PreTokenizer = &stageSpec{Type: "Sequence", PreTokenizers: []stageSpec{
		{Type: "WhitespaceSplit"}, {Type: "Metaspace", Replacement: "▁", AddPrefixSpace: &config.AddPrefixSpace},
	}}
	return s, nil
}

// configure reads the settings over the defaults in config, and returns a spec
// with the added tokens and the post-processor.
func (read files) configure(config *legacyConfig) (*spec, error) {
	if _, err := read.json("tokenizer_config.json", config); err != nil {
		return nil, err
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
