package sentiglot

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/sentiglot/sentiglot/internal/nn"
	"github.com/sentiglot/sentiglot/internal/weights"
)

// parts is a model file taken apart, so that a test can change it and seal it again.
type parts struct {
	header  string // the model's own
	tensors string // JSON: their types, shapes and places in body
	config  string // a standalone model's config.json
	body    []byte
}

const configTensor = "file:config.json"

func takeApart(path string) parts {
	data, f := must(os.ReadFile(path)), must(weights.Open(path))
	defer f.Close()
	start := 8 + int64(binary.LittleEndian.Uint64(data))
	p := parts{header: f.Metadata["sentiglot"], body: data[start:f.Tensors["checksum"].Offsets[0]]}
	if t := f.Tensors[configTensor]; t != nil {
		p.config = string(must(t.Bytes()))
	}
	delete(f.Tensors, configTensor)
	delete(f.Tensors, "checksum")
	for _, t := range f.Tensors {
		t.Offsets = [2]int64{t.Offsets[0] - start, t.Offsets[1] - start}
	}
	p.tensors = string(must(json.Marshal(f.Tensors)))
	return p
}

// sealed returns the file with a valid checksum, or nil if its tensors are not
// JSON. A tensor ends where its shape says, so a shape can change on its own.
func (p parts) sealed() []byte {
	var tensors map[string]*weights.Tensor
	if json.Unmarshal([]byte(p.tensors), &tensors) != nil {
		return nil
	}
	index, body := map[string]any{"__metadata__": map[string]string{"sentiglot": p.header}}, slices.Clone(p.body)
	for name, t := range tensors {
		if index[name] = t; t == nil {
			continue
		}
		if size := map[string]int64{"F32": 4, "I32": 4, "F16": 2, "BF16": 2, "U8": 1}[t.Type]; size > 0 {
			for _, n := range t.Shape {
				size *= int64(n)
			}
			t.Offsets[1] = t.Offsets[0] + size
		}
	}
	add := func(name, data string) {
		index[name] = &weights.Tensor{Type: "U8", Shape: []int{len(data)}, Offsets: [2]int64{int64(len(body)), int64(len(body) + len(data))}}
		body = append(body, data...)
	}
	if p.config != "" {
		add(configTensor, p.config)
	}
	add("checksum", "seal")
	text := must(json.Marshal(index))
	file := slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text, body[:len(body)-4])
	return binary.LittleEndian.AppendUint32(file, crc32.Checksum(file, crc32.MakeTable(crc32.Castagnoli)))
}

// answerOrRefuse opens a model file and scores with it. It fails the test on
// answers that are no probabilities, and on memory out of all proportion.
func answerOrRefuse(t *testing.T, file []byte) error {
	path := filepath.Join(t.TempDir(), "a.model")
	must(0, os.WriteFile(path, file, 0o600))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	defer func() {
		if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 256<<20 {
			t.Errorf("a file of %d bytes took %d MB", len(file), (after.TotalAlloc-before.TotalAlloc)>>20)
		}
	}()
	// With these options no name in the file is followed, and nothing is cached.
	m, err := Open(t.Context(), path, Offline(), WithEncoder("testdata/format1/finetune.model"), WithVectors(letterWords),
		WithThreads(1), func(o *options) { o.Cache = "" })
	if err != nil {
		return err
	}
	defer m.Close()
	results, err := m.Predict(t.Context(), []string{"@Ana I LOVED it!!! góod :) 好 not terrible?", "", strings.Repeat("b y m z ", 40)})
	for _, r := range results {
		if slices.ContainsFunc(r.Probabilities, func(p float32) bool { return !nn.Finite(p) || p < 0 }) {
			t.Errorf("the probabilities are %v", r.Probabilities)
		}
	}
	return err
}

// replace changes the first match of a pattern, which must have one.
func replace(t *testing.T, text *string, pattern, with string) {
	at := regexp.MustCompile(pattern).FindStringIndex(*text)
	if at == nil {
		t.Fatalf("no %s in %s", pattern, *text)
	}
	*text = (*text)[:at[0]] + with + (*text)[at[1]:]
}

// add gives the file one more tensor of bytes.
func (p *parts) add(name, data string) {
	p.tensors = fmt.Sprintf(`%s,%q:{"dtype":"U8","shape":[%d],"data_offsets":[%d,0]}}`, strings.TrimSuffix(p.tensors, "}"), name, len(data), len(p.body))
	p.body = append(slices.Clip(p.body), data...)
}

func TestImpossibleFilesWithValidChecksums(t *testing.T) {
	for _, c := range []struct {
		file, want string
		change     func(p *parts)
	}{
		{"head", "impossible", func(p *parts) { replace(t, &p.header, `"temperature":0.25`, `"temperature":3e38,"shift":[2,2,0]`) }},
		{"finetune", "disagrees with its shape", func(p *parts) {
			replace(t, &p.config, `"max_position_embeddings": ?\d+`, `"max_position_embeddings":16000000`)
			replace(t, &p.tensors, `"embedding.position":{"dtype":"F32","shape":\[\d+`, `"embedding.position":{"dtype":"F64","shape":[16000000`)
		}},
		{"finetune", "outside its folder", func(p *parts) {
			replace(t, &p.header, `"finetune"`, `"head"`)
			p.add("file:modules.json", `[{"type":"Transformer"},{"type":"Pooling","path":"../out"}]`)
			p.add("file:../out/config.json", `{"pooling_mode":"mean"}`)
		}},
		{"ngram-hidden", "do not fit", func(p *parts) {
			const units = 20_000
			p.add("table", strings.Repeat("\x00", units))
			p.add("bias", strings.Repeat("\x00", 4*units))
			p.add("out", strings.Repeat("\x00", 4*3*(units+1)))
		}},
		{"svm", "do not fit", func(p *parts) { p.body = bytes.Replace(p.body, []byte(" >4\n"), []byte(" >2\n"), 1) }},
	} {
		p := takeApart("testdata/format1/" + c.file + ".model")
		c.change(&p)
		fails(t, answerOrRefuse(t, p.sealed()), c.want)
	}
}

func FuzzOpen(f *testing.F) {
	var seeds []parts
	for i, path := range must(filepath.Glob("testdata/format1/*.model")) {
		p := takeApart(path)
		seeds = append(seeds, p)
		f.Add(uint8(i), p.header, p.tensors, p.config, uint16(0), []byte{})
	}
	f.Fuzz(func(t *testing.T, seed uint8, header, tensors, config string, at uint16, patch []byte) {
		was := seeds[int(seed)%len(seeds)]
		p := parts{header, tensors, config, slices.Clone(was.body)}
		copy(p.body[int(at)%len(p.body):], patch)
		if file := p.sealed(); file != nil {
			err := answerOrRefuse(t, file)
			if err != nil && header == was.header && tensors == was.tensors && config == was.config && len(patch) == 0 {
				t.Errorf("an unchanged file is refused: %v", err)
			}
		}
	})
}
