package train

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

func TestRepeatsNeverStraddleTheSplit(t *testing.T) {
	for _, distinct := range []int{60, 3000} {
		var examples []Example
		for i := range 3 * distinct {
			text := fmt.Sprint("Post number ", i%distinct)
			if i%2 == 0 {
				text = " " + strings.ToUpper(text)
			}
			examples = append(examples, Example{Text: text, Label: []string{"a", "B", "b", "A ", "a"}[i%5]})
		}
		earlier := append(slices.Clone(examples), Example{Text: "only here", Label: "a"})
		d, err := Prepare([][]Example{earlier, examples}, nil, 1)
		if err != nil || len(d.Labels) != 2 {
			t.Fatal(d, err)
		}
		parts := append([][]*Row{d.Stages[0]}, d.folds...)
		if d.Dev != nil {
			parts = [][]*Row{slices.Concat(d.Stages...), d.Dev}
		}
		where := map[string]int{}
		for i, part := range parts {
			for _, row := range part {
				key := strings.ToLower(strings.TrimSpace(row.Text))
				if j, seen := where[key]; seen && j != i {
					t.Fatalf("%q is in parts %d and %d", key, j, i)
				}
				where[key] = i
			}
		}
		if want := map[int]int{60: 180, 3000: 900}[distinct]; len(d.Judged()) != want || len(where) != distinct+1 {
			t.Errorf("%d rows are judged, want %d; %d texts are left", len(d.Judged()), want, len(where))
		}
	}
}

func TestCalibrateFindsTheTemperature(t *testing.T) {
	// Right four times in five, with logits three times too far apart.
	var rows []*Row
	var logits [][]float32
	for i := range 5 {
		wrong := float32(i / 4)
		rows, logits = append(rows, &Row{shares: []float32{1 - wrong, wrong}, weight: 1}), append(logits, []float32{3 * float32(math.Log(4)), 0})
	}
	if got, _ := calibrate(rows, logits, []float32{1, 1}); math.Abs(float64(got-3)) > 0.02 {
		t.Errorf("got %v, want 3", got)
	}
}
