package label

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Map gives new names to labels, by their Key. Several labels may share a
// new name, which merges them; the name "" drops a label's rows.
type Map map[string]string

// Parse reads a mapping such as "1=negative,2=negative,3=drop,5=positive".
func Parse(spec string) (Map, error) {
	m := Map{}
	for pair := range strings.SplitSeq(spec, ",") {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		from, to, ok := strings.Cut(pair, "=")
		key, to := Key(from), strings.TrimSpace(to)
		if !ok || key == "" {
			return nil, fmt.Errorf("%q is not OLD=NEW, as in 0=negative,1=positive", pair)
		}
		if to == "?" {
			return nil, fmt.Errorf("replace the ? in %q with a class name, or with drop", pair)
		}
		if class, ok := Polarity(to); ok {
			to = class
		} else if Key(to) == "drop" {
			to = ""
		}
		if old, ok := m[key]; ok && old != to {
			return nil, fmt.Errorf("%q is mapped twice", strings.TrimSpace(from))
		}
		m[key] = to
	}
	return m, nil
}

// Resolve returns the class of each distinct value of one file's labels, or ""
// for one that is blank or dropped. A value takes its class from m, from the
// class in known that has its name, or from its spelling. Numbers are
// polarities only as -1/0/1: 0/1 and 0/1/2 have no usual order.
//
// With known nil, any other value is a class of its own. Otherwise it is an
// error, which shows a flag to copy.
func (m Map) Resolve(values, known []string) (map[string]string, error) {
	named := map[string]string{}
	for _, class := range known {
		named[Key(class)] = class
	}
	signed := m.signed(values)
	classes := make(map[string]string, len(values))
	var unknown []string
	var first string
	for _, value := range values {
		key := Key(value)
		class, ok := m[key]
		if !ok { // neutral=drop is meant for NEU and 0 too
			class, ok = m[cmp.Or(spellings()[key], signed[key])]
		}
		if ok {
			class = cmp.Or(named[Key(class)], class)
		} else {
			class = cmp.Or(named[key], spellings()[key], signed[key])
		}
		if class == "" && !ok && key != "" {
			if known != nil {
				first, unknown = cmp.Or(first, value), append(unknown, key)
			}
			class = key
		}
		classes[value] = class
	}
	if unknown != nil {
		return nil, &UnknownError{first, m.advice(Classes(unknown), known)}
	}
	return classes, nil
}

// Output returns the new name of a model's label, which is its output i. A number
// applies only to a label that is no more than that number, as 0 does to LABEL_0.
func (m Map) Output(name string, i int) (string, bool) {
	key, number := Key(name), strconv.Itoa(i)
	to, ok := m[key]
	if !ok && key == "label_"+number {
		to, ok = m[number]
	}
	return to, ok
}

// Rename returns the distinct new names of a model's labels, and which of them each
// old one has. It drops none.
func (m Map) Rename(old []string) (labels []string, classOf []int) {
	for i, name := range old {
		to, _ := m.Output(name, i)
		if name = cmp.Or(to, name); !slices.Contains(labels, name) {
			labels = append(labels, name)
		}
		classOf = append(classOf, slices.Index(labels, name))
	}
	return labels, classOf
}

// signed returns the meaning of -1, 0 and 1 if the values use that scale.
func (m Map) signed(values []string) map[string]string {
	scale := map[string]string{"-1": Negative, "0": Neutral, "1": Positive}
	minus := false
	for _, value := range values {
		key := Key(value)
		if _, mapped := m[key]; mapped {
			continue
		}
		if IsNumber(key) && scale[key] == "" {
			return nil
		}
		minus = minus || key == "-1"
	}
	if !minus {
		return nil
	}
	return scale
}

// usualScales only fill in the flag that an error suggests.
var usualScales = map[string]string{
	"0 1":       "0=negative,1=positive",
	"0 4":       "0=negative,4=positive",
	"0 1 2":     "0=negative,1=neutral,2=positive",
	"0 2 4":     "0=negative,2=neutral,4=positive",
	"1 2 3":     "1=negative,2=neutral,3=positive",
	"0 1 2 3 4": "0=negative,1=negative,2=neutral,3=positive,4=positive",
	"1 2 3 4 5": "1=negative,2=negative,3=neutral,4=positive,5=positive",
}

// An UnknownError reports labels whose class only the user can give.
type UnknownError struct {
	First   string // of those values
	message string
}

func (e *UnknownError) Error() string { return e.message }

func (m Map) advice(unknown, known []string) string {
	const most = 12
	var shown, pairs []string
	for from, to := range m {
		pairs = append(pairs, from+"="+cmp.Or(to, "drop"))
	}
	slices.Sort(pairs)
	for _, key := range unknown[:min(len(unknown), most)] {
		shown = append(shown, fmt.Sprintf("%.30q", key))
		pairs = append(pairs, fmt.Sprintf("%.30s=?", key))
	}
	if len(unknown) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(unknown)-most))
	}
	flag := strings.Join(pairs, ",")
	if usual, ok := usualScales[strings.Join(unknown, " ")]; ok && len(m) == 0 && Signs(known) != nil {
		flag = usual
	} else {
		flag = strconv.Quote(flag)
	}
	return fmt.Sprintf("cannot tell what these labels mean: %s\ngive each a class (%s) or drop, for example: --labels %s",
		strings.Join(shown, ", "), strings.Join(known, ", "), flag)
}
