package prepare

import (
	"compress/gzip"
	"encoding/json"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/sentiglot/sentiglot/internal/testenv"
)

func TestSteps(t *testing.T) {
	for _, c := range [][3]string{
		{"mask", "@Ana_1: see HTTPS://t.co/x?a=1, or www.b.org @user", "@user: see http or http @user"},
		{"mask", "awww.so cute, www... me@home.org, @ 5, todo:http://a @", "awww.so cute, www... me@home.org, @ 5, todo:http @"},
		{"mask", "谢谢@ana 好", "谢谢@user 好"},
		{"social", "RT @Ana_1 @bo: see HTTPS://t.co/x?a=1 www.b.org &amp; #so_good!!!!", "RT @: see http http &  so good!!"},
		{"social", "awww.so cute, me@home.org, ok👍🏽❤️ bad🤬 odd🫠word....", "awww.so cute, me@home.org, ok👍❤ bad😡 odd word..."},
		{"social", "see https // t . co / P9hQ now", "see http now"},
		{"clean", "RT @ana: Great  #ART 😂 http://t.co/x (FAV)", ": Great #ART 😂 ()"},
		{"clean", "@ana http://t.co/x", ""},
		{"clean,lowercase", "RT Čao RTV", "čao rtv"},
		{"tweetmotif", "@ana I can't go!!! :( #mañana", "@ana I can't go !!! :( #ma ñana"},
		{"tweetmotif", "(hola) ¿qué tal? 3.5% 1,000 12:30", "( hola ) ¿qué tal ? 3.5% 1,000 12:30"},
		{"tweetmotif", "love it<3 &amp; more...http://t.co/ab1.", "love it <3 & more ... http://t.co/ab1 ."},
		{"tweetmotif", "jaja😂😂 U.S.A. Mr. X -_- ^_^ o.O well-known :-)) (: a/b", "jaja😂😂 U.S.A. Mr. X -_- ^_^ o.O well-known :-)) (: a/b"},
	} {
		step, err := Parse(c[0])
		if err != nil {
			t.Fatal(err)
		}
		if got := step(c[1]); got != c[2] {
			t.Errorf("%s of %q is %q, want %q", c[0], c[1], got, c[2])
		}
	}
	if _, err := Parse("mask,scrub"); err == nil || !strings.Contains(err.Error(), `"scrub"`) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyNames(t *testing.T) {
	for text, want := range map[string]bool{
		"https://t.co/x": true, " RT @ana: www.a.org ": true, "@user @user http": true,
		"@ana :(": false, "@ana 👍": false, "see http://a.b": false, "https://t.co/x😡": false, "RT": false, "...": false, "me@home.org": false, "": false,
	} {
		if OnlyNames(text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}

func TestTweetMotifAgainstARK(t *testing.T) {
	f, err := os.Open(testenv.Shared(t, "data/formats/twokenize/cases.jsonl.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	unzipped, err := gzip.NewReader(f)
	if err != nil {
		t.Fatal(err)
	}
	cases := 0
	for lines := json.NewDecoder(unzipped); lines.More(); cases++ {
		var c struct {
			Text string
			Ark  []string
		}
		if err := lines.Decode(&c); err != nil {
			t.Fatal(err)
		}
		if got := tweetTokens(c.Text); !slices.Equal(got, c.Ark) {
			t.Errorf("got %q, want %q", got, c.Ark)
		}
	}
	if cases < 3000 {
		t.Errorf("only %d cases", cases)
	}
}

func TestTweetMotifOnlyAddsSpaces(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	pieces := []string{"http://", "www.", "com", "a", "D", "o", "3", "é", " ", "♥"}
	pieces = append(pieces, strings.Split(`.,:;-_=<>()'"/@#^*$`, "")...)
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 40).Draw(t, "pieces"), "")
		tokens := tweetTokens(text)
		if strings.Join(tokens, "") != strings.Join(strings.FieldsFunc(text, unicode.IsSpace), "") || slices.Contains(tokens, "") {
			t.Errorf("%q became %q", text, tokens)
		}
	})
}
