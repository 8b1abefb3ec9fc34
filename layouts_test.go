package sentiglot

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/sentiglot/sentiglot/internal/testenv"
)

func TestEveryLayoutMatchesTransformers(t *testing.T) {
	t.Parallel()
	texts := slices.Concat(mixed, []string{"a <mask> and  <s>b</s> [MASK] <unk>", " ﬁne\u00a0½ ▁x "}, awkwardForMoses(200))
	for _, language := range languages {
		texts = append(texts, textsOf(corpus(t, "umsab/"+language+".test"))[:30]...)
	}
	var layouts map[string]struct {
		IDs    [][]int32
		Logits [][]float32
	}
	root, pieces := t.TempDir(), testenv.Shared(t, "data/formats/sentencepiece/nl-fr-dekamer-unigram.model")
	must(0, json.Unmarshal(testenv.Python(t, must(json.Marshal(texts)), "testdata/layouts.py", root, pieces), &layouts))
	for name, want := range layouts {
		t.Run(name, func(t *testing.T) {
			folder, few := filepath.Join(root, name), texts[:len(want.Logits)]
			m := open(t, folder, WithPrecision(F32))
			reader := must(m.model.Reader(t.Context()))
			for i, text := range texts {
				if got := reader.Whole(text); !slices.Equal(got, want.IDs[i]) {
					t.Fatalf("%+q:\n got %d\nwant %d", text, got, want.IDs[i])
				}
			}
			near(t, logits(t, m, few), want.Logits, 1e-4)
			if m.Dimension() == 1024 {
				near(t, logits(t, open(t, folder, WithPrecision(Int8)), few), want.Logits, 0.1)
			}
			near(t, logits(t, open(t, export(t, folder, "standalone"), WithPrecision(F32)), few), want.Logits, 1e-4)
		})
	}

	folder := filepath.Join(root, "float16 pickle in shards, sentencepiece")
	must(0, os.Remove(filepath.Join(folder, "pytorch_model-00002-of-00003.bin")))
	_, err := Open(t.Context(), folder)
	fails(t, err, "lacks pytorch_model-00002-of-00003.bin")
}

func TestBadListsOfShards(t *testing.T) {
	folder := t.TempDir()
	must(0, os.CopyFS(folder, os.DirFS(testenv.TinyCheckpoint(t))))
	must(0, os.Rename(filepath.Join(folder, "model.safetensors"), filepath.Join(folder, "model-1.safetensors")))
	list := func(index string) {
		must(0, os.WriteFile(filepath.Join(folder, "model.safetensors.index.json"), []byte(index), 0o600))
	}
	for index, want := range map[string]string{
		`{"weight_map": {"a": "model-1.safe`:                                       "lists no shards",
		`{"weight_map": {}}`:                                                       "lists no shards",
		`{"weight_map": {"a": 1}}`:                                                 "lists no shards",
		`{"weight_map": {"a": "../model-1.safetensors"}}`:                          "outside its folder",
		`{"weight_map": {"a": "model.safetensors.index.json"}}`:                    "does not start as a safetensors file",
		`{"weight_map": {"a": "model-1.safetensors", "b": "model-2.safetensors"}}`: "lacks model-2.safetensors",
	} {
		list(index)
		_, err := Open(t.Context(), folder)
		fails(t, err, want)
	}
	list(`{"weight_map": {"a": "model-1.safetensors", "b": "model-1.safetensors"}}`)
	open(t, folder)
}

func TestWhatPythonCachedNeedsNoNetwork(t *testing.T) {
	folder, commit := testenv.TinyCheckpoint(t), strings.Repeat("a", 40)
	want := probabilities(t, open(t, folder), mixed)
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	repo := filepath.Join(os.Getenv("HF_HUB_CACHE"), "models--owner--model")
	must(0, os.CopyFS(filepath.Join(repo, "snapshots", commit), os.DirFS(folder)))
	name := "owner/model@" + commit
	near(t, probabilities(t, open(t, name, Offline()), mixed), want, 0)

	// Whether it has these settings decides its ids, so only a list of its files will do.
	must(0, os.Remove(filepath.Join(repo, "snapshots", commit, "tokenizer_config.json")))
	_, err := Open(t.Context(), name, Offline())
	fails(t, err, "tokenizer_config.json: not in the cache")
	const tree = `{"format_version": 1, "files": {"config.json": {"size": 1}, "vocab.txt": {"size": 1}, "model.safetensors": {"size": 1}}}`
	must(0, os.CopyFS(repo, fstest.MapFS{"trees/" + commit + ".json": {Data: []byte(tree)}}))
	near(t, probabilities(t, open(t, name, Offline()), mixed), want, 0)
}

func TestDamagedDownloadNamesItsRemedy(t *testing.T) {
	commit := strings.Repeat("a", 40)
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	snapshot := filepath.Join(os.Getenv("HF_HUB_CACHE"), "models--owner--model", "snapshots", commit)
	must(0, os.CopyFS(snapshot, os.DirFS(testenv.TinyCheckpoint(t))))
	must(0, os.Truncate(filepath.Join(snapshot, "model.safetensors"), 10_000))
	_, err := Open(t.Context(), "owner/model@"+commit, Offline())
	fails(t, err, "sentiglot model pull owner/model@"+commit)
}
