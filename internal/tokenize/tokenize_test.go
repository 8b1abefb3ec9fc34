package tokenize

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A folder is a checkpoint's files by name.
type folder map[string]string

func (f folder) read(name string) ([]byte, error) {
	content, ok := f[name]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return []byte(content), nil
}

func mustLoad(t testing.TB, read func(string) ([]byte, error)) *Tokenizer {
	t.Helper()
	block, err := Compile(read)
	check(t, err)
	tok, err := Load(block)
	check(t, err)
	return tok
}

func encode(tok *Tokenizer, text string) []int32 {
	prefix, suffix := tok.Frame()
	return append(tok.Append(prefix, text), suffix...)
}

// tinyCharMap maps "A" to "a". The root's children are at 256^c.
func tinyCharMap() string {
	units := make([]uint32, 512)
	units[0] = 256 << 10
	units[256^'A'] = 1<<10 | 1<<8 | 'A'
	units[256^'A'^1] = 1 << 31
	data, _ := binary.Append(nil, binary.LittleEndian, append([]uint32{4 * 512}, units...))
	return base64.StdEncoding.EncodeToString(append(data, "a\x00"...))
}

var (
	tinyWordPiece = folder{"tokenizer.json": `{` + addedTokens("[UNK]|", "[CLS]|", "[SEP]|", "New York|nw") + `,
		"normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "strip_accents": null, "lowercase": true},
		"pre_tokenizer": {"type": "BertPreTokenizer"},
		"post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
		"model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 8,
			"vocab": {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "a": 3, "ab": 4, "##a": 5, "##b": 6, "\"": 7, "\u65e5": 8}}}`}

	tinyUnigram = folder{"tokenizer.json": `{` + addedTokens("<s>|", "<mask>|l") + `,
		"normalizer": {"type": "Precompiled", "precompiled_charsmap": "` + tinyCharMap() + `"},
		"pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "add_prefix_space": true},
		"post_processor": {"type": "TemplateProcessing", "special_tokens": {"<s>": {"ids": [1]}},
			"single": [{"SpecialToken": {"id": "<s>", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}]},
		"model": {"unk_id": 0, "vocab": [["<unk>", 0], ["<s>", 0.0], ["▁", -1], ["a", -2], ["b", -2], ["aa", -3], ["▁ab", -5.5e0], ["▁b", -2.5]]}}`}

	tinyBPE = folder{"tokenizer.json": `{"normalizer": {"type": "NFC"},
		"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},
		"model": {"type": "BPE", "merges": [["b", "c"], ["a", "b"], ["a", "a"], ["ab", "c"], ["Ġ", "a"], ["Ã", "©"]],
			"vocab": {"a": 0, "b": 1, "c": 2, "Ġ": 3, "bc": 4, "ab": 5, "aa": 6, "abc": 7, "Ġa": 8, "Ã": 9, "©": 10, "Ã©": 11}}}`}

	tinyVocabTxt = folder{
		"vocab.txt":             "[PAD]\r\n[UNK]\r\n[CLS]\r\n[SEP]\r\n[MASK]\r\nA\r\n##b\r\n",
		"tokenizer_config.json": `{"do_lower_case": false, "tokenizer_class": "BertTokenizerFast"}`,
		"added_tokens.json":     `{"@user": 7}`,
	}

	tinyVocabJSON = folder{
		"vocab.json": `{"<s>": 0, "<pad>": 1, "</s>": 2, "<unk>": 3, "a": 4, "Ġ": 5, "Ġa": 6, "<mask>": 7}`,
		"merges.txt": "#version: 0.2\nĠ a\n",
	}

	tinyPieces = folder{
		"sentencepiece.bpe.model": tinySentencePiece(spUnigram),
		"config.json":             `{"model_type": "xlm-roberta"}`,
		"special_tokens_map.json": `{"mask_token": {"content": "<mask>", "lstrip": true}, "additional_special_tokens": ["@user"]}`,
	}

	tinyCamembert = folder{
		"sentencepiece.bpe.model": tinySentencePiece(spUnigram),
		"tokenizer_config.json": `{"tokenizer_class": "CamembertTokenizer", "extra_special_tokens": ["#"],
			"added_tokens_decoder": {"1": {"content": "<pad>", "special": true}}}`,
	}

	tinies = []folder{tinyWordPiece, tinyUnigram, tinyBPE, tinyVocabTxt, tinyVocabJSON, tinyPieces, tinyCamembert}
)

func TestTinyTokenizers(t *testing.T) {
	for name, c := range map[string]struct {
		files   folder
		size    int
		unknown int32
		texts   map[string][]int32
	}{
		"WordPiece": {tinyWordPiece, 10, 0, map[string][]int32{
			"":                   {1, 2},
			"ÁBa\tab\u200bb":     {1, 4, 5, 4, 6, 2},
			`a"a日a`:              {1, 3, 7, 3, 8, 3, 2},
			"abc a":              {1, 0, 3, 2},
			"abbbbbbbb":          {1, 0, 2},
			"a[SEP]a [sep]":      {1, 3, 2, 3, 0, 0, 0, 2},
			"NEW YORK new yorka": {1, 9, 0, 0, 2},
			"a\xffb":             {1, 4, 2},
		}},
		"Unigram": {tinyUnigram, 9, 0, map[string][]int32{
			"":              {1},
			"ab b":          {1, 2, 3, 4, 7},
			"aaa":           {1, 2, 3, 5}, // a tie goes to the longest last piece
			"axyzb":         {1, 2, 3, 0, 4},
			"A\u0301":       {1, 2, 3}, // a short grapheme loses its mark
			"A\u0301\u20dd": {1, 2, 3, 0},
			"b  <mask> b":   {1, 7, 8, 7},
		}},
		"BPE": {tinyBPE, 12, -1, map[string][]int32{
			"abc":      {0, 4}, // in the vocabulary, but not where the merges lead
			"aaa  a":   {6, 0, 3, 8},
			"e\u0301x": {11},
		}},
		"vocab.txt":  {tinyVocabTxt, 8, 1, map[string][]int32{"Ab a@user[MASK]": {2, 5, 6, 1, 7, 4, 3}}},
		"vocab.json": {tinyVocabJSON, 8, -1, map[string][]int32{"a a<mask>": {0, 4, 6, 7, 2}}},
	} {
		tok := mustLoad(t, c.files.read)
		if tok.Size() != c.size || tok.Unknown() != c.unknown {
			t.Errorf("%s: size %d and unknown %d, want %d and %d", name, tok.Size(), tok.Unknown(), c.size, c.unknown)
		}
		for text, want := range c.texts {
			if got := encode(tok, text); !slices.Equal(got, want) {
				t.Errorf("%s: %+q gives %v, want %v", name, text, got, want)
			}
		}
	}
}

func TestCompileNamesWhatIsWrong(t *testing.T) {
	for _, c := range []struct {
		base                 folder
		file, old, new, want string
	}{
		{tinyWordPiece, "tokenizer.json", "BertNormalizer", "Nmt", `normalizer "Nmt" is not supported`},
		{tinyWordPiece, "tokenizer.json", "BertPreTokenizer", "Digits", `pre-tokenizer "Digits"`},
		{tinyWordPiece, "tokenizer.json", "BertProcessing", "Other", `post-processor "Other"`},
		{tinyWordPiece, "tokenizer.json", `"WordPiece"`, `"WordLevel"`, `model "WordLevel"`},
		{tinyWordPiece, "tokenizer.json", `"[UNK]": 0,`, "", "lacks the unknown token"},
		{tinyWordPiece, "tokenizer.json", `"a": 3`, `"a": -3`, `malformed at "a"`},
		{tinyWordPiece, "tokenizer.json", `["[CLS]", 1]`, `["[CLS]", -1]`, "impossible id"},
		{tinyWordPiece, "tokenizer.json", "}}}", "", "tokenizer.json is corrupt"},
		{tinyWordPiece, "tokenizer.json", "New", "\xff", "not UTF-8"},
		{tinyUnigram, "tokenizer.json", `"unk_id": 0`, `"unk_id": 8`, "unk_id"},
		{tinyUnigram, "tokenizer.json", `"unk_id": 0`, `"unk_id": 0, "byte_fallback": true`, "byte_fallback"},
		{tinyUnigram, "tokenizer.json", `"add_prefix_space": true`, `"prepend_scheme": "first"`, `"first"`},
		{tinyUnigram, "tokenizer.json", tinyCharMap(), tinyCharMap()[:400], "character map is corrupt"},
		{tinyUnigram, "tokenizer.json", `"A", "type_id": 0`, `"A", "type_id": 1`, "template"},
		{tinyUnigram, "tokenizer.json", "-2.5", "-1e300", "malformed"},
		{tinyBPE, "tokenizer.json", `"NFC"`, `"Replace", "pattern": {"Regex": "x+"}`, `pattern "x+"`},
		{tinyBPE, "tokenizer.json", `"NFC"`, `"Sequence", "normalizers": [` + strings.Repeat(`{"type": "Replace", "pattern": {"String": "a"}, "content": "aa"}, `, 40) + `{"type": "NFC"}]`, "times as long"},
		{tinyBPE, "tokenizer.json", `"BPE"`, `"BPE", "dropout": 0.1`, "dropout"},
		{tinyBPE, "tokenizer.json", `"BPE"`, `"BPE", "end_of_word_suffix": "</w>"`, "end_of_word_suffix"},
		{tinyBPE, "tokenizer.json", "ByteLevel", "Whitespace", "without the pre-tokenizer ByteLevel"},
		{tinyBPE, "tokenizer.json", `["b", "c"]`, `["c", "b"]`, `merge of "c" and "b"`},
		{tinyVocabTxt, "tokenizer_config.json", "BertTokenizerFast", "BertJapaneseTokenizer", "BertJapaneseTokenizer"},
		{tinyVocabJSON, "config.json", "", `{"tokenizer_class": "XLMTokenizer"}`, "XLMTokenizer"},
		{tinyVocabJSON, "merges.txt", "Ġ a", "Ġa", "merges is malformed"},
		{folder{}, "vocab.json", "", "{}", "no merges.txt"},
		{folder{}, "sentencepiece.bpe.model", "", "", "not a SentencePiece model"},
		{folder{}, "spiece.model", "", "", "no tokenizer.json"},
	} {
		f := maps.Clone(c.base)
		f[c.file] = strings.Replace(f[c.file], c.old, c.new, 1)
		if _, err := Compile(f.read); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %.40q for %.40q: got error %v, want %q", c.new, c.old, err, c.want)
		}
	}
}

func TestCompileReadsOnlyWhatItNeeds(t *testing.T) {
	var names []string
	mustLoad(t, func(name string) ([]byte, error) {
		names = append(names, name)
		return tinyBPE.read(name)
	})
	if !slices.Equal(names, []string{"tokenizer.json"}) {
		t.Errorf("read %v", names)
	}
}

func TestCompileDoesNotTakeAFailedReadForAMissingFile(t *testing.T) {
	broken := errors.New("no network")
	for _, failing := range []string{"tokenizer.json", "vocab.txt", "tokenizer_config.json", "added_tokens.json"} {
		_, err := Compile(func(name string) ([]byte, error) {
			if name == failing {
				return nil, broken
			}
			return tinyVocabTxt.read(name)
		})
		if !errors.Is(err, broken) {
			t.Errorf("%s: got error %v", failing, err)
		}
	}
}

func TestLoadRefusesADamagedBlock(t *testing.T) {
	block, err := Compile(tinyUnigram.read)
	check(t, err)
	for n := range len(block) {
		if _, err := Load(block[:n]); err == nil {
			t.Fatalf("loaded the first %d bytes of %d", n, len(block))
		}
	}
	if _, err := Load(block[len(block)/2&^63:]); err == nil {
		t.Error("loaded the second half alone")
	}
	for _, back := range []int{1, 5, 9, 100} {
		damaged := slices.Clone(block)
		damaged[len(damaged)-back] ^= 1
		if _, err := Load(damaged); err == nil {
			t.Errorf("missed a changed bit %d bytes from the end", back)
		}
	}
}

func TestScoresRoundAsInTheReference(t *testing.T) {
	// The digits are too many for a float, so they round before the division.
	const nearest = -7.4715776443481445
	got, err := parseScore("-7.4715776443481445")
	check(t, err)
	if want := math.Nextafter(nearest, 0); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTrieAgreesWithMap(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	randomKey := func() string {
		key := make([]byte, rng.IntN(6))
		for i := range key {
			key[i] = byte(rng.IntN(1 << rng.IntN(9)))
		}
		return string(key)
	}
	var entries []entry
	values := map[string]int32{}
	for i := range int32(50_000) {
		key := randomKey()
		entries, values[key] = append(entries, entry{key, i}), i
	}
	tr, keys := newTrie(entries)
	if keys != len(values) {
		t.Errorf("counted %d keys, want %d", keys, len(values))
	}
	for _, e := range entries {
		for _, key := range []string{e.key, randomKey()} {
			want, ok := values[key]
			if !ok {
				want = -1
			}
			if got := tr.get(key); got != want {
				t.Fatalf("%q gives %d, want %d", key, got, want)
			}
		}
	}
}

func TestGraphemes(t *testing.T) {
	fillBasicPlane()
	for _, clusters := range [][]string{
		{"\r\n", "\n", "\u0301", "a\u0301\u0903", "\u0600b", "\u0600", "\t"},
		{"🇭🇷", "🇸🇮", "🇭", "👩🏽\u200d❤\ufe0f\u200d👩", "a\u200d", "❤\u200d\u200d", "❤"},
		{"\u1100\u1100가\u1161\u11a8", "각\u11a8", "\u1161", "가"},
		{"क्\u200dष", "क्\u200c", "ष", "a्", "ष"},
	} {
		var got []string
		for s := strings.Join(clusters, ""); s != ""; {
			n := graphemeLen(s)
			got, s = append(got, s[:n]), s[n:]
		}
		if !slices.Equal(got, clusters) {
			t.Errorf("got %+q, want %+q", got, clusters)
		}
	}
}

func TestAppendDoesNotAllocate(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("sync.Pool drops items on purpose under the race detector")
	}
	text := strings.Join(randomTexts(50), "\xff")
	for i, f := range tinies {
		tok := mustLoad(t, f.read)
		ids := tok.Append(nil, text)
		if n := testing.AllocsPerRun(20, func() { tok.Append(ids[:0], text) }); n != 0 {
			t.Errorf("tokenizer %d allocates %v times", i, n)
		}
	}
}

func TestConcurrentUse(t *testing.T) {
	texts := randomTexts(500)
	var wg sync.WaitGroup
	for _, f := range tinies {
		tok := mustLoad(t, f.read)
		var want [][]int32
		for _, text := range texts {
			want = append(want, encode(tok, text))
		}
		for range 4 {
			wg.Go(func() {
				for i, text := range texts {
					if got := encode(tok, text); !slices.Equal(got, want[i]) {
						t.Errorf("%+q gives %v, but %v alone", text, got, want[i])
					}
				}
			})
		}
	}
	wg.Wait()
}

// Quadratic time would take minutes at this length, and linear a blink.
func TestLongRunsTakeLinearTime(t *testing.T) {
	stripping := patched(t, tinyBPE, addedTokens(" |lr", "\t|w"))
	for i, f := range append([]folder{stripping}, tinies...) {
		tok := mustLoad(t, f.read)
		for _, unit := range []string{"a", " ", "\t", "\u0301\u0323", "🇭", "<mask", "\xff"} {
			start := time.Now()
			tok.Append(nil, strings.Repeat(unit, 1<<20/len(unit)))
			if elapsed := time.Since(start); elapsed > 20*time.Second {
				t.Errorf("tokenizer %d took %v over a run of %+q", i, elapsed, unit)
			}
		}
	}
}

// checkIDs checks what must hold of any text under any tokenizer.
func checkIDs(t *testing.T, tok *Tokenizer, text string) {
	ids := encode(tok, text)
	for _, id := range ids {
		if id < 0 || int(id) >= tok.Size() {
			t.Fatalf("%+q gives id %d of %d", text, id, tok.Size())
		}
	}
	if valid := encode(tok, string([]rune(text))); !slices.Equal(ids, valid) {
		t.Fatalf("%+q gives %v, but %v with U+FFFD", text, ids, valid)
	}
}

func FuzzAppend(f *testing.F) {
	var toks []*Tokenizer
	for _, files := range tinies {
		toks = append(toks, mustLoad(f, files.read))
	}
	for _, text := range randomTexts(20) {
		f.Add(text + "\xe2\x96")
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, tok := range toks {
			checkIDs(t, tok, text)
		}
	})
}

// FuzzCompile replaces one file of a tiny tokenizer.
func FuzzCompile(f *testing.F) {
	for i, files := range tinies {
		for j, name := range slices.Sorted(maps.Keys(files)) {
			f.Add(uint8(i), uint8(j), files[name], "Ab a\u0301<mask> [SEP]日")
		}
	}
	f.Fuzz(func(t *testing.T, base, file uint8, content, text string) {
		files := maps.Clone(tinies[int(base)%len(tinies)])
		files[slices.Sorted(maps.Keys(files))[int(file)%len(files)]] = content
		checkIfItCompiles(t, files, text)
	})
}

// FuzzCharMap goes past the base64 that FuzzCompile would seldom keep valid.
func FuzzCharMap(f *testing.F) {
	seed, _ := base64.StdEncoding.DecodeString(tinyCharMap())
	f.Add(seed, "A a\u0301")
	f.Fuzz(func(t *testing.T, charMap []byte, text string) {
		content := strings.Replace(tinyUnigram["tokenizer.json"], tinyCharMap(), base64.StdEncoding.EncodeToString(charMap), 1)
		checkIfItCompiles(t, folder{"tokenizer.json": content}, text)
	})
}

func checkIfItCompiles(t *testing.T, files folder, text string) {
	if block, err := Compile(files.read); err == nil {
		tok, err := Load(block)
		check(t, err)
		checkIDs(t, tok, text)
	}
}
