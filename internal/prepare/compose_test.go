package prepare

import (
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"
)

func TestComposedIsNFC(t *testing.T) {
	check := func(text string) {
		if got, want := Composed(text), norm.NFC.String(text); got != want {
			t.Fatalf("%+q gives %+q, not %+q", text, got, want)
		}
	}
	var changing []string // with the parts that they are made of
	for r := range rune(0x20000) {
		char := string(r)
		if check(char); settled(r) && !norm.NFC.PropertiesString(char).BoundaryBefore() {
			t.Fatalf("%U can join the character before it", r)
		}
		if parts := norm.NFD.String(char); parts != char && (r < 0xac00 || r%100 == 0) {
			check("a" + parts + "ب")
			changing = append(append(changing, char), strings.Split(parts, "")...)
		}
	}
	changing = append(changing, "ا", "\u064e", "\u0651", "\u0654", "好", "，", "😀", " ", "\xd8", "\xe4", "\x80")
	random := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		var text strings.Builder
		for range 6 {
			text.WriteString(changing[len(changing)-1-random.IntN([]int{11, len(changing)}[random.IntN(2)])])
		}
		check(text.String())
	}
}
