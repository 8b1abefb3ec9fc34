package prepare

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A Rule replaces each match of a pattern by a fixed text.
type Rule struct{ Pattern, With string }

// Stated returns the pattern for a tokenizer.json. That is read by Oniguruma, whose
// word boundaries, unlike Go's, count every script's letters.
func (r Rule) Stated() string {
	if strings.HasPrefix(strings.ToLower(r.Pattern), `\b`) {
		return `(?<![0-9A-Z_a-z])` + r.Pattern[2:]
	}
	return r.Pattern
}

// SocialRules make up the step Social, in turn.
var SocialRules = []Rule{
	{`&amp;`, "&"}, {`&lt;`, "<"}, {`&gt;`, ">"}, {`&quot;`, `"`},
	{`\b(?:[Hh][Tt][Tt][Pp][Ss]?://|[Ww]{3}\.[0-9A-Za-z])[!-~]+`, "http"},
	{`\bhttps? :? ?// t \.? ?co\b(?: / [0-9A-Za-z]+)?`, "http"}, // Twitter's, in text that was tokenised
	{`\B@[0-9A-Z_a-z]+(?: +@[0-9A-Z_a-z]+)*`, "@"},
	// Common emoji that MiniLM or LaBSE lacks become the nearest that both have.
	{`[🤬🖕👺]`, "😡"}, {`[🤮🤢💩🤒🤕🤧]`, "😖"}, {`[🥺🥲😿]`, "😢"}, {`[🤍🤎🩷🩵🫶]`, "❤"}, {`🥳`, "🎉"},
	// A word that touches an unknown sign is unknown as a whole to WordPiece.
	{`[#_🥴🥵🗿🤟\x{1FA70}-\x{1FAFF}]`, " "},
	{`[\x{FE0F}\x{1F3FB}-\x{1F3FF}]`, ""}, // an emoji's style and skin tone
	{`!!!+`, "!!"}, {`\?\?\?+`, "??"}, {`\.\.\.\.+`, "..."},
}

var compiled = sync.OnceValue(func() (all []*regexp.Regexp) {
	for _, rule := range SocialRules {
		all = append(all, regexp.MustCompile(rule.Pattern))
	}
	return all
})

// Pattern returns the one of SocialRules that is so stated, or nil.
func Pattern(stated string) *regexp.Regexp {
	if i := slices.IndexFunc(SocialRules, func(r Rule) bool { return r.Stated() == stated }); i >= 0 {
		return compiled()[i]
	}
	return nil
}

// social leaves of a post what bears on its sentiment, in fewer tokens.
func social(text string) string {
	for i, pattern := range compiled() {
		text = pattern.ReplaceAllLiteralString(text, SocialRules[i].With)
	}
	return text
}
