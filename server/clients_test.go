package server

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/sentiglot/sentiglot/internal/testenv"
)

const clientText = "qué good day"

// checkClient judges what a script in testdata printed.
func (f *fixture) checkClient(printed []byte) {
	got := parse[struct {
		All     [2][]prediction
		Top     []prediction
		Vectors [][]float32
		Refusal string
	}](f.t, response{status: 200, body: string(printed[strings.Index(string(printed), `{"all"`):])})
	f.agree(got.All[0], clientText)
	f.agree(got.All[1], clientText)
	vectors := must(f.model.Embed(f.t.Context(), []string{clientText}))
	if !reflect.DeepEqual(got.Top, got.All[0][:1]) || !reflect.DeepEqual(got.Vectors, vectors) || !strings.Contains(got.Refusal, "API key is missing or wrong") {
		f.t.Errorf("got %s", printed)
	}
}

func TestHuggingFaceHub(t *testing.T) {
	t.Setenv("HF_HUB_OFFLINE", "0") // which would forbid loopback too
	t.Setenv("HF_HUB_DISABLE_TELEMETRY", "1")
	f := start(t, Options{APIKey: "secret"})
	f.checkClient(testenv.Python(t, nil, "testdata/client.py", f.url, clientText))
}

func TestHuggingFaceJS(t *testing.T) {
	if exec.CommandContext(t.Context(), "node", "-e", `require.resolve("@huggingface/inference")`).Run() != nil {
		testenv.Missing(t, "needs node, with @huggingface/inference on NODE_PATH as .ci/run has it")
	}
	f := start(t, Options{APIKey: "secret"})
	cmd := exec.CommandContext(t.Context(), "node", "testdata/client.cjs", f.url, clientText)
	cmd.Stderr = os.Stderr
	f.checkClient(must(cmd.Output()))
}

func TestSchemathesis(t *testing.T) {
	if _, err := exec.LookPath("schemathesis"); err != nil {
		testenv.Missing(t, "needs schemathesis, which .ci/run installs")
	}
	f := start(t, Options{APIKey: "secret", MaxBatch: 8})
	cmd := exec.CommandContext(t.Context(), "schemathesis", "--config-file", must(filepath.Abs("testdata/schemathesis.toml")),
		"run", f.url+"/openapi.json", "--header", "Authorization: Bearer secret",
		"--checks", "all", "--max-examples", "20", "--seed", "1", "--no-color")
	cmd.Dir = t.TempDir()
	out, err := cmd.CombinedOutput()
	if t.Logf("%s", out); err != nil {
		t.Error(err)
	}
}
