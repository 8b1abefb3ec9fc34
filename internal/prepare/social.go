package prepare

import (
	"regexp"
	"sync"
)

// A Rule replaces each match of a pattern by a fixed text. Patterns mean the same
// to Go and to Oniguruma, so that a tokenizer.json can state them.
type Rule struct{ Pattern, With string }

// SocialRules, in turn, make up the step Social.
var SocialRules = []Rule{
	{`&amp;`, "&"}, {`&lt;`, "<"}, {`&gt;`, ">"}, {`&quot;`, `"`},
	{`\b(?:[Hh][Tt][Tt][Pp][Ss]?://|[Ww]{3}\.[0-9A-Za-z])[!-~]+`, "http"},
	{`\B@[0-9A-Z_a-z]+(?: +@[0-9A-Z_a-z]+)*`, "@"},
	// Common emoji that MiniLM or LaBSE lacks become the nearest that both have.
	{`[🤬🖕👺]`, "😡"}, {`[🤮🤢💩🤒🤕🤧]`, "😖"}, {`[🥺🥲😿]`, "😢"}, {`[🤍🤎🩷🩵🫶]`, "❤"}, {`🥳`, "🎉"},
	// A word that touches an unknown sign is unknown as a whole to WordPiece.
	{`[#_🥴🥵🗿🤟\x{1FA70}-\x{1FAFF}]`, " "},
	{`[\x{FE0F}\x{1F3FB}-\x{1F3FF}]`, ""}, // an emoji's style and skin tone
	{`!!!+`, "!!"}, {`\?\?\?+`, "??"}, {`\.\.\.\.+`, "..."},
}

// Patterns returns those of SocialRules, compiled, by their text.
var Patterns = sync.OnceValue(func() map[string]*regexp.Regexp {
	all := map[string]*regexp.Regexp{}
	for _, rule := range SocialRules {
		all[rule.Pattern] = regexp.MustCompile(rule.Pattern)
	}
	return all
})

// social leaves of a post what bears on its sentiment, in fewer tokens.
func social(text string) string {
	for _, rule := range SocialRules {
		text = Patterns()[rule.Pattern].ReplaceAllLiteralString(text, rule.With)
	}
	return text
}
