package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sentiglot/sentiglot/internal/testenv"
)

var (
	kills    = flag.Int("kills", 2, "how often TestKills kills each command")
	killSeed = flag.Uint64("kill-seed", 1, "the seed of the moments at which it does")
)

// TestKills kills each long command with SIGKILL. Then every file must be as it
// was or as an undisturbed run leaves it, and repeating the command must leave
// just what that run does. This holds at any moment, so speed cannot matter.
func TestKills(t *testing.T) {
	in := killInputs(t)
	for _, c := range []struct {
		name, args string
		// replaces lists the outputs that may be there already.
		replaces string
		// refuses is an output that the command will not replace.
		refuses string
		env     string
	}{
		{name: "predict csv", args: "predict $IN/texts.csv -m tiny -o out.csv --resume", replaces: "out.csv"},
		{name: "predict xlsx", args: "predict $IN/texts.csv -m tiny -o out.xlsx", replaces: "out.xlsx"},
		{name: "predict parquet", args: "predict $IN/texts.csv -m tiny -o out.parquet --resume", replaces: "out.parquet"},
		{name: "embed", args: "embed $IN/data/en.csv -m $IN/toy -o out.npy", replaces: "out.npy"},
		{name: "finetune", args: "train $IN/data/en.csv -m $IN/toy --epochs 2 --lr 0.003 -o out.model", replaces: "out.model"},
		{name: "head", args: "train $IN/texts.csv -m $IN/toy --recipe head --epochs 2 -o out.model", replaces: "out.model"},
		{name: "ngram", args: "train $IN/texts.csv --recipe ngram -o out.model", replaces: "out.model"},
		{name: "distill", args: "distill $IN/texts.csv -m tiny -o out.model", replaces: "out.model"},
		{name: "adapt", args: "adapt $IN/texts.csv -m tiny -o out.model", replaces: "out.model"},
		{name: "shares", args: "shares $IN/texts.csv -m tiny --time date --every week -o out.html", replaces: "out.html"},
		{name: "pick", args: "pick $IN/texts.csv -n 1000 --for validation -o out.xlsx", refuses: "out.xlsx"},
		{name: "skipgram", args: "vectors train $IN/texts.csv --dim 16 --buckets 50000 --epochs 1 --threads 1 -o out.bin", replaces: "out.bin"},
		{name: "bpe-glove", args: "vectors train $IN/texts.csv --dim 16 --method bpe-glove --threads 1 -o out.vec", replaces: "out.vec out.vec.model"},
		{name: "align", args: "vectors align $IN/a.vec $IN/a.vec -d $IN/pairs.txt -o .", replaces: "source.vec target.vec"},
		{name: "experiment", args: "experiment $IN/plan.toml --data $IN/data -o results"},
		{name: "export folder", args: "model export $IN/toy --format hf -o out", refuses: "out"},
		{name: "export file", args: "model export $IN/toy --format standalone -o out.model", replaces: "out.model"},
		{name: "pack", args: "predict -t good -m $IN/toy"},
		{name: "pull", args: "model pull owner/toy"},
		{name: "pull without links", args: "model pull owner/toy", env: "HF_HUB_DISABLE_SYMLINKS=1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			args := strings.Fields(c.args)
			for i := range args {
				args[i] = strings.ReplaceAll(args[i], "$IN", in.folder)
			}
			v := &victim{t: t, folder: filepath.Join(t.TempDir(), "run"), args: args, env: append(strings.Fields(c.env), "HF_ENDPOINT="+in.hub)}
			outputs := strings.Fields(c.replaces)
			v.reset(nil)
			printed, length := v.run(nil)
			want := v.files()
			random := rand.New(rand.NewPCG(*killSeed, 0))
			for i := 0; i < *kills || v.killed == 0; i++ {
				if i == *kills+10 {
					t.Skip("every run ended before its kill")
				} else if i >= *kills { // The first run was slower than these.
					length = progress{length.time / 2, length.changes / 2}
				}
				v.reset(outputs[:len(outputs)*random.IntN(2)])
				before := v.files()
				// The clock seldom hits the brief moments of writing, so every other kill follows a change on the disk.
				stop := progress{time.Duration(random.Float64() * float64(length.time)), 1 + random.IntN(max(1, length.changes))}
				v.run(func(p progress) bool { return i%2 == 0 && p.changes >= stop.changes || i%2 == 1 && p.time >= stop.time })

				got := v.files()
				isNew := map[bool]bool{}
				for name, whole := range want {
					switch content, there := got[name]; {
					case there && content != whole && content != before[name]:
						t.Errorf("kill %d left %s corrupt", i, name)
					case !there && before[name] != "" && len(outputs) == 1:
						t.Errorf("kill %d lost the earlier %s", i, name)
					case there && slices.Contains(outputs, name):
						isNew[content == whole] = true
					}
				}
				if len(isNew) > 1 {
					t.Errorf("kill %d left a new one of %v beside an old one", i, outputs)
				}
				if _, err := os.Stat(filepath.Join(v.folder, c.refuses)); c.refuses != "" && err == nil {
					for name := range want {
						if strings.HasPrefix(name, c.refuses) && got[name] == "" {
							t.Errorf("kill %d left %s without %s", i, c.refuses, name)
						}
					}
					v.check(os.RemoveAll(filepath.Join(v.folder, c.refuses)))
				}

				if again, _ := v.run(nil); c.name == "pack" && again != printed {
					t.Errorf("after kill %d the answer is %s, not %s", i, again, printed)
				}
				got = v.files()
				maps.DeleteFunc(got, func(name, content string) bool { return content == digest(nil) && want[name] == "" }) // An empty file may stay.
				if !maps.Equal(got, want) {
					t.Errorf("repeating the command after kill %d left\n%v, not\n%v", i, got, want)
				}
			}
			t.Logf("%d kills came in time", v.killed)
		})
	}
}

// A victim is a command whose outputs, caches and temporary files are all in one folder.
type victim struct {
	t         *testing.T
	folder    string
	args, env []string
	killed    int
}

// progress is how long a run has taken, and how often the names in its folder were seen to change.
type progress struct {
	time    time.Duration
	changes int
}

func (v *victim) check(err error) {
	v.t.Helper()
	if err != nil {
		v.t.Fatal(err)
	}
}

func (v *victim) reset(earlier []string) {
	v.check(os.RemoveAll(v.folder))
	v.check(os.Mkdir(v.folder, 0o700))
	for _, name := range earlier {
		v.check(os.WriteFile(filepath.Join(v.folder, name), []byte("an earlier file"), 0o600))
	}
}

// run runs the command, which must succeed unless due says first to kill it.
func (v *victim) run(due func(progress) bool) (stdout string, p progress) {
	v.t.Helper()
	cmd := exec.CommandContext(v.t.Context(), "sentiglot", v.args...)
	var out, messages strings.Builder
	cmd.Dir, cmd.Stdout, cmd.Stderr = v.folder, &out, &messages
	cmd.Env = append([]string{"HOME=" + v.folder, "TMPDIR=" + v.folder, "GOMAXPROCS=2"}, v.env...)
	seen, began, ended := v.names(), time.Now(), make(chan error, 1)
	v.check(cmd.Start())
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			if due != nil && cmd.ProcessState.ExitCode() == -1 {
				v.killed++
			} else if err != nil {
				v.t.Fatalf("%v\n%s", err, &messages)
			}
			return out.String(), p
		case <-time.After(200 * time.Microsecond):
			if names := v.names(); !slices.Equal(names, seen) {
				seen, p.changes = names, p.changes+1
			}
			if p.time = time.Since(began); due != nil && due(p) {
				_ = cmd.Process.Kill() // it may just have ended
			}
		}
	}
}

func (v *victim) names() (all []string) {
	_ = fs.WalkDir(os.DirFS(v.folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			all = append(all, name)
		}
		return nil // files come and go
	})
	return all
}

// seconds matches the time of an experiment's run, in JSON and in a row of results.csv.
var seconds = regexp.MustCompile(`"seconds":[-+.e\d]+|,[.\d]+,,\r?\n`)

func digest(data []byte) string { return fmt.Sprintf("%.4x", sha256.Sum256(data)) }

// files returns a digest of each file, less the times that an experiment notes.
// It leaves out encodings, whose names are random, and which the cache bounds.
func (v *victim) files() map[string]string {
	digests := map[string]string{}
	for _, name := range v.names() {
		data, err := os.ReadFile(filepath.Join(v.folder, name))
		if errors.Is(err, fs.ErrNotExist) { // a link to a download that is not yet in place
			continue
		}
		v.check(err)
		if strings.HasPrefix(name, "results/") {
			data = seconds.ReplaceAll(data, nil)
		}
		if filepath.Ext(name) != ".encodings" {
			digests[name] = digest(data)
		}
	}
	return digests
}

// killInputs writes the commands' inputs, and serves a checkpoint as the hub would.
func killInputs(t *testing.T) (in struct{ folder, hub string }) {
	random := rand.New(rand.NewPCG(1, 1))
	rows, vectors, pairs := []string{"date,text,label"}, []string(nil), []string(nil)
	for i := range 1500 {
		class := random.IntN(3)
		text := []string{"awful, i hate it", "the shop opens at", "lovely, thank you"}[class]
		rows = append(rows, fmt.Sprintf(`2026-03-%02d,"%s %d",%s`, 1+i%28, text, i, []string{"negative", "neutral", "positive"}[class]))
		vector := fmt.Sprint("w", i)
		for range 16 {
			vector += fmt.Sprintf(" %.3f", random.NormFloat64())
		}
		vectors, pairs = append(vectors, vector), append(pairs, fmt.Sprintf("w%d w%[1]d", i))
	}
	in.folder = t.TempDir()
	toy := filepath.Join(in.folder, "toy")
	for _, err := range []error{os.Rename(testenv.TinyCheckpoint(t), toy), os.Mkdir(filepath.Join(in.folder, "data"), 0o700)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for name, lines := range map[string][]string{
		"texts.csv": rows, "data/en.csv": rows[:121], "data/hr.csv": slices.Concat(rows[:1], rows[121:241]), "a.vec": vectors, "pairs.txt": pairs,
		"plan.toml": {"[[system]]", `recipe = "ngram"`, "[[table]]", `protocol = "zero-shot"`, `rows = ["en > hr", "hr > en"]`},
	} {
		if err := os.WriteFile(filepath.Join(in.folder, name), []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Repo-Commit", strings.Repeat("a", 40))
		_, name, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/owner/toy/resolve/"), "/")
		data, err := fs.ReadFile(os.DirFS(toy), name)
		if err != nil {
			w.Header().Set("X-Error-Code", "EntryNotFound")
			http.NotFound(w, r)
			return
		}
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(data)))
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	}))
	t.Cleanup(hub.Close)
	in.hub = hub.URL
	return in
}
