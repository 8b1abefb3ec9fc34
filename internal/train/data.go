// Package train teaches a network from labelled texts. It holds the one training
// loop, and all round it that recipes share: the split, the choice of a state,
// calibration, and taking up a run that was stopped.
package train

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sentiglot/sentiglot/internal/label"
)

const (
	folds = 5
	// Fewer distinct texts than this are cross-validated: a tenth of them would
	// be too few to judge by.
	fewTexts = 1000
	// maxHeldOut rows give intervals of about 2.5 points.
	maxHeldOut = 1500
	// A class with fewer texts than this gets a warning.
	thinClass = 20
	// maxClasses is far above any label set, and catches a column of ids or texts.
	maxClasses = 1000
)

// An Example is a labelled text.
type Example struct {
	Text string
	// Label is the text's class, unless Soft is set.
	Label string
	// Soft gives the text's share in each of several classes.
	Soft map[string]float64
	// Weight is how much the example counts. 0 means 1.
	Weight float64
}

// A Row is an example ready to learn from.
type Row struct {
	Text string
	// Windows is the text as the network takes it. A recipe sets it.
	Windows [][]int32

	key    int // equal for repeats of a text
	class  int // the likeliest
	shares []float32
	weight float32
}

// Data is checked examples, divided for training and for judging.
type Data struct {
	Labels []string
	// Stages are learned in turn. The last is the one that is judged.
	Stages [][]*Row
	// Dev is held out. If it is nil, the last stage is cross-validated.
	Dev []*Row
	// Notes says what was left out, and what the user should know.
	Notes []string

	folds   [][]*Row          // of the last stage, if there is no Dev
	keys    map[string]string // of labels as they were given
	texts   map[[16]byte]int  // the numbers of texts, by a digest
	scratch []byte
}

// Judged returns the rows on which scores are reported.
func (d *Data) Judged() []*Row {
	if d.Dev != nil {
		return d.Dev
	}
	return slices.Concat(d.folds...)
}

// All returns every row.
func (d *Data) All() []*Row { return append(slices.Concat(d.Stages...), d.Dev...) }

func (d *Data) last() []*Row { return d.Stages[len(d.Stages)-1] }

func (d *Data) note(format string, args ...any) {
	d.Notes = append(d.Notes, fmt.Sprintf(format, args...))
}

// key is label.Key, which is too slow to call for every row.
func (d *Data) key(name string) string {
	key, ok := d.keys[name]
	if !ok {
		key = label.Key(name)
		d.keys[name] = key
	}
	return key
}

// number returns the same for texts that differ only in case and white space, and
// 0 for a blank one.
func (d *Data) number(text string) int {
	d.scratch = d.scratch[:0]
	for _, r := range text {
		if n := len(d.scratch); 'a' <= r && r <= 'z' {
			d.scratch = append(d.scratch, byte(r))
		} else if !unicode.IsSpace(r) {
			d.scratch = utf8.AppendRune(d.scratch, unicode.ToLower(r))
		} else if n > 0 && d.scratch[n-1] != ' ' {
			d.scratch = append(d.scratch, ' ')
		}
	}
	if len(d.scratch) == 0 {
		return 0
	}
	digest := sha256.Sum256(bytes.TrimSuffix(d.scratch, []byte{' '}))
	short := [16]byte(digest[:])
	if d.texts[short] == 0 {
		d.texts[short] = len(d.texts) + 1
	}
	return d.texts[short]
}

// Prepare checks the examples, and holds some out unless dev is given. A text
// that is judged is never also learned by the model that is judged on it.
func Prepare(stages [][]Example, dev []Example, seed uint64) (*Data, error) {
	d, names := &Data{keys: map[string]string{}, texts: make(map[[16]byte]int, len(stages[0]))}, map[string]string{}
	for _, stage := range stages {
		for _, e := range stage {
			for _, name := range e.names() {
				if key := d.key(name); names[key] == "" {
					names[key] = strings.TrimSpace(name)
				}
			}
		}
	}
	delete(names, "")
	if len(names) > maxClasses {
		return nil, fmt.Errorf("there are %d different labels, past the limit of %d; check which column holds them", len(names), maxClasses)
	}
	d.Labels = label.Classes(slices.Collect(maps.Values(names)))
	for _, stage := range stages {
		rows, err := d.rows(stage)
		if err != nil {
			return nil, err
		}
		d.Stages = append(d.Stages, rows)
	}
	if err := d.checkClasses(); err != nil {
		return nil, err
	}

	r := rand.New(rand.NewPCG(seed, 1))
	if groups := grouped(d.last(), r); dev != nil {
		var err error
		if d.Dev, err = d.rows(dev); err != nil {
			return nil, fmt.Errorf("in the development rows: %w", err)
		}
	} else if len(groups) >= fewTexts {
		d.Dev = deal(groups, max(10, len(groups)/maxHeldOut))[0]
		d.Stages[len(stages)-1] = without(d.last(), d.Dev)
	} else {
		d.folds = deal(groups, folds)
	}
	repeats := 0
	for i, rows := range d.Stages {
		if d.Dev != nil || i < len(stages)-1 {
			d.Stages[i] = without(rows, d.Judged())
			repeats += len(rows) - len(d.Stages[i])
		}
		if len(d.Stages[i]) == 0 {
			return nil, errors.New("every training text is also one to judge by; give other texts for one of the two")
		}
	}
	if repeats > 0 {
		d.note("left out %d training rows whose texts are also judged", repeats)
	}
	return d, nil
}

// names returns the labels that an example uses, in a fixed order.
func (e Example) names() []string {
	if e.Soft != nil {
		return slices.Sorted(maps.Keys(e.Soft))
	}
	return []string{e.Label}
}

func (d *Data) rows(examples []Example) (rows []*Row, err error) {
	classes := map[string]int{}
	for i, name := range d.Labels {
		classes[label.Key(name)] = i
	}
	sound := func(x float64) bool { return x >= 0 && x <= math.MaxFloat32 }
	for i, e := range examples {
		row := &Row{Text: e.Text, key: d.number(e.Text)}
		if row.key == 0 || e.Soft == nil && d.key(e.Label) == "" {
			continue
		}
		row.shares, row.weight = make([]float32, len(d.Labels)), float32(cmp.Or(e.Weight, 1))
		var sum float64
		for _, name := range e.names() {
			class, known := classes[d.key(name)]
			share, soft := e.Soft[name]
			switch {
			case !known:
				return nil, fmt.Errorf("the label %q is not among those to train on (%s); drop it or map it with --labels", name, strings.Join(d.Labels, ", "))
			case !soft:
				share = 1
			case !sound(share):
				share = math.NaN()
			}
			row.shares[class], sum = row.shares[class]+float32(share), sum+share
		}
		if !sound(e.Weight) || !(sum > 0) {
			return nil, fmt.Errorf("row %d: a weight or a share is negative or not a number, or all the shares are 0", i+1)
		}
		for class := range row.shares {
			row.shares[class] /= float32(sum)
		}
		row.class = slices.Index(row.shares, slices.Max(row.shares))
		rows = append(rows, row)
	}
	if len(rows) == 0 {
		return nil, errors.New("no row has both a text and a label")
	}
	if blank := len(examples) - len(rows); blank > 0 {
		d.note("left out %d rows with no text or no label", blank)
	}
	return rows, nil
}

func (d *Data) checkClasses() error {
	// Counting stops where no warning is left to give.
	texts := make([][]int, len(d.Labels))
	for _, row := range d.All() {
		if seen := texts[row.class]; len(seen) < thinClass && !slices.Contains(seen, row.key) {
			texts[row.class] = append(seen, row.key)
		}
	}
	if first := d.last()[0].class; !slices.ContainsFunc(d.last(), func(r *Row) bool { return r.class != first }) {
		return fmt.Errorf("every row has the label %q; training needs at least two classes", d.Labels[first])
	}
	for class, name := range d.Labels {
		if n := len(texts[class]); n < folds {
			return fmt.Errorf("the class %q has only %d different texts, and needs at least %d\nlabel more, or leave it out with --labels %q",
				name, n, folds, name+"=drop")
		} else if n < thinClass {
			d.note("the class %q has only %d different texts: expect it to be learned and scored poorly", name, n)
		}
	}
	return nil
}

// grouped gathers the repeats of each text, and orders the groups by class and
// then at random.
func grouped(rows []*Row, r *rand.Rand) (groups [][]*Row) {
	index := make(map[int]int, len(rows))
	for _, row := range rows {
		if _, ok := index[row.key]; !ok {
			index[row.key], groups = len(groups), append(groups, nil)
		}
		groups[index[row.key]] = append(groups[index[row.key]], row)
	}
	r.Shuffle(len(groups), func(i, j int) { groups[i], groups[j] = groups[j], groups[i] })
	slices.SortStableFunc(groups, func(a, b []*Row) int { return a[0].class - b[0].class })
	return groups
}

// deal gives the groups out in turn, so that each part has its share of each class.
func deal(groups [][]*Row, n int) [][]*Row {
	parts := make([][]*Row, n)
	for i, group := range groups {
		parts[i%n] = append(parts[i%n], group...)
	}
	return parts
}

func without(rows, others []*Row) []*Row {
	keys := map[int]bool{}
	for _, row := range others {
		keys[row.key] = true
	}
	return slices.DeleteFunc(slices.Clone(rows), func(r *Row) bool { return keys[r.key] })
}

// classWeights returns a weight for each class in proportion to its rarity to
// the power balance, times the user's own.
func classWeights(rows []*Row, balance float64, given []float64) []float32 {
	weights := make([]float32, len(given))
	for _, row := range rows {
		for class, share := range row.shares {
			weights[class] += share * row.weight
		}
	}
	for class, total := range weights {
		weights[class] = float32(given[class] * math.Pow(float64(max(total, 1e-6)), -balance))
	}
	return weights
}
