package tokenize

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sentiglot/sentiglot/internal/testenv"
)

var full = flag.Bool("full", false, "compare with the peer on every text and character, which takes minutes")

// A checkpoint is a model on the hub, with the files of its tokenizer.
type checkpoint struct {
	name, repo string
	files      []string
}

var (
	modern      = []string{"tokenizer.json", "tokenizer_config.json", "config.json"}
	miniLM      = checkpoint{"MiniLM", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", modern}
	laBSE       = checkpoint{"LaBSE", "sentence-transformers/LaBSE", modern}
	mBERT       = checkpoint{"mBERT", "google-bert/bert-base-multilingual-cased", modern}
	xlmR        = checkpoint{"XLM-R", "FacebookAI/xlm-roberta-base", modern}
	roBERTa     = checkpoint{"RoBERTa", "FacebookAI/roberta-base", modern}
	distilBERT  = checkpoint{"DistilBERT", "distilbert/distilbert-base-uncased-finetuned-sst-2-english", []string{"vocab.txt", "tokenizer_config.json", "config.json"}}
	checkpoints = []checkpoint{miniLM, laBSE, mBERT, xlmR, roBERTa, distilBERT}
)

func (c checkpoint) read(t testing.TB) folder {
	t.Helper()
	f := folder{}
	for _, name := range c.files {
		data, err := os.ReadFile(testenv.HubFile(t, c.repo, name))
		check(t, err)
		f[name] = string(data)
	}
	return f
}

// compare checks our ids against the peer's. With resave, transformers loads
// the files and both sides read what it saves.
func compare(t *testing.T, f folder, texts []string, resave bool) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range f {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	args := []string{"testdata/peer.py", dir}
	if resave {
		dir = t.TempDir()
		args = append(args, dir)
	}
	input, err := json.Marshal(texts)
	check(t, err)
	lines := strings.Split(strings.TrimSpace(string(testenv.Python(t, input, args...))), "\n")
	if len(lines) != len(texts) {
		t.Fatalf("the peer answered %d of %d texts", len(lines), len(texts))
	}
	tok := mustLoad(t, func(name string) ([]byte, error) { return os.ReadFile(filepath.Join(dir, name)) })
	wrong := 0
	for i, text := range texts {
		if got, want := fmt.Sprint(encode(tok, text)), strings.ReplaceAll(lines[i], ",", ""); got != want {
			if wrong++; wrong <= 3 {
				t.Errorf("%+q:\n got %s\nwant %s", text, got, want)
			}
		}
	}
	t.Logf("%d of %d texts differ", wrong, len(texts))
}

// sized returns n, or the larger number under -full.
func sized(n, whenFull int) int {
	if *full {
		return whenFull
	}
	return n
}

func TestCheckpointsMatchPeer(t *testing.T) {
	texts := slices.Concat(corpus(t, "*/*.tsv.gz", sized(120, 1)), randomTexts(sized(5000, 200_000)))
	if *full {
		texts = append(texts, everyCharacter()...)
	}
	for _, c := range checkpoints {
		t.Run(c.name, func(t *testing.T) { compare(t, c.read(t), texts, false) })
	}
}

func TestResavedCheckpointsMatchPeer(t *testing.T) {
	texts := slices.Concat(corpus(t, "*/*.tsv.gz", sized(500, 1)), randomTexts(sized(1000, 50_000)))
	for _, c := range checkpoints {
		if *full || c.name == xlmR.name || c.name == roBERTa.name {
			t.Run(c.name, func(t *testing.T) { compare(t, c.read(t), texts, true) })
		}
	}
}

// patched returns a folder with some top-level fields of tokenizer.json replaced.
func patched(t testing.TB, f folder, patch string) folder {
	t.Helper()
	var fields map[string]json.RawMessage
	check(t, json.Unmarshal([]byte(f["tokenizer.json"]), &fields))
	check(t, json.Unmarshal([]byte("{"+patch+"}"), &fields))
	data, err := json.Marshal(fields)
	check(t, err)
	return folder{"tokenizer.json": string(data)}
}

func addedTokens(tokens ...string) string {
	for i, token := range tokens {
		content, flags, _ := strings.Cut(token, "|")
		has := func(flag string) bool { return strings.Contains(flags, flag) }
		tokens[i] = fmt.Sprintf(`{"id":%d,"content":%q,"special":false,"single_word":%t,"lstrip":%t,"rstrip":%t,"normalized":%t}`,
			i, content, has("w"), has("l"), has("r"), has("n"))
	}
	return `"added_tokens":[` + strings.Join(tokens, ",") + `]`
}

func TestStagesMatchPeer(t *testing.T) {
	const squeeze = `{"type":"Replace","pattern":{"Regex":" {2,}"},"content":`
	bert := func(clean, chinese, accents, lower bool) string {
		return fmt.Sprintf(`"normalizer":{"type":"BertNormalizer","clean_text":%t,"handle_chinese_chars":%t,"strip_accents":%t,"lowercase":%t}`,
			clean, chinese, accents, lower)
	}
	// Byte-level BPE loses nothing, so it shows all that a normaliser does.
	cases := []struct {
		name  string
		base  checkpoint
		patch string
	}{
		{"NFC", roBERTa, `"normalizer":{"type":"NFC"}`},
		{"NFD", roBERTa, `"normalizer":{"type":"NFD"}`},
		{"NFKC", roBERTa, `"normalizer":{"type":"NFKC"}`},
		{"ALBERT", roBERTa, `"normalizer":{"type":"Sequence","normalizers":[{"type":"Replace","pattern":{"String":"''"},"content":"\""},
			{"type":"NFKD"},{"type":"StripAccents"},{"type":"Lowercase"},{"type":"Strip","strip_left":true,"strip_right":true}]}`},
		{"BertAccents", roBERTa, bert(false, true, true, false)},
		{"BertLower", roBERTa, bert(true, false, false, true)},
		{"CharMap", roBERTa, `"normalizer":CHARMAP`},
		{"PrefixSpace", roBERTa, `"pre_tokenizer":{"type":"ByteLevel","add_prefix_space":true,"trim_offsets":true}`},
		{"NoRegex", roBERTa, `"pre_tokenizer":{"type":"Sequence","pretokenizers":[{"type":"Whitespace"},
			{"type":"ByteLevel","add_prefix_space":true,"trim_offsets":true,"use_regex":false}]}`},
		{"AddedTokens", roBERTa, `"normalizer":{"type":"Lowercase"},` + addedTokens("<s>|r", "</s>|lr", "<mask>|ln", "the|w", "CAFÉ|nwr", "ha|n", "haha|n", "!!|l", "\t|", "2024|wl")},
		{"Processors", roBERTa, `"post_processor":{"type":"Sequence","processors":[{"type":"ByteLevel","add_prefix_space":true,"trim_offsets":true},
			{"type":"BertProcessing","cls":["<s>",0],"sep":["</s>",2]}]}`},
		{"OldXLM-R", xlmR, `"normalizer":{"type":"Sequence","normalizers":[CHARMAP,` + squeeze + `" "}]},
			"pre_tokenizer":{"type":"Metaspace","replacement":"▁","add_prefix_space":true},` + addedTokens("<s>|", "<mask>|ln")},
		{"LaterXLM-R", xlmR, `"normalizer":{"type":"Sequence","normalizers":[CHARMAP,{"type":"Strip","strip_left":false,"strip_right":true},` + squeeze + `"▁"}]},
			"pre_tokenizer":{"type":"Metaspace","replacement":"▁","prepend_scheme":"always","split":true}`},
		{"UncutMetaspace", xlmR, `"pre_tokenizer":{"type":"Metaspace","replacement":"▁","prepend_scheme":"never","split":false}`},
	}
	var source struct{ Normalizer json.RawMessage }
	check(t, json.Unmarshal([]byte(xlmR.read(t)["tokenizer.json"]), &source))
	texts := slices.Concat(corpus(t, "*/*.tsv.gz", sized(500, 50)), randomTexts(sized(3000, 100_000)))
	if *full {
		texts = append(texts, everyCharacter()...)
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			patch := strings.ReplaceAll(c.patch, "CHARMAP", string(source.Normalizer))
			compare(t, patched(t, c.base.read(t), patch), texts, false)
		})
	}
}

func TestOlderFilesMatchPeer(t *testing.T) {
	texts := slices.Concat(corpus(t, "*/*.tsv.gz", 500), randomTexts(3000))
	t.Run("vocab.txt", func(t *testing.T) {
		f := distilBERT.read(t)
		maps.Copy(f, folder{
			"tokenizer_config.json":   `{"do_lower_case":true,"strip_accents":false,"tokenize_chinese_chars":false}`,
			"special_tokens_map.json": `{"mask_token":{"content":"<mask>","lstrip":true,"normalized":false},"additional_special_tokens":["<s>"]}`,
			"added_tokens.json":       `{"Hahaha":30523,"<s>":30522,"<mask>":30524}`,
		})
		compare(t, f, texts, false)
	})
	t.Run("vocab.json", func(t *testing.T) {
		f := roBERTa.read(t)
		var source struct {
			Model struct {
				Vocab  json.RawMessage
				Merges []string
			}
		}
		check(t, json.Unmarshal([]byte(f["tokenizer.json"]), &source))
		delete(f, "tokenizer.json")
		f["vocab.json"] = string(source.Model.Vocab)
		f["merges.txt"] = "#version: 0.2\n" + strings.Join(source.Model.Merges, "\n") + "\n"
		compare(t, f, texts, false)

		f["tokenizer_config.json"] = `{"add_prefix_space":true,"added_tokens_decoder":{
			"50264":{"content":"<mask>","lstrip":true,"normalized":false,"special":true},
			"50265":{"content":"hahaha","single_word":true,"normalized":true,"special":false}}}`
		compare(t, f, texts, false)
	})
}

func BenchmarkAppend(b *testing.B) {
	texts := corpus(b, "umsab/*.test.tsv.gz", 1)
	for _, c := range checkpoints {
		b.Run(c.name, func(b *testing.B) {
			tok := mustLoad(b, c.read(b).read)
			var ids []int32
			for b.Loop() {
				for _, text := range texts {
					ids = tok.Append(ids[:0], text)
				}
			}
			b.ReportMetric(float64(b.N*len(texts))/b.Elapsed().Seconds(), "texts/s")
		})
	}
}

func BenchmarkCompile(b *testing.B) {
	for _, c := range checkpoints {
		b.Run(c.name, func(b *testing.B) {
			f := c.read(b)
			b.ReportAllocs()
			for b.Loop() {
				_, err := Compile(f.read)
				check(b, err)
			}
		})
	}
}
