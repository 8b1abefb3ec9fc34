package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sentiglot/sentiglot/internal/testenv"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"sentiglot-beam": main}) }

// TestScripts runs testdata on Prism, beside the real sentiglot. $MODEL is a
// tiny checkpoint with random weights.
func TestScripts(t *testing.T) {
	bin, model := t.TempDir(), testenv.TinyCheckpoint(t)
	build := exec.CommandContext(t.Context(), "go", "build", "-o", bin, "./cmd/sentiglot")
	build.Dir = "../../.."
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Vars = append(env.Vars, "MODEL="+model, "HOME="+filepath.Join(env.WorkDir, ".home"), "HF_HUB_OFFLINE=1")
			return nil
		},
	})
}
