package svm

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	snowball "github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/danish"
	"github.com/blevesearch/snowballstem/dutch"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/finnish"
	"github.com/blevesearch/snowballstem/french"
	"github.com/blevesearch/snowballstem/german"
	"github.com/blevesearch/snowballstem/hungarian"
	"github.com/blevesearch/snowballstem/italian"
	"github.com/blevesearch/snowballstem/portuguese"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/blevesearch/snowballstem/spanish"
	"github.com/blevesearch/snowballstem/swedish"
)

var stemmers = map[string]func(*snowball.Env) bool{
	"da": danish.Stem, "de": german.Stem, "en": english.Stem, "es": spanish.Stem, "fi": finnish.Stem, "fr": french.Stem,
	"hu": hungarian.Stem, "it": italian.Stem, "nl": dutch.Stem, "pt": portuguese.Stem, "ru": russian.Stem, "sv": swedish.Stem,
}

// CheckStemmer refuses a language's code that has no stemmer. "" means none.
func CheckStemmer(code string) error {
	if code != "" && stemmers[code] == nil {
		return fmt.Errorf("there is no stemmer %q; choose one of %s, or leave it out", code, strings.Join(slices.Sorted(maps.Keys(stemmers)), ", "))
	}
	return nil
}

// stem reduces a word. A marker stays as it is, as does what is too long for a word.
func stem(code, token string) string {
	const longest = 100
	if code == "" || token[0] == ' ' || len(token) > longest {
		return token
	}
	env := snowball.NewEnv(token)
	stemmers[code](env)
	return env.Current()
}
