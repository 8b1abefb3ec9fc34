package label

import (
	"slices"
	"strings"
	"testing"
)

func TestResolve(t *testing.T) {
	for _, c := range []struct {
		spec, values string
		known        []string
		want         string // the classes, or a part of the error
	}{
		{"", " Positive |NEG|neu.|Negativo|ｐｏｓ|", polarities, "positive|negative|neutral|negative|positive|"},
		{"", "-1|0|+1|1.0|−1", polarities, "negative|neutral|positive|positive|negative"},
		{"", "0|1", polarities, "--labels 0=negative,1=positive"},
		{"", "2|0|1", polarities, "--labels 0=negative,1=neutral,2=positive"},
		{"", "-2|-1|0", polarities, `--labels "-2=?,-1=?,0=?"`},
		{"x=drop", "pos|Mixed|x", polarities, `--labels "x=drop,mixed=?"`},
		{"1=neg, 2=NEG,3=drop,4=,5=Positive", "1|2.0|3|4|5", polarities, "negative|negative|||positive"},
		{"neutral=drop", "NEU|-1|0", polarities, "|negative|"},
		{"9=drop", "-1|1|9", polarities, "negative|positive|"},
		{"junk=spam", "SPAM|ham|junk", []string{"Spam", "Ham"}, "Spam|Ham|Spam"},
		{"", "-1|1", []string{"-1", "1"}, "-1|1"},
		{"", "Spam|spam|0|1.0|Pos", nil, "spam|spam|0|1|positive"},
	} {
		m, err := Parse(c.spec)
		if err != nil {
			t.Fatal(err)
		}
		values := strings.Split(c.values, "|")
		classes, err := m.Resolve(values, c.known)
		for i, value := range values {
			values[i] = classes[value]
		}
		if got := strings.Join(values, "|"); err == nil && got != c.want || err != nil && !strings.HasSuffix(err.Error(), c.want) {
			t.Errorf("%s: got %s, %v; want %s", c.values, got, err, c.want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, spec := range []string{"negative", "=a", "1=a,1.0=b", "x=?"} {
		if m, err := Parse(spec); err == nil {
			t.Errorf("%s: got %v", spec, m)
		}
	}
}

func TestClassesAndSigns(t *testing.T) {
	got := Classes(strings.Fields("b positive 10 a negative 9 b neutral"))
	if want := strings.Fields("negative neutral positive 9 10 a b"); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if !slices.Equal(Signs([]string{"POS", "neg"}), []int{1, -1}) || Signs([]string{"pos", "spam"}) != nil {
		t.Error("wrong signs")
	}
}

func FuzzParse(f *testing.F) {
	f.Add("0=negative, 2=drop,Mixed=,4=pos")
	f.Fuzz(func(t *testing.T, spec string) {
		m, err := Parse(spec)
		if err != nil {
			return
		}
		from, _, _ := strings.Cut(spec, "=")
		from = from[strings.LastIndex(from, ",")+1:]
		if _, err := m.Resolve([]string{from}, polarities); err != nil {
			t.Fatalf("%q is mapped, yet: %v", from, err)
		}
	})
}
