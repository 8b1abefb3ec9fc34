package model

// Default is the model used when none is named.
const Default = "small"

// readyNames are those of the packages under models/.
var readyNames = []string{"base", Default, "tiny"}

// Ready holds the models that are inside this program, by name. Their packages
// add them as they are imported.
var Ready = map[string]Embedded{}

// Embedded is a ready model's file, and its card: its terms, scores and weaknesses.
type Embedded struct{ File, Card string }
