// Package recipe says which parts of a model learn, and with what settings.
package recipe

import (
	"context"
	"math/rand/v2"

	"github.com/sentiglot/sentiglot/internal/device/cpu"
	"github.com/sentiglot/sentiglot/internal/model"
	"github.com/sentiglot/sentiglot/internal/train"
)

// A Start is what a recipe works on: an opened model, and the data.
type Start struct {
	Model  *model.Model
	Data   *train.Data
	Device cpu.Settings
	Random *rand.Rand
	Rank   int // of new low-rank updates; 0 for the default
	Report func(train.Progress)
}

// A Recipe is one way to train.
type Recipe struct {
	// Frozen means that the encoder only scores, and so may do it in int8.
	Frozen bool
	// Defaults returns the settings for an encoder's width and a number of rows.
	Defaults func(width, rows int) train.Settings
	// Prepare loads the model, makes it one of this recipe for the data's labels,
	// and sets the rows' windows. Finish, if set, follows training.
	Prepare func(context.Context, Start) (l train.Learner, finish func() error, err error)
}

// All holds the recipes by name.
var All = map[string]Recipe{
	model.Finetune: {Defaults: finetuneDefaults, Prepare: finetune},
	model.LoRA:     {Defaults: loraDefaults, Prepare: lora},
	model.Head:     {Defaults: headDefaults, Prepare: head, Frozen: true},
}
