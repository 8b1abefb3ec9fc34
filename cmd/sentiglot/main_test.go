package main

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sentiglot/sentiglot/internal/testenv"
)

// TestMain puts this program on the tests' PATH as sentiglot.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"sentiglot": main}) }

// TestScripts runs testdata/script. There $MODEL is a tiny checkpoint with
// random weights, $NUMBERED the same with the labels LABEL_0 to LABEL_2, $BARE
// an encoder alone, and $SAMPLES the samples folder. "exits N ARG..." runs
// sentiglot and checks its exit status.
func TestScripts(t *testing.T) {
	samples, _ := filepath.Abs("../../samples")
	vars := []string{
		"SAMPLES=" + samples,
		"MODEL=" + testenv.TinyCheckpoint(t),
		"NUMBERED=" + testenv.Checkpoint(t, map[string]any{"id2label": map[int]string{0: "LABEL_0", 1: "LABEL_1", 2: "LABEL_2"}}),
		"BARE=" + testenv.Checkpoint(t, map[string]any{"architectures": []string{"BertModel"}, "id2label": nil}),
		"HOME=" + t.TempDir(), "HF_HUB_OFFLINE=1",
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, vars...)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				err := ts.Exec("sentiglot", args[1:]...)
				if exit, ok := err.(*exec.ExitError); !ok || strconv.Itoa(exit.ExitCode()) != args[0] { //nolint:errorlint // Exec does not wrap
					ts.Fatalf("got %v, want exit status %s", err, args[0])
				}
			},
		},
	})
}

// printed runs sentiglot with --json and returns the numbers at the given paths.
func printed(t *testing.T, args []string, paths ...string) (numbers []float64) {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "sentiglot", append(args, "--json")...).Output()
	var object any
	if err != nil || json.Unmarshal(out, &object) != nil {
		t.Fatalf("%q: %v\n%s", args, err, out)
	}
	for _, path := range paths {
		value := object
		for key := range strings.SplitSeq(path, ".") {
			value = value.(map[string]any)[key]
		}
		number, _ := value.(float64)
		numbers = append(numbers, math.Round(number*1000)/1000)
	}
	return numbers
}

func TestPublishedFigures(t *testing.T) {
	// Table 1 of Robnik-Šikonja, Reba and Mozetič (2021).
	for language, want := range map[string][4]float64{
		"en": {3392, 0.787, 12214, 0.675}, "sl": {14482, 0.726, 6621, 0.542},
		"sr": {182, 0.462, 1880, 0.507}, "bs": {6519, 0.782, 0, 0},
	} {
		args := []string{"agreement", testenv.Shared(t, "data/agreement/"+language+".csv.gz")}
		if got := printed(t, args, "self.pairs", "self.f1_bar", "inter.pairs", "inter.f1_bar"); [4]float64(got) != want {
			t.Errorf("%s: got %v, want %v", language, got, want)
		}
	}
	// XLM-T on UMSAB.
	args := []string{"eval", testenv.Shared(t, "data/predictions/xlm-t.umsab-test.tsv.gz")}
	if got := printed(t, args, "rows", "macro_f1"); [2]float64(got) != [2]float64{6960, 0.701} {
		t.Errorf("got %v", got)
	}
}

func TestEvalAgreesWithPredict(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	model, scored := testenv.TinyCheckpoint(t), filepath.Join(t.TempDir(), "scored.xlsx")
	if out, err := exec.CommandContext(t.Context(), "sentiglot", "predict", "../../samples/labelled.csv", "-m", model, "-o", scored).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	got := printed(t, []string{"eval", scored, "--compare", model}, "accuracy", "compare.scores.accuracy", "compare.only_first", "compare.only_second")
	if got[0] == 0 || got[0] != got[1] || got[2]+got[3] != 0 {
		t.Errorf("got %v", got)
	}
}

func TestEmbedWritesWhatNumPyReads(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	path := filepath.Join(t.TempDir(), "a.npy")
	if out, err := exec.CommandContext(t.Context(), "sentiglot", "embed", "-t", "a", "-t", "", "-t", "a", "-m", testenv.TinyCheckpoint(t), "-o", path).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if data, _ := os.ReadFile(path); len(data) != 128+3*32*4 {
		t.Fatalf("got %d bytes", len(data))
	}
	const script = "import sys, numpy; a = numpy.load(sys.argv[1]); print(a.shape, a.dtype, (a[0] == a[2]).all(), (a[0] == a[1]).all())"
	if got := string(testenv.Python(t, nil, "-c", script, path)); got != "(3, 32) float32 True False\n" {
		t.Errorf("got %s", got)
	}
}

func TestTextCannotControlTheTerminal(t *testing.T) {
	var out bytes.Buffer
	s := screen{w: &out}
	for _, b := range []byte("é\x1b[2J\u009b\u202e\r\n") {
		if _, err := s.Write([]byte{b}); err != nil {
			t.Fatal(err)
		}
	}
	if got := out.String() + oneLine("a\r\n\x07b"); got != "é\ufffd[2J\ufffd\ufffd\na \ufffdb" {
		t.Errorf("got %q", got)
	}
}
