// Package base is the most accurate ready model: our trained weights, which are inside
// the program, on LaBSE, which is downloaded on first use (1.9 GB).
// NOTICE, beside this file, is its card, with its terms. Import it for its effect:
//
//	import _ "github.com/sentiglot/sentiglot/models/base"
package base

import (
	_ "embed" // for the weights

	"github.com/sentiglot/sentiglot/internal/model"
)

//go:embed base.model
var file string

//go:embed NOTICE
var card string

func init() { model.Ready["base"] = model.Embedded{File: file, Card: card} }
