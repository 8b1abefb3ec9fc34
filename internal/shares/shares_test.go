package shares

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sentiglot/sentiglot/internal/corpus"
	"github.com/sentiglot/sentiglot/internal/dataset"
	"github.com/sentiglot/sentiglot/internal/dates"
	"github.com/sentiglot/sentiglot/internal/testenv"
	"github.com/sentiglot/sentiglot/table"
)

var classes = []string{"negative", "neutral", "positive"}

// A post is a made-up row, scored by a model that leans towards one class.
type post struct {
	Class               int
	P                   [3]float64
	text, group, author string
	date                time.Time
}

var monday = time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)

func invent(rng *rand.Rand, n int, group string, negative float64, lean int) (posts []post) {
	for range n {
		p := post{Class: 1 + rng.IntN(2), text: fmt.Sprint("a post about thing ", rng.Uint64()), group: group, date: monday}
		if rng.Float64() < negative {
			p.Class = 0
		}
		logits, sum := [3]float64{}, 0.0
		logits[p.Class], logits[lean] = 1.3, logits[lean]+0.7
		if p.Class == lean {
			logits[lean] = 2
		}
		for k := range logits {
			p.P[k] = math.Exp(logits[k] + rng.NormFloat64())
			sum += p.P[k]
		}
		p.P = [3]float64{p.P[0] / sum, p.P[1] / sum, p.P[2] / sum}
		posts = append(posts, p)
	}
	return posts
}

func open(t testing.TB, posts []post) (*table.Reader, dataset.Options) {
	var file bytes.Buffer
	w := csv.NewWriter(&file)
	_ = w.Write(strings.Fields("text group author date label p_negative p_neutral p_positive"))
	for _, p := range posts {
		_ = w.Write(append([]string{p.text, p.group, p.author, p.date.Format(time.DateOnly), classes[p.Class]}, strings.Fields(fmt.Sprintf("%f %f %f", p.P[0], p.P[1], p.P[2]))...))
	}
	w.Flush()
	var o dataset.Options
	o.Stdin = &file
	r, err := o.Open(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r, o
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var byGroupAndWeek = corpus.Cut{By: []string{"group"}, Time: "date", Every: dates.Week, Zone: time.UTC}

func load(t testing.TB, posts []post, cut corpus.Cut) *corpus.Corpus {
	r, o := open(t, posts)
	return must(corpus.Load(t.Context(), r, corpus.Options{
		Cut: cut, Texts: must(o.Texts(r)), AuthorColumn: must(corpus.FindAuthors(r, "")), Scorer: must(corpus.FindColumns(r, nil)), Fetches: true,
	}))
}

func sample(t testing.TB, posts []post) *Sample {
	r, o := open(t, posts)
	return must(ReadSample(r, o, classes, true))
}

const ppiScript = `
import json, sys, numpy, ppi_py
answers = []
for labelled, rest in json.load(sys.stdin):
    data = numpy.eye(3)[[p["Class"] for p in labelled]], numpy.array([p["P"] for p in labelled]), numpy.array([p["P"] for p in rest])
    answers.append([x.tolist() for x in (ppi_py.ppi_mean_pointestimate(*data), *ppi_py.ppi_mean_ci(*data, alpha=0.05))])
print(json.dumps(answers))`

func TestAgreesWithPPIPy(t *testing.T) {
	python := os.Getenv("PPI_PYTHON")
	if python == "" {
		testenv.Missing(t, "needs PPI_PYTHON, a Python that has ppi-python")
	}
	rng := rand.New(rand.NewPCG(1, 1))
	var cases [][2][]post
	var results []*Result
	for i := range 8 {
		posts := invent(rng, 5000, "", 0.15+0.08*float64(i), i%3)
		cases = append(cases, [2][]post{posts[:300], posts[300:]})
		// The labelled rows are part of the corpus, or apart from it.
		results = append(results, must(Run(load(t, posts[i%2*300:], corpus.Cut{}), Options{Sample: sample(t, posts[:300])})))
	}
	cmd := exec.CommandContext(t.Context(), python, "-c", ppiScript)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(must(json.Marshal(cases))), os.Stderr
	var answers [][3][3]float64
	if err := json.Unmarshal(must(cmd.Output()), &answers); err != nil || len(answers) != len(cases) {
		t.Fatal(answers, err)
	}
	var estimates, ends float64
	for i, want := range answers {
		for k, class := range classes {
			got := results[i].Overall.Shares[class]
			estimates, ends = max(estimates, math.Abs(got.Estimate-want[0][k])), max(ends, math.Abs(got.Low-want[1][k]), math.Abs(got.High-want[2][k]))
		}
	}
	// Its intervals are symmetric, and Wilson's lean towards a half.
	if t.Logf("estimates differ by at most %.5f, and the ends of intervals by %.5f", estimates, ends); estimates > 0.001 || ends > 0.006 {
		t.Fail()
	}
}

func TestIntervalsCoverWhereTheErrorDiffers(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	var posts []post
	truth := map[string][3]float64{}
	for group, weeks := range []int{2, 20} {
		for week := range weeks {
			cell := invent(rng, 4000/weeks, fmt.Sprint(group), 0.15+0.5*rng.Float64(), (group+week)%3)
			for i := range cell {
				cell[i].date = monday.AddDate(0, 0, 7*week)
				for _, name := range []string{everything, cell[i].group, cell[i].group + ", " + cell[i].date.Format(time.DateOnly), cell[i].date.Format(time.DateOnly)} {
					counts := truth[name]
					counts[cell[i].Class]++
					truth[name] = counts
				}
			}
			posts = append(posts, cell...)
		}
	}
	c := load(t, posts, byGroupAndWeek)
	var covered, intervals [2]float64 // with their own labels, and borrowing
	for range 150 {
		rng.Shuffle(len(posts), func(i, j int) { posts[i], posts[j] = posts[j], posts[i] })
		for _, e := range must(Run(c, Options{Sample: sample(t, posts[:300])})).All() {
			kind, sum := 0, 0.0
			if e.Labelled < OwnLabels {
				kind = 1
			}
			for k, class := range classes {
				s, want := e.Shares[class], truth[e.Name][k]/float64(e.Rows)
				if intervals[kind]++; s.Low <= want && want <= s.High {
					covered[kind]++
				}
				sum += s.Estimate
			}
			if e.Borrowed != (kind == 1) || math.Abs(sum-1) > 1e-6 {
				t.Fatalf("%+v", e)
			}
		}
	}
	own, borrowing := covered[0]/intervals[0], covered[1]/intervals[1]
	if t.Log(own, borrowing); own < 0.93 || own > 0.975 || borrowing < 0.92 {
		t.Fail()
	}
}

func TestAuthorsAreResampled(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	var authors [][]post
	for a := range 300 {
		posts := invent(rng, 1+rng.IntN(30), "", float64(a%2), 1)
		for i := range posts {
			posts[i].author, posts[i].group = fmt.Sprint("u", a), fmt.Sprint(i%2)
		}
		authors = append(authors, posts)
	}
	for _, anonymous := range invent(rng, 200, "0", 0.5, 1) {
		authors = append(authors, []post{anonymous})
	}
	posts := slices.Concat(authors...)
	rng.Shuffle(len(posts), func(i, j int) { posts[i], posts[j] = posts[j], posts[i] })
	for _, e := range must(Run(load(t, posts, corpus.Cut{By: []string{"group"}}), Options{})).All() {
		var means []float64
		for range 4000 {
			var sum, n float64
			for range authors {
				for _, p := range authors[rng.IntN(len(authors))] {
					if e.By == nil || p.group == e.Name {
						sum, n = sum+p.P[0], n+1
					}
				}
			}
			means = append(means, sum/n)
		}
		slices.Sort(means)
		if got := e.Shares["negative"]; math.Abs(got.Low-means[100]) > 0.002 || math.Abs(got.High-means[3899]) > 0.002 {
			t.Errorf("%s: got %v, but the bootstrap gives %f to %f", e.Name, got, means[100], means[3899])
		}
	}
}

func TestSamplesThatAreNotSimplyRandom(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	large, small := invent(rng, 9000, "large", 0.1, 0), invent(rng, 1000, "small", 0.9, 2)
	c := load(t, slices.Concat(large, small), corpus.Cut{By: []string{"group"}})

	r := must(Run(c, Options{Sample: sample(t, slices.Concat(large[:300], small[:300]))}))
	if s := r.Overall.Shares["negative"]; math.Abs(s.Estimate-0.18) > 0.04 || !strings.Contains(r.Methods, "weighted") {
		t.Errorf("equally many from each group: %v, %q", s, r.Notes)
	}
	if r = must(Run(c, Options{Sample: sample(t, large[:300])})); !r.Overall.Borrowed || r.Groups[0].Borrowed || !r.Groups[1].Borrowed {
		t.Errorf("one group alone: %q", r.Notes)
	}
	sure := slices.DeleteFunc(slices.Clone(large[:2000]), func(p post) bool { return p.P[0] < 0.7 })
	if r = must(Run(load(t, large, corpus.Cut{}), Options{Sample: sample(t, sure)})); !strings.Contains(r.Notes[0], "no random sample") {
		t.Errorf("confident rows alone: %q", r.Notes)
	}
}

func TestCorpusThatGrewAfterPicking(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 6))
	posts := invent(rng, 4000, "", 0.3, 0)
	c := load(t, posts, corpus.Cut{})
	for pickedFrom, warns := range map[int]bool{4000: false, 3000: true} {
		picked := &Sample{classes: classes}
		for _, i := range rng.Perm(pickedFrom)[:300] {
			picked.rows = append(picked.rows, &labelled{
				class: posts[i].Class, weight: 1, row: -1, origin: table.Row{Source: new(table.Source)}, key: dataset.Key{Text: c.Text[i], Row: i + 1},
			})
		}
		if r := must(Run(c, Options{Sample: picked})); r.Overall.Borrowed != warns || strings.Contains(r.Notes[0], "added after pick") != warns {
			t.Errorf("picked from %d rows: %q", pickedFrom, r.Notes)
		}
	}
}

func TestRareClassesKeepAnInterval(t *testing.T) {
	posts := invent(rand.New(rand.NewPCG(5, 5)), 3000, "", 0, 1)
	for i := range posts {
		posts[i].P = [3]float64{}
		posts[i].P[posts[i].Class] = 1
	}
	s := must(Run(load(t, posts, corpus.Cut{}), Options{Sample: sample(t, posts[:300])})).Overall.Shares["negative"]
	if s.Estimate != 0 || s.Low != 0 || s.High < 0.01 || s.High > 0.025 {
		t.Errorf("got %v", s)
	}
}

func TestMask(t *testing.T) {
	got := mask("RT @Bob_1: ask (@žana), .@eve@social.example.org or u/sam-2, /u/kim; ann.b@example.com. See https://x.com/bob/1 t.me/bob 5@ and/or ＠taro. josé.peña@correo.es иван@почта.рф bob.bsky.social 你好@taro")
	if want := "RT @user: ask (@user), @user or @user, /@user; @user. See (link) (link) 5@ and/or @user. @user @user @user 你好@user"; got != want {
		t.Errorf("got %q", got)
	}
}
