package tokenize

import (
	"strings"
	"testing"
)

func TestSpans(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "",
		" I don't like it,at all!!! ":         "I|don't|like|it|,|at|all|!!!",
		"(@ana_b #fail) 3.5 f**k so-so":       "(|@ana_b|#fail|)|3.5|f|**|k|so-so",
		"see https://t.co/a?b=1 a.b@c.org :D": "see|https://t.co/a?b=1|a.b@c.org|:D",
		"ok:-) <3 note:Data":                  "ok|:-)|<3|note|:|Data",
		"wow😂😂😂👍🏽👨‍👩‍👧🇸🇮🇮🇳❤️":         "wow|😂😂😂|👍🏽|👨‍👩‍👧|🇸🇮|🇮🇳|❤️",
		"cafe\u0301 ﬁne ½ İyi ﷺ ｇｏｏｄ": "cafe\u0301|ﬁne|½|İyi|ﷺ|ｇｏｏｄ",
		"बहुत अच्छा। می\u200cخواهم":   "बहुत|अच्छा|।|می\u200cخواهم",
		"这个iPhone很好。":                 "这|个|iPhone|很|好|。",
		"このコーヒーは最高です":                 "この|コーヒー|は|最|高|です",
		"อาหารอร่อยมาก":               "อาหา|รอร่อ|ยมาก",
		"\ufeffa\u200bb\x00c \xff":    "a|b|c|\xff",
	} {
		var got []string
		for _, s := range Spans(text) {
			got = append(got, text[s.Start:s.End])
		}
		if strings.Join(got, "|") != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestWithout(t *testing.T) {
	for text, want := range map[string]string{
		"not good,bad day": "good,bad day|not ,bad day|not good bad day|not good, day|not good,bad",
		"很好":               "好|很",
		"alone":            "",
	} {
		var got []string
		for _, s := range Spans(text) {
			got = append(got, Without(text, s))
		}
		if strings.Join(got, "|") != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
