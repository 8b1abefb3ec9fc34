package dataset

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func read(t *testing.T, csv string, known []string, weights string) (*Set, []string, error) {
	var o Options
	var notes []string
	o.Stdin, o.Notify = strings.NewReader(csv), func(note string) { notes = append(notes, note) }
	r, err := o.Open(t.Context(), nil, weights)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	set, err := o.Read(r, known, weights)
	return set, notes, err
}

func TestReadTakesAnyLabelNames(t *testing.T) {
	set, notes, err := read(t, "text;label;w\nwin now;Spam;0,5\n;ham;1\nhi;;1\nsee you;ham;2\nbuy; SPAM ;0\n", nil, "w")
	want := &Set{[]string{"win now", "see you", "buy"}, []string{"Spam", "ham", "Spam"}, []float64{0.5, 2, 0}, nil, []string{"Spam", "ham"}}
	if err != nil || !reflect.DeepEqual(set, want) || notes[len(notes)-1] != "rows left out: 1 with a blank text, 1 with no label" {
		t.Fatalf("got %v, %q, %v", set, notes, err)
	}
}

func TestReadRefuses(t *testing.T) {
	many := "text,label\n"
	for i := range maxClasses + 1 {
		many += fmt.Sprintf("a,%d\n", i)
	}
	for _, c := range []struct{ csv, weights, want string }{
		{"text,label\na,spam\nb,hamm\n", "", `line 3: cannot tell what these labels mean: "hamm"`},
		{"text,label,w\na,spam,NaN\n", "w", `line 2: the weight "NaN"`},
		{"text,label\n", "", "no rows"},
		{many, "", "more than 256 different labels"},
	} {
		if _, _, err := read(t, c.csv, []string{"ham", "spam"}, c.weights); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}
