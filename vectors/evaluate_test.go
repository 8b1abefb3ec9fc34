package vectors_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sentiglot/sentiglot/internal/testenv"
	"github.com/sentiglot/sentiglot/vectors"
)

// plane returns a space of two dimensions.
func plane(t *testing.T, words string, values ...float32) *vectors.Space {
	s, err := vectors.New(strings.Fields(words), 2, values)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func listFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "list")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestReadDictionary(t *testing.T) {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = w.Write([]byte("año year\nsí yes\n"))
	w.Close()
	for _, content := range []string{
		"año year\nsí yes", "año\tyear\r\nsí\tyes\r\n", "\ufeffaño,year\n\n,\nsí, yes\n", "Source;Target\raño;year;\rsí;yes;\r",
		"My list of words\n\naño  year\nsí\tyes\n", "\"año\",\"year\"\n\"sí\",\"yes\"\n", "año year 0.9\nsí yes 0.8\n", "año ||| year\nsí ||| yes\n", zipped.String(),
		",es,en\n0,año,year\n1,sí,yes\n", "año\t\tyear\nsí\t\tyes\n",
		"\xff\xfea\x00\xf1\x00o\x00 \x00y\x00e\x00a\x00r\x00\n\x00s\x00\xed\x00 \x00y\x00e\x00s\x00",
	} {
		if got, err := vectors.ReadDictionary(t.Context(), listFile(t, content)); err != nil || !slices.Equal(got, vectors.Dictionary{{"año", "year"}, {"sí", "yes"}}) {
			t.Errorf("%q gives %q, %v", content, got, err)
		}
	}
	for content, want := range map[string]string{"": "2 columns", "a\nb\n": "2 columns", "a b\na\xf1o year\n": "line 2 is not UTF-8", "PK\x03\x04\x00": "not text", "source,target\n": "no pair"} {
		if _, err := vectors.ReadDictionary(t.Context(), listFile(t, content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", content, err, want)
		}
	}
}

func TestReadSimilarities(t *testing.T) {
	for _, content := range []string{
		"a\tb\t1.5\nc\td\t2\n", "# From a study\n# Word 1\tWord 2\tHuman (mean)\na\tb\t1.5\nc\td\t2\n", "a;b;1,5\nc;d;2\n", "a b 1,5\nc d 2,0\n",
		"word1\tword2\tPOS\tSimLex999\tconc\na\tb\tN\t1.5\t9\nc\td\tV\t2\t8\n",
	} {
		if got, err := vectors.ReadSimilarities(t.Context(), listFile(t, content)); err != nil || !slices.Equal(got, []vectors.Similarity{{"a", "b", 1.5}, {"c", "d", 2}}) {
			t.Errorf("%q gives %v, %v", content, got, err)
		}
	}
	for _, content := range []string{"a b 1\nc d 2\ne f high\n", "a b 1\nc d 2\ne f g 3\na b 1\n", "a,b,1\nc,d,2\ne,f,NaN\n", "a,b,score\n\nc,d,e,1\nf,g,2\n"} {
		if _, err := vectors.ReadSimilarities(t.Context(), listFile(t, content)); err == nil || !strings.Contains(err.Error(), "line 3") {
			t.Errorf("%q gives %v", content, err)
		}
	}
}

func TestKnownPairs(t *testing.T) {
	es, en := plane(t, "Madrid año MADRID", make([]float32, 6)...), plane(t, "madrid year", make([]float32, 4)...)
	d := vectors.Dictionary{{"madrid", "madrid"}, {"an\u0303o", "Year"}, {"MADRID", "madrid"}, {"año", "anno"}}
	if got, err := d.Known(es, en); err != nil || !slices.Equal(got, vectors.Dictionary{{"Madrid", "madrid"}, {"año", "year"}, {"MADRID", "madrid"}}) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := d[1:2].Known(en, es); err == nil || !strings.Contains(err.Error(), "the other way") {
		t.Errorf("got %v", err)
	}
}

func TestWordsAmongPieces(t *testing.T) {
	s, err := vectors.Open(t.Context(), listFile(t, "<unk> 1 1\n<s> 1 1\n</s> 1 1\nford 0 1\n▁ford 1 0\n▁car 9 1\ning 1 9\n"))
	if err != nil {
		t.Fatal(err)
	}
	d := vectors.Dictionary{{"Ford", "car"}, {"ing", "▁car"}}
	if got, err := d.Known(s, s); err != nil || !slices.Equal(got, vectors.Dictionary{{"▁ford", "▁car"}, {"ing", "▁car"}}) {
		t.Errorf("got %v, %v", got, err)
	}
	if got, err := vectors.ScoreTranslation(t.Context(), s, s, d, vectors.Retrieval{}); err != nil || got.Tested != 2 || got.Listed != 2 {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := s.Neighbors(t.Context(), "ford", 1, s); err != nil || got[0].Word != "▁car" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestMerge(t *testing.T) {
	if _, err := vectors.Merge(plane(t, "a", 1, 2), plane(t, "b", 3, float32(math.NaN()))); err == nil {
		t.Error("a damaged vector was merged")
	}
	merged, err := vectors.Merge(plane(t, "no a no", 1, 2, 3, 4, 9, 9), plane(t, "No no b b", 5, 6, 3, 0, 7, 8, 9, 9))
	if err != nil || !slices.Equal(merged.Words(), []string{"no", "a", "No", "b"}) || !slices.Equal(merged.Matrix(0), []float32{2, 1, 3, 4, 5, 6, 7, 8}) {
		t.Errorf("got %v %v, %v", merged.Words(), merged.Matrix(0), err)
	}
}

func TestNeighbors(t *testing.T) {
	s := plane(t, "west north east zero ne east", -1, 0, 0, 2, 3, 0, 0, 0, 3, 4, 1, 0)
	want := []vectors.Neighbor{{"ne", 0.6}, {"north", 0}, {"zero", 0}, {"west", -1}}
	for k := range 7 {
		if got, err := s.Neighbors(t.Context(), "East", k, s); err != nil || !slices.Equal(got, want[:min(k, 4)]) {
			t.Errorf("the first %d are %v, %v", k, got, err)
		}
	}
}

// This translates English into a blurred copy of itself.
const scoresInNumPy = `
import gzip, json, sys, numpy as np, scipy.stats
rows = [line.split() for line in gzip.open(sys.argv[1], "rt")][1:2001]
index = {row[0]: i for i, row in enumerate(rows)}
unit = lambda m: m / np.linalg.norm(m, axis=1, keepdims=True)
raw = np.array([row[1:] for row in rows], dtype=np.float32)
x, z = unit(raw), unit(raw + np.roll(raw, 1, axis=0) + np.roll(raw, 2, axis=0))
cos = x @ z.T
out = []
for scores in cos, 2 * cos - np.sort(cos, axis=0)[-10:].mean(axis=0):
    rank = (scores > scores.diagonal()[:, None]).sum(axis=1)[:500]
    out += [(rank < k).mean() for k in (1, 5, 10)]
pairs = [line.lower().split("\t") for line in gzip.open(sys.argv[2], "rt")]
judged, cosines = zip(*[(float(s), x[index[a]] @ x[index[b]]) for a, b, s in pairs if a in index and b in index])
print(json.dumps([float(v) for v in out + [scipy.stats.spearmanr(judged, cosines)[0], scipy.stats.pearsonr(judged, cosines)[0], len(judged)]]))
`

func TestScoresAgreeWithNumPy(t *testing.T) {
	path, judgements := testenv.Shared(t, "data/vectors/es-en/en.vec.gz"), testenv.Shared(t, "data/wordsim/en.simlex999.tsv.gz")
	var want, got []float64
	if err := json.Unmarshal(testenv.Python(t, nil, "-c", scoresInNumPy, path, judgements), &want); err != nil {
		t.Fatal(err)
	}
	s, err := vectors.OpenFirst(t.Context(), path, 2000)
	if err != nil {
		t.Fatal(err)
	}
	raw, blurred := s.Matrix(0), s.Matrix(0)
	for i := range blurred {
		blurred[i] += raw[(i+len(raw)-50)%len(raw)] + raw[(i+len(raw)-100)%len(raw)]
	}
	target, _ := vectors.New(s.Words(), 50, blurred)
	var d vectors.Dictionary
	for _, word := range s.Words()[:500] {
		d = append(d, vectors.Pair{Source: word, Target: word})
	}
	for _, nearest := range []bool{true, false} {
		scores, _ := vectors.ScoreTranslation(t.Context(), s, target, d, vectors.Retrieval{Nearest: nearest})
		got = append(got, scores.At1, scores.At5, scores.At10)
	}
	set, _ := vectors.ReadSimilarities(t.Context(), judgements)
	scores, _ := vectors.ScoreSimilarity(s, s, set)
	got = append(got, scores.Spearman, scores.Pearson, float64(scores.Tested))
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-4 }) {
		t.Errorf("got %v, want %v", got, want)
	}
}
