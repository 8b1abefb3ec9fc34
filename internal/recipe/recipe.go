// Package recipe says which parts of a model learn, and with what settings.
package recipe

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot/internal/device/cpu"
	"github.com/sentiglot/sentiglot/internal/model"
	"github.com/sentiglot/sentiglot/internal/prepare"
	"github.com/sentiglot/sentiglot/internal/train"
)

// A Start is what a recipe works on: an opened model, and the data.
type Start struct {
	Model  *model.Model
	Data   *train.Data
	Device cpu.Settings
	Random *rand.Rand
	Options
	Report func(train.Progress)
}

// Options holds the settings that only some recipes have. Zero means the default.
type Options struct {
	Rank    int    // of new low-rank updates
	Layers  int    // of the encoder to keep
	Window  int    // the most tokens to read at once
	Hidden  int    // units in a hidden layer
	Buckets int    // rows of an ngram table
	Stemmer string // the code of an svm's language
}

// A Recipe is one way to train.
type Recipe struct {
	// Frozen means that the encoder only scores.
	Frozen bool
	// Int8 means that the encoder's weights stay as they are, and so may be in int8.
	Int8 bool
	// Whole means that it takes no encoder. It starts from a model that holds
	// nothing, whose Format is 0, or from one of its own.
	Whole bool
	// Preparation is that of a new whole, unless the user names another.
	Preparation string
	// takes names the Options that it heeds, in lower case.
	takes []string
	// Defaults returns the settings for an opened model and a number of rows.
	Defaults func(m *model.Model, rows int) train.Settings
	// Prepare loads the model, makes it one of this recipe for the data's labels,
	// and sets the rows' windows. Finish, if set, follows training.
	Prepare func(context.Context, Start) (l train.Learner, finish func() error, err error)
}

// Check refuses an option that the recipe would ignore.
func (r Recipe) Check(name string, o Options) error {
	for option, value := range reflect.ValueOf(o).Fields() {
		if option := strings.ToLower(option.Name); !value.IsZero() && !slices.Contains(r.takes, option) {
			return fmt.Errorf("the recipe %s has no setting --%s; leave it out, or choose another --recipe", name, option)
		}
	}
	return nil
}

// All holds the recipes by name.
var All = map[string]Recipe{
	model.Finetune: {Defaults: finetuneDefaults, Prepare: finetune, takes: []string{"layers", "window"}},
	model.LoRA:     {Defaults: loraDefaults, Prepare: lora, Int8: true, takes: []string{"rank", "window"}},
	model.Head:     {Defaults: headDefaults, Prepare: head, Frozen: true, Int8: true, takes: []string{"hidden"}},
	model.BiLSTM:   {Defaults: bilstmDefaults, Prepare: bilstm, Whole: true, Preparation: "tweetmotif", takes: []string{"hidden"}},
	model.SVM:      {Defaults: svmDefaults, Prepare: newSVM, Whole: true, takes: []string{"stemmer"}},
	model.NGram:    {Defaults: ngramDefaults, Prepare: newNGram, Whole: true, Preparation: prepare.Mask, takes: []string{"hidden", "buckets"}},
}
