// Package model finds a model by its name, builds its networks, and writes it
// out again. A model is one of our files, or someone else's checkpoint in a
// folder or on the hub.
package model

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sentiglot/sentiglot/internal/prepare"
	"github.com/sentiglot/sentiglot/internal/weights"
)

// Format is the version of the model file that this release writes. Every
// earlier one must still open.
const Format = 1

// headerKey is the key of the header in a model file's safetensors metadata.
const headerKey = "sentiglot"

// The recipes that start from an encoder.
const (
	Finetune = "finetune"
	LoRA     = "lora"
	Head     = "head"
)

// Header describes a model. For someone else's checkpoint, only the labels and
// the encoder are known.
type Header struct {
	Format int      `json:"format,omitempty"`
	Recipe string   `json:"recipe,omitempty"`
	Labels []string `json:"labels"`
	// Preparation names the steps that a text takes before it is tokenized.
	Preparation string `json:"preparation"`
	// Window, if set, is the most tokens to read at once, where the encoder has room for more.
	Window int `json:"window,omitempty"`
	// Temperature divides the logits, which calibrates the probabilities.
	Temperature float32 `json:"temperature"`
	// Shift, if set, is added to them after that, by label. Adapting sets it.
	Shift []float32 `json:"shift,omitempty"`
	// Training describes each run that made the model, the earliest first.
	Training []Training `json:"training,omitempty"`
	Encoder  Reference  `json:"encoder,omitzero"`
	// Vectors names the word vectors of a model that reads them.
	Vectors Reference `json:"vectors,omitzero"`
	// Settings belongs to the recipe, for what its tensors do not tell.
	Settings json.RawMessage `json:"settings,omitempty"`
	// Standalone means that the file holds the encoder too, and Encoder only
	// says where that began.
	Standalone bool `json:"standalone,omitempty"`
}

// Reference names an encoder or word vectors.
type Reference struct {
	Name     string `json:"name"` // on the hub, or a full path
	Commit   string `json:"commit,omitempty"`
	Checksum string `json:"sha256,omitempty"` // of its weights file
}

// Training describes one run.
type Training struct {
	Recipe string `json:"recipe"`
	Rows   int    `json:"rows"`
	// Description is the user's account of the data and its licences.
	Description string  `json:"description,omitempty"`
	Epochs      int     `json:"epochs"`
	Batch       int     `json:"batch"`
	Rate        float64 `json:"lr"`
	Seed        uint64  `json:"seed"`
}

// AddShift adds the Shift to one text's logits, which then need only the temperature.
func (h *Header) AddShift(logits []float32) {
	for class, x := range h.Shift {
		logits[class] += x * h.Temperature
	}
}

func readHeader(f *weights.File) (h Header, err error) {
	text, ok := f.Metadata[headerKey]
	if !ok {
		return h, fmt.Errorf("%s is not a sentiglot model; for a Hugging Face checkpoint, name its folder", f.Name)
	}
	err = json.Unmarshal([]byte(text), &h)
	_, unknown := prepare.Parse(h.Preparation)
	known := unknown == nil && (slices.Contains([]string{Finetune, LoRA, Head}, h.Recipe) || wholes[h.Recipe] != nil)
	const most = 1e6 // far above what training gives, and low enough that no logit overflows
	extreme := h.Temperature > most || slices.ContainsFunc(h.Shift, func(x float32) bool { return max(x, -x) > most })
	switch {
	case h.Format > Format, err == nil && h.Format > 0 && !known:
		return h, fmt.Errorf("%s was written by a newer sentiglot; upgrade to open it", f.Name)
	case err != nil || h.Format < 1 || len(h.Labels) < 2 || h.Window < 0 || h.Shift != nil && len(h.Shift) != len(h.Labels) || !(h.Temperature > 0) || extreme:
		return h, fmt.Errorf("%s is %w: its header is incomplete or impossible", f.Name, weights.ErrDamaged)
	}
	return h, nil
}
