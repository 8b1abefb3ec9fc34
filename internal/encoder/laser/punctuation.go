package laser

import (
	"regexp"
	"slices"
	"strings"
)

// A rule rewrites each match in a text, from left to right.
type rule struct {
	text    string         // what is replaced or, with a pattern, a part of every match
	pattern *regexp.Regexp // may be nil
	with    string
}

func literal(text, with string) rule { return rule{text: text, with: with} }

func matching(part, pattern, with string) rule { return rule{part, regexp.MustCompile(pattern), with} }

// rules apply in turn, each to the result of the last.
type rules []rule

func (all rules) apply(text string) string {
	for _, r := range all {
		if r.pattern == nil {
			text = strings.ReplaceAll(text, r.text, r.with)
		} else if strings.Contains(text, r.text) { // which spares most texts the slow search
			text = r.pattern.ReplaceAllString(text, r.with)
		}
	}
	return text
}

// punctuationRules returns the normalisation of Moses 4.0. Outside is what
// remains of a no-break space outside French quotes.
func punctuationRules(lang, outside string) rules {
	const nbsp, space = "\u00a0", `[\t-\r\x1c-\x1f\x85\p{Z}]`
	squeeze := matching("  ", " {2,}", " ")
	all := rules{
		literal("\r", ""), literal("(", " ("), literal(")", ") "), squeeze,
		matching(") ", `\) ([.!:?;,])`, ")$1"), literal("( ", "("), literal(" )", ")"),
		matching(" %", `(\p{Nd}) %`, "$1%"), literal(" :", ":"), literal(" ;", ";"),

		literal("`", "'"), literal("''", ` " `), literal("„", `"`), literal("“", `"`), literal("”", `"`),
		literal("–", "-"), literal("—", " - "), squeeze, literal("´", "'"),
		matching("‘", `([a-zA-Z])‘([a-zA-Z])`, "$1'$2"), matching("’", `([a-zA-Z])’([a-zA-Z])`, "$1'$2"),
		literal("‘", `"`), literal("‚", `"`), literal("’", `"`), literal("''", `"`), literal("…", "..."),

		literal(nbsp+"«"+nbsp, outside+`"`), literal("«"+nbsp, `"`), literal("«", `"`),
		literal(nbsp+"»"+nbsp, `"`+outside), literal(nbsp+"»", `"`), literal("»", `"`),

		literal(nbsp+"%", "%"), literal("nº"+nbsp, "nº "), literal(nbsp+":", ":"), literal(nbsp+"ºC", " ºC"), literal(nbsp+"cm", " cm"),
		literal(nbsp+"?", "?"), literal(nbsp+"!", "!"), literal(nbsp+";", ";"), literal(","+nbsp, ", "), squeeze,
	}
	switch lang {
	case "en":
		all = append(all, matching(`"`, `"([,.]+)`, `$1"`))
	case "de", "es", "fr":
		all = append(all, literal(`,"`, `",`), matching(`."`, `(\.+)"(`+space+`*[^<])`, `"$1$2`))
	}
	thousands := "."
	if slices.Contains([]string{"de", "es", "fr", "cs"}, lang) {
		thousands = ","
	}
	return append(all, matching(nbsp, `(\p{Nd})`+nbsp+`(\p{Nd})`, "$1"+thousands+"$2"))
}
