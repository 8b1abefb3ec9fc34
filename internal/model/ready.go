package model

// Default is the model used when none is named.
const Default = "small"

// Ready holds the files of the models that are inside this program, by name.
// The packages under models/ add themselves as they are imported.
var Ready = map[string]string{}
