// Package small is the default model: our trained weights, which are inside the
// program, on a multilingual MiniLM encoder, which is downloaded on first use
// (470 MB). NOTICE, beside this file, is its card, with their terms. Import it for its effect:
//
//	import _ "github.com/sentiglot/sentiglot/models/small"
package small

import (
	_ "embed" // for the weights

	"github.com/sentiglot/sentiglot/internal/model"
)

//go:embed small.model
var file string

//go:embed NOTICE
var card string

func init() { model.Ready["small"] = model.Embedded{File: file, Card: card} }
