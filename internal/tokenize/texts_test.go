package tokenize

import (
	"compress/gzip"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/sentiglot/sentiglot/internal/testenv"
)

// corpus returns every nth text of the sentiment files that match a pattern.
func corpus(t testing.TB, pattern string, nth int) []string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(testenv.Shared(t, "data/sentiment"), pattern))
	var texts []string
	for _, path := range paths {
		f, err := os.Open(path)
		check(t, err)
		z, err := gzip.NewReader(f)
		check(t, err)
		data, err := io.ReadAll(z)
		check(t, err)
		check(t, f.Close())
		rows := strings.Split(strings.TrimSuffix(string(data), "\n"), "\n")
		for i := 1; i < len(rows); i += nth {
			_, text, _ := strings.Cut(rows[i], "\t")
			texts = append(texts, strings.Clone(text))
		}
	}
	if len(texts) == 0 {
		t.Fatalf("no texts match %s", pattern)
	}
	return texts
}

var awkward = []string{
	"[UNK]", "[CLS]", "[SEP]", "[MASK]", "[mask]", "[PAD", "<s>", "</s>", "<unk>", "＜unk＞", "<mask>", "<pad>", "##", "▁",
	" ", " ", " ", "  ", "\t", "\n", "\r\n", "\r", "\v", "\x00", "\x1c", "\u0085", "\u00a0", "\u2003", "\u2028", "\u3000",
	"\u200b", "\u200c", "\u200d", "\ufeff", "\ufffd", "\ufe0f", "\u00ad", "\u034f", "\u0600", "\u0d4e",
	"'s", "'ll", "'RE", "'", "!!!!!", "......", "aaaaa", "hahaha", "2024", "_", "the", "The", "ing", "café", "CAFÉ",
	"İ", "Σ", "ß", "ǅ", "ﬁ", "½", "™", "ª", "ｶﾞ", "\u0958", "क्", "ष", "각", "가", "\u1100", "\u1161", "\u11a8",
	"🇭🇷", "🇭", "👩\u200d", "❤", "‼", "ℹ", "🏽", "\U0001d165", "\U0001d16d", "\u302e",
	strings.Repeat("é", 50), strings.Repeat("\u0323\u0301\u0334", 12),
}

// randomTexts mixes awkward strings with characters from every plane.
func randomTexts(n int) []string {
	rng := rand.New(rand.NewPCG(1, 2))
	ranges := [][2]rune{
		{' ', 0x7f}, {'a', 'z'}, {0, 0x250}, {0x300, 0x370}, {0x300, 0x370}, {0x370, 0x800}, {0x800, 0x1200},
		{0x1e00, 0x3400}, {0xf900, 0x10000}, {0, 0x10000}, {0x10000, 0x20000}, {0x1f000, 0x1fb00}, {0, unicode.MaxRune + 1},
	}
	texts := make([]string, n)
	for i := range texts {
		var b strings.Builder
		for range rng.IntN(20) {
			if rng.IntN(2) == 0 {
				b.WriteString(awkward[rng.IntN(len(awkward))])
			} else {
				r := ranges[rng.IntN(len(ranges))]
				b.WriteRune(r[0] + rng.Int32N(r[1]-r[0]))
			}
		}
		texts[i] = b.String()
	}
	return texts
}

// everyCharacter puts each character where its category, its grapheme class and
// its combining class show.
func everyCharacter() []string {
	var texts []string
	for first := rune(0); first <= unicode.MaxRune; first += 16 {
		var b strings.Builder
		for r := first; r < first+16 && utf8.ValidRune(r); r++ {
			pattern := "a_b "
			if r < 0x20000 || r>>12 == 0xe0 {
				pattern = "a_b 1_ ª_ _\u0301 _ª\u0301 \U0001d16d_\U0001d165 "
			}
			b.WriteString(strings.ReplaceAll(pattern, "_", string(r)))
		}
		texts = append(texts, b.String())
	}
	return texts
}
