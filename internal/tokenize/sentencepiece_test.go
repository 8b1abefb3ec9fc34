package tokenize

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sentiglot/sentiglot/internal/testenv"
)

func TestSentencePieceMatchesPeer(t *testing.T) {
	type settings = map[string]any
	var variants []settings
	for _, kind := range []string{"unigram", "bpe"} {
		variants = append(variants,
			settings{"model_type": kind, "user_defined_symbols": []string{"<mask>", "hahaha", "™", "!!"}, "byte_fallback": true},
			settings{"model_type": kind, "normalization_rule_name": "identity", "remove_extra_whitespaces": false, "split_by_whitespace": false},
			settings{"model_type": kind, "normalization_rule_name": "nmt_nfkc_cf", "treat_whitespace_as_suffix": true},
		)
	}
	variants[1]["add_dummy_prefix"] = false
	texts := slices.Concat(corpus(t, "*/*.tsv.gz", sized(500, 20)), randomTexts(sized(1000, 20_000)))
	input, err := json.Marshal(settings{
		"settings": variants, "corpus": corpus(t, "umsab/*.test.tsv.gz", 8), "texts": texts,
		"files": []string{
			testenv.Shared(t, "data/formats/bpemb/en.wiki.bpe.vs1000.model"),
			testenv.Shared(t, "data/formats/sentencepiece/nl-fr-dekamer-unigram.model"),
		},
	})
	check(t, err)
	var answers map[string][]struct {
		IDs    []int32
		Pieces []string
	}
	check(t, json.Unmarshal(testenv.Python(t, input, "testdata/sentencepiece_peer.py", t.TempDir()), &answers))
	if len(answers) != len(variants)+2 {
		t.Fatalf("the peer answered for %d models", len(answers))
	}
	for path, want := range answers {
		data, err := os.ReadFile(path)
		check(t, err)
		sp, err := ReadSentencePiece(data)
		check(t, err)
		wrong := 0
		for i, text := range texts {
			var pieces []string
			for _, piece := range sp.Pieces(text) {
				pieces = append(pieces, piece)
			}
			if ids := sp.Append(nil, text); !slices.Equal(ids, want[i].IDs) || !slices.Equal(pieces, want[i].Pieces) {
				if wrong++; wrong <= 2 {
					t.Errorf("%s: %+q:\n got %+q %d\nwant %+q %d", filepath.Base(path), text, pieces, ids, want[i].Pieces, want[i].IDs)
				}
			}
		}
		t.Logf("%s: %d of %d texts differ", filepath.Base(path), wrong, len(texts))
	}
}

func TestSentencePieceRefusesCutFiles(t *testing.T) {
	data, err := os.ReadFile(testenv.Shared(t, "data/formats/bpemb/en.wiki.bpe.vs1000.model"))
	check(t, err)
	for n := 0; n < len(data); n += 1 + n/20 {
		if _, err := ReadSentencePiece(data[:n]); err == nil {
			t.Errorf("the first %d of %d bytes were accepted", n, len(data))
		}
	}
}
