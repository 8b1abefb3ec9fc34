package server

import (
	"bytes"
	"encoding/json"
	"slices"
)

// inputs is the field in which TEI and the Inference API take texts. Each route
// allows some of its shapes.
type inputs struct {
	texts []string
	shape shape
}

type shape int

const (
	missing shape = iota
	oneText       // "a"
	list          // ["a", "b"]
	nested        // [["a"], ["b"]]
)

var errPair = invalid(`TEI would read two strings in one list as a sentence pair, which this server does not score; ` +
	`send several texts as [["a"], ["b"]], or as a plain list to /v1/sentiment`)

func (in *inputs) UnmarshalJSON(data []byte) (err error) {
	switch first := bytes.TrimLeft(data[1:], " \t\r\n"); {
	case data[0] == '"':
		*in = inputs{make([]string, 1), oneText}
		err = json.Unmarshal(data, &in.texts[0])
	case data[0] == '[' && first[0] == '[':
		var lists [][]string
		err = json.Unmarshal(data, &lists)
		if *in = (inputs{slices.Concat(lists...), nested}); err != nil {
			break
		} else if slices.ContainsFunc(lists, func(l []string) bool { return len(l) > 1 }) {
			return errPair
		} else if len(in.texts) < len(lists) {
			return errEmptyInput
		}
	default:
		*in = inputs{shape: list}
		err = json.Unmarshal(data, &in.texts)
	}
	if err != nil {
		return invalid("`inputs` must be a text or a list of texts; token ids are not taken")
	}
	return nil
}

func (in inputs) check() error {
	switch {
	case in.shape == missing:
		return invalid("the field `inputs` is missing")
	case len(in.texts) == 0:
		return errNoInputs
	case slices.Contains(in.texts, ""):
		return errEmptyInput
	}
	return nil
}
