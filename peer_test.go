package sentiglot

import (
	"encoding/json"
	"flag"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sentiglot/sentiglot/internal/model"
	"github.com/sentiglot/sentiglot/internal/nn"
	"github.com/sentiglot/sentiglot/internal/testenv"
	"github.com/sentiglot/sentiglot/metrics"
	_ "github.com/sentiglot/sentiglot/models/small"
)

const miniLM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

var full = flag.Bool("full", false, "compare int8 with float32 on the whole of UMSAB's test splits")

var (
	languages = strings.Fields("ar de en es fr hi it pt")
	mixed     = []string{
		"qué día tan awesome 😍", "Der Zug ist schon wieder zu spät!!!", "ok", "الخدمة ممتازة", "这部电影太差了 <pad> [PAD] really",
		strings.Repeat("The room was small, but the view made up for it. ", 8),
	}
)

// peer runs testdata/peer.py.
func peer(t *testing.T, task, name string, texts []string) (rows [][]float32) {
	const installed = "import importlib.util as u; print(u.find_spec('sentence_transformers') is not None)"
	if task == "sentence" && string(testenv.Python(t, nil, "-c", installed)) != "True\n" {
		testenv.Missing(t, "needs sentence-transformers on PYTHONPATH, as .ci/run puts it")
	}
	must(0, json.Unmarshal(testenv.Python(t, must(json.Marshal(texts)), "testdata/peer.py", task, name), &rows))
	return rows
}

// fromHub opens a model that is on the hub, or whose encoder is.
func fromHub(t *testing.T, name string, opts ...Option) *Model {
	if testing.Short() {
		t.Skip("needs the hub, which -short leaves out")
	}
	if h, ours := model.Peek(name); ours {
		testenv.HubFile(t, h.Encoder.Name, "model.safetensors")
	} else {
		testenv.HubFile(t, name, "model.safetensors")
	}
	return open(t, name, opts...)
}

func logits(t *testing.T, m *Model, texts []string) (rows [][]float32) {
	for _, a := range must(m.run(t.Context(), m.engine.Classify, texts)) {
		rows = append(rows, a.Values)
	}
	return rows
}

func TestFloat32MatchesPyTorch(t *testing.T) {
	t.Parallel()
	for name, task := range map[string]string{
		miniLM: "sentence", "sentence-transformers/LaBSE": "sentence", "google-bert/bert-base-multilingual-cased": "mean",
		"FacebookAI/xlm-roberta-base": "mean", "FacebookAI/roberta-base": "mean",
		"distilbert/distilbert-base-uncased-finetuned-sst-2-english": "logits",
	} {
		t.Run(name, func(t *testing.T) {
			m := fromHub(t, name, WithPrecision(F32), func(o *options) { o.Cache = "" })
			if task == "logits" {
				near(t, logits(t, m, mixed), peer(t, task, name, mixed), 1e-3)
			} else {
				near(t, must(m.Embed(t.Context(), mixed)), peer(t, task, name, mixed), 1e-3)
			}
		})
	}
}

func TestHeadsMatchPyTorch(t *testing.T) {
	t.Parallel()
	for kind, class := range map[string]string{"bert": "Bert", "xlm-roberta": "XLMRoberta"} {
		folder := testenv.Checkpoint(t, map[string]any{"model_type": kind, "architectures": []string{class + "ForSequenceClassification"}})
		texts := []string{"a fine day", "no!", "[UNK] is the padding token here"}
		near(t, logits(t, open(t, folder, WithPrecision(F32)), texts), peer(t, "logits", folder, texts), 1e-4)
	}
}

func TestInt8IsCloseToFloat32(t *testing.T) {
	t.Parallel()
	quick, f32 := fromHub(t, "small"), fromHub(t, "small", WithPrecision(F32))
	var loss, agreement float64
	for _, language := range languages {
		examples := corpus(t, "umsab/"+language+".test")
		if !*full {
			examples = examples[:200]
		}
		var gold, a, b []int
		exact := must(f32.Predict(t.Context(), textsOf(examples)))
		for i, r := range must(quick.Predict(t.Context(), textsOf(examples))) {
			class := func(name string) int { return slices.Index(f32.labels, name) }
			gold, a, b = append(gold, class(examples[i].Label)), append(a, class(r.Label)), append(b, class(exact[i].Label))
		}
		same := metrics.Evaluate(f32.labels, a, b, nil).Accuracy
		loss += float64(metrics.Evaluate(f32.labels, gold, b, nil).MacroF1-metrics.Evaluate(f32.labels, gold, a, nil).MacroF1) / 8
		agreement += float64(same) / 8
		if t.Logf("%s: the same label for %.4f", language, same); *full && same < 0.97 {
			t.Errorf("%s: too few", language)
		}
	}
	if t.Logf("macro-F1 lost: %.4f", loss); agreement < 0.975 || math.Abs(loss) > 0.015 || *full && math.Abs(loss) > 0.005 {
		t.Error("too much")
	}
}

func export(t *testing.T, name, format string) string {
	m, path := must(model.Open(t.Context(), name, model.Options{})), filepath.Join(t.TempDir(), "exported")
	defer m.Close()
	if err := model.Exports[format](m, t.Context(), path); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestExportsLoadInPython(t *testing.T) {
	t.Parallel()
	check := func(t *testing.T, name, task string, texts []string) {
		folder := export(t, name, "hf")
		defer os.RemoveAll(folder)
		want := peer(t, task, folder, texts)
		for _, row := range want {
			nn.Softmax(row, row, 1)
		}
		near(t, probabilities(t, open(t, name, WithPrecision(F32)), texts), want, 1e-3)
		if task == "logits" {
			near(t, probabilities(t, open(t, folder, WithPrecision(F32)), texts), want, 1e-3)
		}
	}
	for recipe, task := range map[string]string{"finetune": "logits", "head": "sentence"} {
		t.Run(recipe, func(t *testing.T) {
			path, _ := learn(t, Training{Recipe: recipe, From: testenv.TinyCheckpoint(t), Examples: letters(150, 1)})
			check(t, path, task, textsOf(letters(10, 2)))
		})
	}
	// Its folder states its preparation.
	t.Run("small", func(t *testing.T) {
		m, texts := fromHub(t, "small"), []string{"RT @Ana @bo_1: SO GOOD!!!! https://t.co/x &amp; #Love_it", "awww.so bad🤬 ok👍🏽❤️ 🫠 me@home.org....", "谢谢@ana 看https://t.co/x"}
		for _, text := range mixed {
			if m.Tokens(text) <= m.model.Window {
				texts = append(texts, text)
			}
		}
		check(t, "small", "logits", texts)
	})
}
