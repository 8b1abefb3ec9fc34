package main

import (
	"slices"
	"strings"
	"testing"
)

func table(lines ...string) (records [][]string) {
	for _, line := range append([]string{"label,text,p_bad,p_good"}, lines...) {
		records = append(records, strings.Split(line, ","))
	}
	return records
}

func TestBlend(t *testing.T) {
	first := table(",a,0.2,0.8", "bad,b,0.1,0.9", ",c,,")
	if err := blend([][][]string{first, table(",a,0.6,0.4", "bad,b,0.4,0.6", ",c,,")}); err != nil {
		t.Fatal(err)
	}
	if want := table(",a,0.400000,0.600000", "bad,b,0.500000,0.500000", ",c,,"); !slices.EqualFunc(first, want, slices.Equal) {
		t.Errorf("got %v, want %v", first, want)
	}
	if blend([][][]string{table(",a,1,0"), table(",b,1,0")}) == nil {
		t.Error("different texts were blended")
	}
}
