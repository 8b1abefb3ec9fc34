package tokenize

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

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

func counted(field protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, field, protowire.BytesType), slices.Concat(parts...))
}

func varint(field protowire.Number, n uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, field, protowire.VarintType), n)
}

func pieceField(text string, score float32, kind uint64) []byte {
	return counted(1, counted(1, []byte(text)), protowire.AppendFixed32(protowire.AppendTag(nil, 2, protowire.Fixed32Type), math.Float32bits(score)), varint(3, kind))
}

// tinySentencePiece returns a model file. A field that is added after it overrides its own.
func tinySentencePiece(algorithm uint64) string {
	model := slices.Concat(pieceField("<unk>", 0, pieceUnknown), pieceField("<s>", 0, pieceControl), pieceField("</s>", 0, pieceControl), pieceField("b!", 0, pieceUser))
	for i, text := range []string{"▁a", "ab", "▁", "a", "b"} {
		model = append(model, pieceField(text, float32(-i), pieceNormal)...)
	}
	return string(slices.Concat(model, counted(2, varint(3, algorithm), varint(24, 0)), counted(3, varint(3, 1), varint(4, 1), varint(5, 1))))
}

// FuzzPieces takes the models that do not go through Compile: SentencePiece's,
// and fastBPE's codes with their vocabulary.
func FuzzPieces(f *testing.F) {
	charMap, _ := base64.StdEncoding.DecodeString(tinyCharMap())
	fallback := counted(2, varint(35, 1))
	for b := range 256 {
		fallback = append(fallback, pieceField(fmt.Sprintf("<0x%02X>", b), 0, pieceByte)...)
	}
	for _, model := range []string{
		tinySentencePiece(spUnigram), tinySentencePiece(spBPE),
		tinySentencePiece(spUnigram) + string(counted(3, counted(2, charMap))), tinySentencePiece(spBPE) + string(fallback),
	} {
		_, err := ReadSentencePiece([]byte(model))
		check(f, err)
		f.Add(model, "", " Aab  b!日\xff ")
	}
	f.Add("t e 9\ns t 8\nte st 7\nte s</w> 6\n", "te@@ 9\ns 5\n", "testés")
	f.Fuzz(func(t *testing.T, model, vocabulary, text string) {
		if sp, err := ReadSentencePiece([]byte(model)); err == nil {
			for id, piece := range sp.Pieces(text) {
				if piece == "" || id != sp.unknown && piece != sp.Piece(id) {
					t.Fatalf("%+q gives %+q as piece %d", text, piece, id)
				}
			}
		}
		if m, err := ReadFastBPE(model, vocabulary); err == nil {
			word, pieces := strings.ToValidUTF8(text, ""), []string{}
			m.Divide(word, func(piece string) { pieces = append(pieces, piece) })
			for i := range len(pieces) - 1 {
				pieces[i] = strings.TrimSuffix(pieces[i], "@@")
			}
			if strings.Join(pieces, "") != word {
				t.Fatalf("%+q is cut into %+q", word, pieces)
			}
		}
	})
}
