// Package prepare holds what can be done to a text before a model reads it. A
// model's file names its preparation, so a step must never change what it does.
package prepare

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The preparations that code names.
const (
	None      = "none"
	LowerCase = "lowercase"
	Mask      = "mask"
	Social    = "social"
)

var steps = map[string]func(string) string{
	None:         func(text string) string { return text },
	LowerCase:    strings.ToLower,
	Mask:         mask,
	Social:       social,
	"clean":      clean,
	"tweetmotif": func(text string) string { return strings.Join(tweetTokens(text), " ") },
}

// Parse returns the preparation that takes the named steps in turn. Commas
// separate the names.
func Parse(names string) (func(string) string, error) {
	var chosen []func(string) string
	for name := range strings.SplitSeq(names, ",") {
		step := steps[name]
		if step == nil {
			return nil, fmt.Errorf("there is no preparation %q; choose among %s", name, strings.Join(slices.Sorted(maps.Keys(steps)), ", "))
		}
		chosen = append(chosen, step)
	}
	return func(text string) string {
		for _, step := range chosen {
			text = step(text)
		}
		return text
	}, nil
}

// Then returns a preparation with one more step, unless it ends in that one.
func Then(names, step string) string {
	if names == None {
		return step
	}
	if strings.HasSuffix(","+names, ","+step) {
		return names
	}
	return names + "," + step
}
