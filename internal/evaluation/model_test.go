package evaluation

import "testing"

func TestChoose(t *testing.T) {
	three, stars := []string{"negative", "neutral", "positive"}, []string{"negative", "negative", "", "positive"}
	for _, c := range []struct {
		classes       []string
		probabilities []float32
		noNeutral     bool
		want          answer
	}{
		{three, []float32{0.125, 0.5, 0.375}, false, answer{"neutral", 0.5}},
		{three, []float32{0.125, 0.5, 0.375}, true, answer{"positive", 0.75}},
		{stars, []float32{0.15625, 0.15625, 0.5, 0.1875}, false, answer{"negative", 0.625}},
		{three, nil, false, answer{noAnswer, 0}},
	} {
		if got := choose(c.classes, c.probabilities, c.noNeutral); got != c.want {
			t.Errorf("%v: got %v, want %v", c.probabilities, got, c.want)
		}
	}
}
