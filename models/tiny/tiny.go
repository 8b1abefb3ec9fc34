// Package tiny is the fastest ready model, and needs no download: a table of n-grams
// that learned from base. It is weak outside its own languages.
// NOTICE, beside this file, is its card, with its terms. Import it for its effect:
//
//	import _ "github.com/sentiglot/sentiglot/models/tiny"
package tiny

import (
	_ "embed" // for the weights

	"github.com/sentiglot/sentiglot/internal/model"
)

//go:embed tiny.model
var file string

//go:embed NOTICE
var card string

func init() { model.Ready["tiny"] = model.Embedded{File: file, Card: card} }
