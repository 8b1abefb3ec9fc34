package sentiglot

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/testenv"
	"github.com/sentiglot/sentiglot/internal/weights"
)

// anyTexts returns seeded texts of all lengths, some of them any bytes at all.
func anyTexts(n int) (texts []string) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range n {
		text := make([]byte, r.IntN(1+i%7*40))
		for j := range text {
			if text[j] = "abcdefg  !"[r.IntN(10)]; i%5 == 0 {
				text[j] = byte(r.Uint32())
			}
		}
		texts = append(texts, string(text))
	}
	return texts
}

func TestOneAnswer(t *testing.T) {
	folder, texts := testenv.TinyCheckpoint(t), anyTexts(80)
	for _, path := range kernel.Paths() {
		t.Setenv("SENTIGLOT_CPU", path.Name)
		for _, precision := range []Precision{Int8, BF16, F32} {
			want := must(open(t, folder, WithPrecision(precision), WithThreads(1)).Predict(t.Context(), texts))
			m := open(t, folder, WithPrecision(precision), WithThreads(5), WithCache(t.TempDir()))
			var calls sync.WaitGroup
			for _, size := range []int{1, 3, len(texts)} {
				calls.Go(func() {
					var got []Result
					for part := range slices.Chunk(texts, size) {
						got = append(got, must(m.Predict(t.Context(), part))...)
					}
					if !reflect.DeepEqual(got, want) {
						t.Errorf("%s, %s: batches of %d change the results", path.Name, precision, size)
					}
				})
			}
			calls.Wait()
		}
	}
}

func TestLongAndBlankTexts(t *testing.T) {
	m := open(t, testenv.TinyCheckpoint(t))
	full, other := strings.Repeat("ab ", 31), strings.Repeat("z9 ", 31) // 62 tokens each, and two special ones
	results := must(m.Predict(t.Context(), []string{full, full + full, full + other, full + "a", "", " \t\n", "\u200b"}))
	for i, want := range []string{"", "2 windows", "2 windows", "2 windows", "empty", "empty", "empty"} {
		if r := results[i]; !strings.Contains(r.Note, want) || (r.Note == "") != (want == "") || (r.Label == "") != (want == "empty") {
			t.Errorf("text %d: got %+v, want a note with %q", i, r, want)
		}
	}
	near(t, [][]float32{results[1].Probabilities}, [][]float32{results[0].Probabilities}, 1e-6)
	if slices.Equal(results[2].Probabilities, results[0].Probabilities) {
		t.Error("the second window made no difference")
	}
	if got := must(m.Predict(t.Context(), nil)); len(got) != 0 {
		t.Errorf("no texts gave %v", got)
	}
}

func TestLabels(t *testing.T) {
	folder := testenv.Checkpoint(t, map[string]any{"id2label": nil, "num_labels": 3})
	plain, mapped := open(t, folder), open(t, folder, WithLabels(map[string]string{"0": "bad", "label_1": "fine", "2": "fine"}))
	if got := append(plain.Labels(), mapped.Labels()...); !slices.Equal(got, []string{"LABEL_0", "LABEL_1", "LABEL_2", "bad", "fine"}) {
		t.Fatalf("got %v", got)
	}
	p, r := probabilities(t, plain, []string{"abc"})[0], must(mapped.Predict(t.Context(), []string{"abc"}))[0]
	if r.Probability("Fine") != float64(p[1]+p[2]) || r.Probability("other") != 0 || plain.Fingerprint() == mapped.Fingerprint() {
		t.Errorf("got %v from %v", r, p)
	}
}

func TestContextAndClose(t *testing.T) {
	m := open(t, testenv.TinyCheckpoint(t))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := m.Predict(ctx, anyTexts(50)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	m.Close()
	_, err := m.Embed(t.Context(), []string{"a"})
	fails(t, err, "closed")
}

func TestNetworksThatAreRefused(t *testing.T) {
	for change, want := range map[[2]string]string{
		{`"bert"`, `"gpt2"`}:                                    `"gpt2" is not implemented`,
		{`{"arch`, `{"hidden_act":"swish","arch`}:               "swish",
		{`{"arch`, `{"position_embedding_type":"rotary","arch`}: "rotary",
		{`"hidden_size":32`, `"hidden_size":64`}:                "shape",
		{`"num_hidden_layers":2`, `"num_hidden_layers":3`}:      "missing",
		{`"num_attention_heads":2`, `"num_attention_heads":0`}:  "impossible",
		{`{"arch`, `{"num_labels":16000000,"arch`}:              "65536 labels",
		{`}`, ``}: "damaged",
	} {
		folder := testenv.TinyCheckpoint(t)
		edit(t, filepath.Join(folder, "config.json"), func(b []byte) []byte { return bytes.Replace(b, []byte(change[0]), []byte(change[1]), 1) })
		_, err := Open(t.Context(), folder)
		fails(t, err, want)
	}
	for _, changes := range []map[string]any{
		{"architectures": []string{"BertModel"}}, {"architectures": []string{"BertForTokenClassification"}}, {"problem_type": "multi_label_classification"},
	} {
		_, err := open(t, testenv.Checkpoint(t, changes)).Predict(t.Context(), []string{"a"})
		if fails(t, err, "sentiglot train"); !errors.Is(err, ErrNoHead) {
			t.Errorf("got %v", err)
		}
	}
}

func TestMissingAndDamagedFiles(t *testing.T) {
	for name, want := range map[string]string{"./nowhere": "no model file", "gone.model": "no model file", "no/such": "offline", t.TempDir(): "config.json", "go.mod": "not a model"} {
		_, err := Open(t.Context(), name, Offline())
		fails(t, err, want)
	}
	_, err := Open(t.Context(), "testdata/format1/lora.model", WithEncoder("go.mod"))
	fails(t, err, "not a model")
	for want, change := range map[string]func([]byte) []byte{
		"cut off":        func(b []byte) []byte { return b[:len(b)/2] },
		"does not start": func([]byte) []byte { return []byte("version https://git-lfs.github.com/spec/v1\n") },
		"not JSON":       func(b []byte) []byte { b[9] = 0; return b },
		"finite":         func(b []byte) []byte { copy(b[len(b)/2:], bytes.Repeat([]byte{255}, 16)); return b },
	} {
		folder := testenv.TinyCheckpoint(t)
		open(t, folder) // What it caches must not hide the damage.
		edit(t, filepath.Join(folder, "model.safetensors"), change)
		_, err := Open(t.Context(), folder)
		fails(t, err, want)
	}
}

func TestCacheIsOnlyAnAid(t *testing.T) {
	folder, cache, texts := testenv.TinyCheckpoint(t), t.TempDir(), anyTexts(10)
	answers := func(cache string) [][]float32 {
		m := open(t, folder, WithCache(cache))
		defer m.Close()
		return probabilities(t, m, texts)
	}
	want := answers(cache)
	entries := must(filepath.Glob(filepath.Join(cache, "packed", "*")))
	for _, path := range entries {
		edit(t, path, func(b []byte) []byte { b[len(b)-20]++; return b })
	}
	near(t, answers(cache), want, 0)
	near(t, answers(filepath.Join(folder, "config.json", "unwritable")), want, 0)

	// New weights of the same size and date, as in a container's image.
	path := filepath.Join(folder, "model.safetensors")
	date, f := must(os.Stat(path)).ModTime(), must(weights.Open(path))
	f.Close()
	edit(t, path, func(b []byte) []byte { b[f.Tensors["classifier.bias"].Offsets[0]+3] ^= 0x80; return b })
	must(0, os.Chtimes(path, date, date))
	if reflect.DeepEqual(answers(cache), want) {
		t.Error("changed weights gave the cached answers")
	}

	must(0, os.RemoveAll(folder))
	folder = testenv.TinyCheckpoint(t)
	if answers(cache); len(entries) == 0 || len(must(os.ReadDir(filepath.Join(cache, "packed")))) != len(entries) {
		t.Error("the entries of a model that is gone are still there")
	}
}

// The files in testdata/format1 must open in every release, and mean the same.
func TestFormat1(t *testing.T) {
	const encoder = "testdata/format1/finetune.model"
	for name, want := range map[string][]float32{
		"finetune": {0.39864, 0, 0.60136}, "lora": {0.00008, 0, 0.99992}, "head": {0.00059, 0, 0.99941},
		"hidden": {0.25925, 0.21355, 0.52720}, "bilstm": {0.12518, 0.25258, 0.62224},
	} {
		m := open(t, "testdata/format1/"+name+".model", WithEncoder(encoder), WithVectors(letterWords), WithPrecision(F32))
		near(t, probabilities(t, m, []string{"b y m z e u a"}), [][]float32{want}, 2e-5)
	}
}
