package metrics

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/sentiglot/sentiglot/internal/testenv"
)

var polarities = []string{"negative", "neutral", "positive"}

func near(t *testing.T, what string, got Score, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(float64(got)-want) <= tolerance) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestWorkedExample(t *testing.T) {
	r := Evaluate(polarities, []int{0, 0, 1, 2, 2}, []int{0, 1, 1, 2, 0}, []float64{0.9, 0.9, 0.5, 1, 0.5})
	near(t, "accuracy", r.Accuracy, 0.6, 1e-12)
	near(t, "F1-bar", r.F1Bar, 0.5833, 1e-4)
	near(t, "interval alpha", r.Alpha, 0.3478, 1e-4)
	near(t, "nominal alpha", r.AlphaNominal, 0.4545, 1e-4)
	near(t, "ordinal alpha", r.AlphaOrdinal, 0.3327, 1e-4)
	near(t, "calibration error", r.CalibrationError, 0.4*(0.9-0.5), 1e-12)
	near(t, "majority accuracy", r.Majority.Accuracy, 0.4, 1e-12)

	shuffled := Evaluate([]string{"POS", "neg", "Neutral"}, []int{1, 1, 2, 0, 0}, []int{1, 2, 2, 0, 1}, nil)
	for i, score := range shuffled.List() {
		near(t, "labels in another order", *score, float64(*r.List()[i]), 1e-12)
	}
}

func TestUndefinedScoresAreNull(t *testing.T) {
	var got map[string]any
	data, err := json.Marshal(Evaluate([]string{"spam", "ham"}, []int{0}, []int{0}, nil))
	if err != nil || json.Unmarshal(data, &got) != nil || got["accuracy"] != 1.0 || got["f1_bar"] != nil || got["alpha"] != nil {
		t.Fatalf("got %s, %v", data, err)
	}
}

// guesses copies gold, with a share of the rows drawn at random.
func guesses(rng *rand.Rand, gold []int, classes int, noise float64) []int {
	out := make([]int, len(gold))
	for i := range out {
		if out[i] = gold[i]; rng.Float64() < noise {
			out[i] = rng.IntN(classes)
		}
	}
	return out
}

func TestAgainstTheReferencePackages(t *testing.T) {
	type testCase struct {
		Labels              []string
		Gold, First, Second []int
	}
	rng := rand.New(rand.NewPCG(5, 5))
	var cases []testCase
	for i := range 200 {
		labels := [][]string{polarities, {"negative", "positive"}, {"a", "b", "c", "d", "e"}}[i%3]
		gold := guesses(rng, make([]int, 1+rng.IntN(2+2*i)), len(labels), rng.Float64())
		cases = append(cases, testCase{labels, gold, guesses(rng, gold, len(labels), rng.Float64()), guesses(rng, gold, len(labels), 0.5)})
	}
	input, _ := json.Marshal(cases)
	var want [][]*float64
	if err := json.Unmarshal(testenv.Python(t, input, "testdata/reference.py"), &want); err != nil {
		t.Fatal(err)
	}
	for i, c := range cases {
		r, paired := Evaluate(c.Labels, c.Gold, c.First, nil), Compare(c.Labels, c.Gold, c.First, c.Second, nil)
		got := append(r.List(), &paired.PValue, &r.Intervals.Accuracy.Low, &r.Intervals.Accuracy.High)
		for _, class := range r.Classes {
			got = append(got, &class.Precision, &class.Recall, &class.F1)
		}
		for j, w := range want[i] {
			if got[j].Defined() != (w != nil) || w != nil && math.Abs(float64(*got[j])-*w) > 1e-9 {
				t.Errorf("case %d, value %d: got %v, which is not the reference's", i, j, *got[j])
			}
		}
	}
}

func TestIntervalsCoverTheTruth(t *testing.T) {
	// With even classes and half the answers at random, every F1 is 2/3.
	const truth, trials = 2.0 / 3, 200
	rng := rand.New(rand.NewPCG(7, 7))
	var covered [3]Score
	for range trials {
		gold := guesses(rng, make([]int, 300), 3, 1)
		first, second := guesses(rng, gold, 3, 0.5), guesses(rng, gold, 3, 0.5)
		r, difference := Evaluate(polarities, gold, first, nil), Compare(polarities, gold, first, second, nil).Intervals.MacroF1
		for i, interval := range []Interval{r.Intervals.MacroF1, r.Classes[0].F1Interval, {difference.Low + truth, difference.High + truth}} {
			if interval.Low <= truth && truth <= interval.High {
				covered[i] += 1.0 / trials
			}
		}
	}
	for _, share := range covered {
		near(t, "coverage", share, 0.95, 0.04)
	}
}

func TestAgreeCountsEveryPairOnce(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 9))
	items := make([][]Vote, 50)
	for i := range items {
		for range rng.IntN(6) {
			items[i] = append(items[i], Vote{rng.IntN(3), rng.IntN(3)})
		}
	}
	all, each := Agree(polarities, 3, items)
	for who, got := range append(each, all) {
		var sides [2][2][]int // self, then inter
		for _, votes := range items {
			for i, a := range votes {
				for _, b := range votes[:i] {
					if who == 3 || a.Annotator == who || b.Annotator == who {
						side := &sides[min(a.Annotator^b.Annotator, 1)]
						side[0], side[1] = append(side[0], a.Label), append(side[1], b.Label)
					}
				}
			}
		}
		for kind, a := range []Agreement{got.Self, got.Inter} {
			want := Evaluate(polarities, sides[kind][0], sides[kind][1], nil)
			if a.Pairs != want.Rows || !reflect.DeepEqual(a.AgreementMeasures, symmetric(want.Measures)) {
				t.Errorf("annotator %d: got %+v, want %+v", who, a, want.Measures)
			}
		}
	}
}
