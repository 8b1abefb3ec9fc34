package vectors

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sentiglot/sentiglot/internal/testenv"
)

// tweets returns the first n lines of each corpus.
func tweets(t *testing.T, n int) (lines []string) {
	paths, _ := filepath.Glob(filepath.Join(testenv.Shared(t, "data/corpora"), "*.gz"))
	for _, path := range paths {
		file, err := os.Open(path)
		succeed(t, err)
		unzipped, err := gzip.NewReader(file)
		succeed(t, err)
		for i, scanner := 0, bufio.NewScanner(unzipped); i < n && scanner.Scan(); i++ {
			lines = append(lines, scanner.Text())
		}
		file.Close()
	}
	return lines
}

// TestPeersAgree has each peer read published files and ours.
func TestPeersAgree(t *testing.T) {
	if string(testenv.Python(t, nil, "-c", "import importlib.util as u; print(u.find_spec('gensim') is not None)")) != "True\n" {
		testenv.Missing(t, "needs gensim on PYTHONPATH, as .ci/run puts it")
	}
	type question struct {
		Peer, Path string
		Texts      []string
		space      *Space
	}
	var questions []question
	ask := func(peer, path string, s *Space) {
		q := question{Peer: peer, Path: path, space: s}
		for i := 0; i < s.Len(); i += 1 + s.Len()/300 {
			// gensim gives the end of a line n-grams, and fastText does not.
			if word := s.Words()[i]; utf8.ValidString(word) && (peer != "gensim" || word != "</s>") {
				q.Texts = append(q.Texts, word)
			}
		}
		if peer == "fasttext" || peer == "gensim" {
			q.Texts = append(q.Texts, "unseenword", "añoranzas", "маленьких", "北海道", "😀😀", "a", "é", strings.Repeat("ja", 60))
		}
		questions = append(questions, q)
	}
	formats := testenv.Shared(t, "data/formats")
	for peer, names := range map[string][]string{
		"fasttext": {"fasttext/toy-model.bin", "fasttext/crime-and-punishment.bin", "fasttext/lee_fasttext_new.bin", "fasttext/pang_lee_polarity_fasttext.bin", "fasttext/lid.176.ftz"},
		"gensim":   {"fasttext/lee_fasttext.bin", "fasttext/non_ascii_fasttext.bin"},
		"word2vec": {"word2vec/euclidean_vectors.bin", "word2vec/high_precision.kv.bin", "word2vec/high_precision.kv.txt.gz", "word2vec/en.20words.d300.txt.gz", "fasttext/crime-and-punishment.vec.gz", "bpemb/nl.wiki.bpe.vs1000.d25.w2v.txt.gz", "bpemb/en.wiki.bpe.vs1000.d25.w2v.bin"},
		"glove":    {"glove/test_glove.txt.gz"},
	} {
		for _, name := range names {
			ask(peer, filepath.Join(formats, name), opened(t, filepath.Join(formats, name)))
		}
	}

	texts := tweets(t, 250)
	model := trained(t, texts, Training{Dim: 13, Epochs: 1, MinN: 1, Buckets: 5000})
	words := trained(t, texts, Training{Method: CBOW, Dim: 13, Epochs: 1, NoGrams: true})
	pieces := trained(t, texts, Training{Method: BPEGloVe, Dim: 13, Epochs: 1, Window: 3, Pieces: 1500})
	supervised := opened(t, filepath.Join(formats, "fasttext/pang_lee_polarity_fasttext.bin"))
	for _, s := range []*Space{model, words, supervised, randomVectors(t, 9, 5)} {
		ask("fasttext", savedAs(t, s, "a.bin"), s)
	}
	ask("gensim", savedAs(t, model, "a.bin"), model)
	ask("word2vec", savedAs(t, model, "a.vec"), model)
	ask("word2vec", savedAs(t, pieces, "a.w2v.bin"), pieces)

	texts = append(texts, "İSTANBUL'DA ΟΔΟΣ ΣΑΣ ٣٤ ５²", "ｆｕｌｌ ﬁ\u00a0e\u0301 <unk> </s> a▁b", "  ", "🫠🫠 x")
	for _, s := range []*Space{opened(t, filepath.Join(formats, "bpemb/en.wiki.bpe.vs1000.d25.w2v.bin")), opened(t, savedAs(t, pieces, "a.bin"))} {
		questions = append(questions, question{"sentencepiece", s.Files()[1], texts, s})
	}

	var answers []struct {
		Vectors [][]float32
		Pieces  [][]string
	}
	input, _ := json.Marshal(questions)
	succeed(t, json.Unmarshal(testenv.Python(t, input, "testdata/formats.py"), &answers))
	for i, q := range questions {
		got := make([]float32, q.space.Dim())
		for j, text := range q.Texts {
			if q.Peer == "sentencepiece" {
				if got, want := q.space.Split(text), answers[i].Pieces[j]; !slices.Equal(got, want) {
					t.Fatalf("%s cuts %q into %q, and SentencePiece into %q", q.Path, text, got, want)
				}
				continue
			}
			q.space.Vector(got, text)
			if want := answers[i].Vectors[j]; !slices.EqualFunc(got, want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-6 }) {
				t.Fatalf("%s gives %q %v, and %s %v", q.Path, text, got, q.Peer, want)
			}
		}
	}
}

func TestBPEmbAsPublished(t *testing.T) {
	const name = "en.wiki.bpe.vs1000"
	published, dir := filepath.Join(testenv.Shared(t, "data/formats/bpemb"), name), t.TempDir()
	archive, model := filepath.Join(dir, name+".d25.w2v.bin.tar.gz"), filepath.Join(dir, name+".model")
	refused := func(path, want string) {
		t.Helper()
		if _, err := Open(t.Context(), path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", path, err, want)
		}
	}
	refused(written(t, name+".model", contents(t, published+".model")), "only a tokenizer")
	succeed(t, os.WriteFile(archive, archived(t, contents(t, published+".d25.w2v.bin")), 0o600))
	refused(archive, "needs its tokenizer, "+name+".model")
	succeed(t, os.WriteFile(model, contents(t, strings.Replace(published, "en.wiki", "nl.wiki", 1)+".model"), 0o600))
	refused(archive, "is not the tokenizer of")
	succeed(t, os.WriteFile(model, contents(t, published+".model"), 0o600))

	s := opened(t, archive)
	bare, _ := New(s.Words(), s.Dim(), s.Matrix(0)) // as aligning leaves it
	for _, s := range []*Space{s, opened(t, model), opened(t, savedAs(t, bare, "a.vec"))} {
		pieces := s.Split("Stratford")
		if !slices.Equal(pieces, []string{"▁str", "at", "f", "ord"}) {
			t.Fatalf("Stratford is %q", pieces)
		}
		word, piece, sum := make([]float32, 25), make([]float32, 25), float32(0)
		for _, p := range pieces {
			s.Vector(piece, p)
			sum += piece[24]
		}
		if !s.Vector(word, "Stratford") || word[24] != sum/4 {
			t.Errorf("Stratford ends in %v, and the mean of its pieces in %v", word[24], sum/4)
		}
	}
}
