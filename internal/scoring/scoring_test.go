package scoring

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/internal/dataset"
)

// A fakeModel answers by a text's length, and fails at the text stopAt.
type fakeModel struct {
	fingerprint, stopAt string
	scored              atomic.Int64
}

var errStopped = errors.New("stopped")

func (m *fakeModel) Labels() []string    { return []string{"even", "odd"} }
func (m *fakeModel) Fingerprint() string { return m.fingerprint }

func (m *fakeModel) Predict(_ context.Context, texts []string) (results []sentiglot.Result, _ error) {
	for _, text := range texts {
		if text == m.stopAt {
			return nil, errStopped
		}
		p := 1 / float32(len(text))
		results = append(results, sentiglot.Result{Label: m.Labels()[len(text)%2], Probabilities: []float32{p, 1 - p}})
	}
	m.scored.Add(int64(len(texts)))
	return results, nil
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func posts(rows, distinct int) string {
	var csv strings.Builder
	csv.WriteString("id,text\n")
	for i := range rows {
		fmt.Fprintf(&csv, "%d,post number %d\n", i, i%distinct)
	}
	return csv.String()
}

func input(t *testing.T, csv string) *Input {
	path := filepath.Join(t.TempDir(), "posts.csv")
	must(0, os.WriteFile(path, []byte(csv), 0o600))
	r := must(dataset.Options{}.Open(t.Context(), []string{path}))
	t.Cleanup(r.Close)
	return &Input{Reader: r, Texts: must(dataset.Options{}.Texts(r))}
}

func predictFile(t *testing.T, model *fakeModel, csv, output string, resume bool) error {
	return PredictFile(t.Context(), model, input(t, csv), output, "", resume, func(string) {})
}

func TestRepeatedTextsAreScoredOnce(t *testing.T) {
	var out bytes.Buffer
	model := &fakeModel{}
	must(0, Predict(t.Context(), model, input(t, posts(5000, 1300)), &out, "", ""))
	for i, line := range strings.Split(strings.TrimSpace(out.String()), "\n")[1:] {
		text := fmt.Sprint("post number ", i%1300)
		if want := fmt.Sprintf("%d,%s,%s,%.6f,", i, text, model.Labels()[len(text)%2], 1/float32(len(text))); !strings.HasPrefix(line, want) {
			t.Fatalf("got %s, want %s", line, want)
		}
	}
	if n := model.scored.Load(); n != 1300 {
		t.Errorf("%d texts were scored", n)
	}
}

func TestMemoryIsBounded(t *testing.T) {
	m := newMemory[int](10)
	for i := range 1000 {
		m.place(fmt.Sprint(i))
		if _, isNew := m.place(fmt.Sprint(max(i-9, 0))); isNew || len(m.recent)+len(m.old) > 20 {
			t.Fatalf("after %d texts: forgot a recent one, or holds %d", i, len(m.recent)+len(m.old))
		}
	}
}

func TestResumeGivesTheBytesOfAnUnbrokenRun(t *testing.T) {
	csv := posts(3500, 3500)
	for _, format := range []string{"csv", "csv.gz", "jsonl.zst", "json", "xlsx", "parquet"} {
		whole, output := filepath.Join(t.TempDir(), "a."+format), filepath.Join(t.TempDir(), "a."+format)
		must(0, predictFile(t, &fakeModel{}, csv, whole, false))

		err := predictFile(t, &fakeModel{stopAt: "post number 2500"}, csv, output, false)
		if _, statErr := os.Stat(output); statErr == nil || !errors.Is(err, errStopped) || !strings.Contains(err.Error(), "first 2000 rows") {
			t.Fatalf("%s: got %v, or an unfinished file", format, err)
		}
		// A kill may cut the last record anywhere.
		answers := filepath.Join(output+".resume", "answers")
		must(0, os.Truncate(answers, must(os.Stat(answers)).Size()-3))

		model := &fakeModel{}
		must(0, predictFile(t, model, csv, output, true))
		if !bytes.Equal(must(os.ReadFile(output)), must(os.ReadFile(whole))) {
			t.Errorf("%s: the bytes differ", format)
		}
		if n, left := model.scored.Load(), must(os.ReadDir(filepath.Dir(output))); n != 1501 || len(left) != 1 {
			t.Errorf("%s: scored %d texts and left %v", format, n, left)
		}
	}
}

func TestResumeRefusesChangesAndKeepsTheWork(t *testing.T) {
	csv, output := posts(2500, 2500), filepath.Join(t.TempDir(), "a.csv")
	if err := predictFile(t, &fakeModel{}, csv+"1,one cell,too many\n", output, false); !strings.Contains(fmt.Sprint(err), "first 2500 rows") {
		t.Fatal(err)
	}
	edited := strings.Replace(csv, "\n2000,", "\n2000a,", 1)
	for want, err := range map[string]error{
		"the model":       predictFile(t, &fakeModel{fingerprint: "other"}, csv, output, true),
		"line 2002":       predictFile(t, &fakeModel{}, edited, output, true),
		"ends after 1200": predictFile(t, &fakeModel{}, posts(1200, 2500), output, true),
	} {
		if !errors.Is(err, errChanged) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	model := &fakeModel{}
	must(0, predictFile(t, model, edited, output, false))
	var want bytes.Buffer
	must(0, Predict(t.Context(), &fakeModel{}, input(t, edited), &want, "", ""))
	if n := model.scored.Load(); n != 500 || !bytes.Equal(must(os.ReadFile(output)), want.Bytes()) {
		t.Errorf("scored %d texts, or wrote other bytes", n)
	}
}

func TestOneRunAtATimeWritesAFile(t *testing.T) {
	output := filepath.Join(t.TempDir(), "a.csv")
	defer must(openJournal(output, "", false, nil)).close(true)
	if err := predictFile(t, &fakeModel{}, posts(1, 1), output, false); !strings.Contains(fmt.Sprint(err), "another sentiglot") {
		t.Fatal(err)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestAFailedWriteIsAnError(t *testing.T) {
	for _, format := range []string{"csv", "csv.gz", "jsonl.zst", "json", "xlsx", "parquet"} {
		err := predict(t.Context(), &fakeModel{}, input(t, posts(3, 3)), fullDisk{}, "a."+format, "", nil)
		if !errors.Is(err, io.ErrShortWrite) {
			t.Errorf("%s: got %v", format, err)
		}
	}
}

func FuzzJournal(f *testing.F) {
	f.Add(appendRecord(appendRecord(nil, []byte("sentiglot answers 1 ")), []byte("12345678odd\x001\x000\x00")))
	f.Fuzz(func(t *testing.T, answers []byte) {
		output := filepath.Join(t.TempDir(), "a.csv")
		must(0, errors.Join(os.Mkdir(output+".resume", 0o700), os.WriteFile(filepath.Join(output+".resume", "answers"), answers, 0o600)))
		must(0, predictFile(t, &fakeModel{}, "text\nab\n", output, false))
		if got := string(must(os.ReadFile(output))); got != "text,sentiment,p_even,p_odd,note\nab,even,0.500000,0.500000,\n" {
			t.Fatalf("got %q", got)
		}
	})
}

type quickModel struct{ *fakeModel }

func (quickModel) Quick() bool { return true }

func TestAThresholdLeavesAModelQuick(t *testing.T) {
	if Remembered(WithMinConfidence(quickModel{}, 0.5)) != 0 || Remembered(WithMinConfidence(&fakeModel{}, 0.5)) == 0 {
		t.Error("the threshold changes how many answers are remembered")
	}
}
