package sentiglot

import (
	"compress/gzip"
	"encoding/json"
	"flag"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sentiglot/sentiglot/internal/model"
	"github.com/sentiglot/sentiglot/internal/testenv"
)

var moreLASER = flag.Int("laser", 1, "compare LASER with its peers on so many times the usual texts")

// awkwardForMoses joins the things that its rules are about.
func awkwardForMoses(n int) []string {
	parts := strings.Split(` | | | |.|.|...|,|,|'|'|''|"|(|)|:|;|!|?|%|-|<|@|`+"`|\t|\r|\n|\x00|\x1c|\u0085|\u00a0|\u00a0|\u200b|\u2028|\u3000|\ufeff|"+
		"„|“|”|–|—|´|‘|’|‚|…|«|»|nº|ºC|cm|1|25|½|٣|a|s|B|the|Mr|No|Art|e.g|Dr|Sra|bzw|str|é|ß|İ|ǅ|中|한|あ|क्|😍|▁|"+
		"Σ|ΟΔΟΣ|γ|κ|ξ|Μ|μ|π|ευ|Ου|ου|ο|Υ|υ|ι|ηύ|Ά|ΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩ|αβγδεζηθικλμνξοπρςστυφχψωάέήίόύώϊϋΐΰϵϱ", "|")
	r, texts := rand.New(rand.NewPCG(1, 1)), make([]string, n)
	for i := range texts {
		for range r.IntN(16) {
			texts[i] += parts[r.IntN(len(parts))]
		}
	}
	return texts
}

func TestLASER(t *testing.T) {
	if string(testenv.Python(t, nil, "-c", "import importlib.util as u; print(u.find_spec('laser_encoders') is not None)")) != "True\n" {
		testenv.Missing(t, "needs laserembeddings and laser_encoders on PYTHONPATH, as .ci/run puts them")
	}
	texts := slices.Concat(mixed, []string{"", "Let's do it!"}, awkwardForMoses(1200**moreLASER))
	for _, language := range languages {
		texts = append(texts, textsOf(corpus(t, "umsab/"+language+".test"))[:min(870, 60**moreLASER)]...)
	}
	codes := must(os.Open(testenv.Shared(t, "data/formats/subword-nmt/bpe.ref.gz")))
	defer codes.Close()
	steps := map[string]int{"en": 1, "es": 3, "fr": 3, "el": 5, "de": 7, "it": 7, "cs": 7, "sl": 7, "hr": 7, "ko": 7} // each takes every nth text
	job := map[string]any{"texts": texts, "vectors": 12, "languages": steps, "codes": string(must(io.ReadAll(must(gzip.NewReader(codes)))))}
	var want struct {
		IDs     map[string][][]int32 // by LASER1's language, and "" for LASER2
		Vectors [2][][]float32
	}
	folder := t.TempDir()
	must(0, json.Unmarshal(testenv.Python(t, must(json.Marshal(job)), "internal/encoder/laser/testdata/peer.py", folder), &want))
	first, second := filepath.Join(folder, "1-small"), filepath.Join(folder, "2-small")

	t.Run("ids", func(t *testing.T) {
		for _, language := range append(slices.Collect(maps.Keys(steps)), "") {
			name, step := first+"@"+language, steps[language]
			if language == "" {
				name, step = second, 1
			}
			m := must(model.Open(t.Context(), name, model.Options{Cache: model.DefaultCache()}))
			reader, wrong := must(m.Reader(t.Context())), 0
			for i := 0; i < len(texts); i += step {
				if got, ids := reader.Whole(texts[i]), want.IDs[language][i/step]; !slices.Equal(got, ids) {
					if wrong++; wrong <= 2 {
						t.Errorf("%s: %+q:\n got %d\nwant %d", language, texts[i], got, ids)
					}
				}
			}
			t.Logf("%q: %d of %d texts differ", language, wrong, len(want.IDs[language]))
			m.Close()
		}
	})
	t.Run("vectors", func(t *testing.T) {
		for i, name := range []string{"1-legacy", "1-zip/bilstm.93langs.2018-12-26.pt", "2-legacy", "2-zip/laser2.pt"} {
			m := open(t, filepath.Join(folder, name), WithPrecision(F32), func(o *options) { o.Cache = "" })
			near(t, must(m.Embed(t.Context(), texts[:12])), want.Vectors[i/2], 1e-4)
			if ids := must(m.model.Reader(t.Context())).Whole(texts[0]); !slices.Equal(ids, want.IDs[[]string{"en", ""}[i/2]][0]) {
				t.Errorf("%s gives the ids %d", name, ids)
			}
		}
		near(t, must(open(t, filepath.Join(folder, "2-zip"), WithPrecision(Int8)).Embed(t.Context(), texts[:12])), want.Vectors[1], 0.08)
	})

	t.Run("head", func(t *testing.T) {
		path, _ := learn(t, Training{Recipe: "head", From: first + "@fr", Examples: letters(30, 1), Epochs: 1})
		text := []string{"l'eau"}
		french := probabilities(t, open(t, path), text)
		near(t, probabilities(t, open(t, path, WithEncoder(first+"@fra")), text), french, 0)
		if english := probabilities(t, open(t, path, WithEncoder(first+"@en")), text); slices.Equal(english[0], french[0]) {
			t.Error("the language made no difference")
		}
		_, err := Open(t.Context(), path, WithEncoder(second))
		fails(t, err, "is not the one that it was trained on")
	})

	t.Run("download", func(t *testing.T) {
		var requests atomic.Int32
		files := http.StripPrefix("/nllb/laser", http.FileServer(http.Dir(second)))
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if requests.Add(1); r.Header.Get("Authorization") != "" {
				t.Error("the hub's token went to another server")
			}
			files.ServeHTTP(w, r)
		}))
		defer server.Close()
		t.Setenv("SENTIGLOT_LASER_ENDPOINT", server.URL)
		t.Setenv("HF_TOKEN", "secret")
		t.Setenv("HF_HUB_OFFLINE", "")
		_, err := Open(t.Context(), "laser2", Offline())
		fails(t, err, "offline")
		_, err = Open(t.Context(), "laser1")
		fails(t, err, "HTTP 404")
		vectors := must(open(t, second).Embed(t.Context(), mixed[:1]))
		for range 2 {
			near(t, must(open(t, "laser2").Embed(t.Context(), mixed[:1])), vectors, 0)
		}
		if listed := model.DownloadedLASER(model.DefaultCache()); len(listed) != 1 || listed[0].Repo != "laser2" {
			t.Errorf("the cache lists %v", listed)
		}
		if n := requests.Load(); n != 3 {
			t.Errorf("%d requests, for one file that is missing and two that are not", n)
		}
	})

	t.Run("refusals", func(t *testing.T) {
		refused := func(name, why string) {
			t.Helper()
			_, err := Open(t.Context(), name)
			fails(t, err, why)
		}
		refused(first+"@zh", "word segmenter")
		refused(first+"@xx", "not the code of a language")
		must(0, os.WriteFile(filepath.Join(first, "other.pt"), []byte("<html>"), 0o600))
		refused(first, "several checkpoints")
		refused(filepath.Join(first, "other.pt"), "does not start as a PyTorch file does")
		must(0, os.Remove(filepath.Join(second, "laser2.spm")))
		refused(second, "needs laser2.spm")
		must(0, os.Truncate(filepath.Join(second, "laser2.pt"), 1e5))
		refused(second, "cut off")
	})
}
