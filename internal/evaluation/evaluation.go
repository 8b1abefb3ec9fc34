// Package evaluation scores models, or predictions made elsewhere, on labelled files.
package evaluation

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot/internal/dataset"
	"github.com/sentiglot/sentiglot/internal/label"
	"github.com/sentiglot/sentiglot/internal/scoring"
	"github.com/sentiglot/sentiglot/metrics"
	"github.com/sentiglot/sentiglot/table"
)

// A System makes predictions: it is a model, or else a column.
type System struct {
	Name   string
	Model  scoring.Classifier
	Column dataset.Column
	// Probabilities holds the columns that predict wrote beside Column, by class.
	Probabilities map[string]dataset.Column
}

// Predictions returns the predictions that the files hold, or nil if any has
// none. Each file is asked on its own: one's sentiment column may be predict's,
// and another's the user's.
func Predictions(r *table.Reader) *System {
	column, probabilities := dataset.Column{}, map[string]dataset.Column{}
	for _, s := range r.Sources {
		if column[s] = s.PredictionField(); !column[s].Found() {
			return nil
		}
		classes, fields := s.ProbabilityFields()
		for i, class := range classes {
			if probabilities[class] == nil {
				probabilities[class] = dataset.Column{}
			}
			probabilities[class][s] = fields[i]
		}
	}
	return &System{Name: "column " + column.Names(r.Sources), Column: column, Probabilities: probabilities}
}

// Options say what to score, and how to break it down.
type Options struct {
	dataset.Options
	Systems     []System // one, or two to compare
	By          string   // a column, "file" or ""
	KeepNeutral bool     // let a model answer neutral in a file that has no such rows
	Progress    func(done int, fraction float64)
}

// A Result holds the scores over all rows, and over each group.
type Result struct {
	System string `json:"system"`
	Scores
	Groups  []Group         `json:"groups,omitempty"`
	Skipped dataset.Skipped `json:"skipped"`
	Notes   []string        `json:"notes,omitempty"` // what a reader of the scores must know
}

// Scores are those of the first system, and of a second beside it.
type Scores struct {
	metrics.Report
	Thresholds []metrics.Threshold `json:"thresholds,omitempty"` // if it gives probabilities
	Compare    *Rival              `json:"compare,omitempty"`
}

// A Rival is the second system, with the paired test against it.
type Rival struct {
	System string         `json:"system"`
	Scores metrics.Report `json:"scores"`
	metrics.Comparison
}

// A Group is the rows that share one value of Options.By.
type Group struct {
	Name string `json:"name"`
	Scores
}

const (
	maxGroups = 10_000
	noAnswer  = "(none)"
)

// The columns that are loaded. Each system's follows, then the first one's probabilities.
const (
	textColumn = iota
	goldColumn
	groupColumn
	systemColumns
)

// An example is a row that can be scored.
type example struct {
	text, gold, group string
	weight            float64 // in a stratified sample; otherwise 0
	twoClass          bool    // its file has negative and positive rows, and no others
	answers           [2]answer
	plain             answer // the first system's, with no class ruled out, as predict gives it
}

type answer struct {
	class      string
	confidence float64 // NaN if unknown
}

type run struct {
	Options
	classes  [2][]string // for each model, the class of each of its labels
	examples []example
	result   Result
}

// Run scores the systems on the rows of r.
func Run(ctx context.Context, r *table.Reader, o Options) (*Result, error) {
	e := &run{Options: o, result: Result{System: o.Systems[0].Name}}
	if err := e.load(r); err != nil {
		return nil, err
	}
	for i, system := range o.Systems {
		if system.Model != nil {
			if err := e.predict(ctx, i); err != nil {
				return nil, err
			}
		}
	}
	return &e.result, e.score()
}

func (e *run) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(e.result.Notes, note) {
		e.result.Notes = append(e.result.Notes, note)
	}
}

func (e *run) columns(r *table.Reader) (columns []dataset.Column, err error) {
	columns = make([]dataset.Column, systemColumns)
	for _, system := range e.Systems {
		columns = append(columns, system.Column)
		if system.Model != nil && columns[textColumn] == nil {
			if columns[textColumn], err = e.Texts(r); err != nil {
				return nil, err
			}
		}
	}
	if columns[goldColumn], err = e.Gold(r, columns...); err != nil {
		return nil, err
	}
	if e.By != "" {
		if columns[groupColumn], err = dataset.Named(r, e.By); err != nil && e.By != "file" {
			return nil, err
		}
	}
	return columns, nil
}

func (e *run) load(r *table.Reader) error {
	columns, err := e.columns(r)
	if err != nil {
		return err
	}
	scored := label.Classes(slices.Collect(maps.Keys(e.Systems[0].Probabilities)))
	for _, class := range scored {
		columns = append(columns, e.Systems[0].Probabilities[class])
	}
	parts, err := dataset.Load(r, columns...)
	if err != nil {
		return err
	}
	confidences, undecided := map[*dataset.Part][]float64{}, 0
	for _, p := range parts {
		var n int
		confidences[p], n = decide(p.Values[systemColumns], scored, p.Values[len(columns)-len(scored):])
		undecided += n
	}
	if undecided > 0 {
		e.note("Undecided rows (%d) are scored by their likeliest class; the thresholds show the accuracy without them.", undecided)
	}
	labelColumns := []int{goldColumn, systemColumns, systemColumns + 1}[:1+len(e.Systems)]
	var known []string
	for i, system := range e.Systems {
		if system.Model != nil {
			e.classes[i] = e.modelClasses(system)
			known = append(known, e.classes[i]...)
		}
	}
	if known = label.Classes(slices.DeleteFunc(known, func(class string) bool { return class == "" })); known == nil {
		known = dataset.Scale(e.Labels, parts, labelColumns...)
	}
	weights := dataset.SamplingWeights(parts, goldColumn)
	if weights != nil {
		e.note("The sample is stratified, so scores are weighted by pick_weight; counts and McNemar's test are not.")
	}
	type picked struct {
		dataset.Key
		group string
	}
	seen := map[picked]bool{}
	for _, p := range parts {
		classes, err := p.Classes(e.Labels, known, labelColumns...)
		if err != nil {
			return err
		}
		first := len(e.examples)
		e.examples = slices.Grow(e.examples, len(p.Values[goldColumn]))
		for row, value := range p.Values[goldColumn] {
			x := example{text: p.Values[textColumn][row], gold: classes[value], group: strings.TrimSpace(p.Values[groupColumn][row])}
			if columns[groupColumn] == nil {
				x.group = p.Source.Name
			}
			unanswered := false
			for i, system := range e.Systems {
				// An answer that --labels drops is a wrong one.
				predicted := p.Values[systemColumns+i][row]
				x.answers[i] = answer{cmp.Or(classes[predicted], label.Key(predicted)), math.NaN()}
				unanswered = unanswered || system.Model == nil && x.answers[i].class == ""
			}
			x.answers[0].confidence = confidences[p][row]
			x.plain = x.answers[0]
			if weights != nil {
				x.weight = weights[p][row]
			}
			key := picked{Key: p.Pick(row).Key}
			if e.By != "" { // the groups may be two systems' answers to the same rows
				key.group = x.group
			}
			switch {
			case p.Pick(row).ForTraining:
				e.result.Skipped.ForTraining++
			case e.result.Skipped.Skip(columns[textColumn] != nil && strings.TrimSpace(x.text) == "", value, x.gold):
			case unanswered:
				e.result.Skipped.BlankPrediction++
			case seen[key]:
				e.result.Skipped.Repeated++
			default:
				if e.examples = append(e.examples, x); key.Row > 0 {
					seen[key] = true
				}
			}
		}
		if err := e.checkClasses(p.Source.Name, e.examples[first:]); err != nil {
			return err
		}
	}
	return e.result.Skipped.Report(e.Options.Options, len(e.examples))
}

// checkClasses makes sure that the systems can give the labels of one file.
func (e *run) checkClasses(file string, examples []example) error {
	var gold []string
	for _, x := range examples {
		if !slices.Contains(gold, x.gold) {
			gold = append(gold, x.gold)
		}
	}
	twoClass := slices.Equal(label.Classes(gold), []string{label.Negative, label.Positive})
	for i := range examples {
		examples[i].twoClass = twoClass
	}
	for i, system := range e.Systems {
		answersNeutral := slices.Contains(e.classes[i], label.Neutral) ||
			slices.ContainsFunc(examples, func(x example) bool { return x.answers[i].class == label.Neutral })
		switch {
		case twoClass && answersNeutral && (system.Model == nil || e.KeepNeutral):
			e.note("In a two-class file, a neutral answer from %s counts as wrong.", system.Name)
		case twoClass && answersNeutral:
			e.note("In a two-class file, three-class %s answers the likelier of negative and positive; --keep-neutral counts neutral as wrong instead.", system.Name)
			if i == 0 {
				e.note("The thresholds count neutral as wrong, because predict would give it.")
			}
		}
		for _, class := range gold {
			switch {
			case system.Model == nil || slices.Contains(e.classes[i], class):
			case class == label.Neutral && slices.Contains(e.classes[i], label.Positive) && slices.Contains(e.classes[i], label.Negative):
				e.note("%s has no neutral class, so it gets every neutral row wrong; --labels neutral=drop leaves them out.", system.Name)
			default:
				labels := system.Model.Labels()
				return fmt.Errorf("%s has the label %q, but those of %s are %s\nmap the one to the other, as in --labels %q",
					file, class, system.Name, strings.Join(labels, ", "), strings.Join(labels, "=?,")+"=?")
			}
		}
	}
	return nil
}

func (e *run) score() error {
	names, groups := map[string]bool{}, map[string][]example{}
	for _, x := range e.examples {
		names[x.gold] = true
		for _, a := range x.answers[:len(e.Systems)] {
			names[a.class] = true
		}
		if e.By != "" {
			groups[x.group] = append(groups[x.group], x)
		}
	}
	labels := label.Classes(slices.Collect(maps.Keys(names)))
	if len(groups) > maxGroups {
		return fmt.Errorf("--by %s makes %d groups, and the limit is %d", e.By, len(groups), maxGroups)
	}
	e.result.Scores = e.scores(labels, e.examples)
	for _, name := range label.Classes(slices.Collect(maps.Keys(groups))) {
		e.result.Groups = append(e.result.Groups, Group{name, e.scores(labels, groups[name])})
	}
	return nil
}

func (e *run) scores(labels []string, examples []example) Scores {
	var gold []int
	var predicted [2][]int
	var reports [2]metrics.Report
	var weights []float64
	for _, x := range examples {
		gold, weights = append(gold, slices.Index(labels, x.gold)), append(weights, x.weight)
	}
	for i := range e.Systems {
		var confidence []float64
		for _, x := range examples {
			predicted[i] = append(predicted[i], slices.Index(labels, x.answers[i].class))
			confidence = append(confidence, x.answers[i].confidence)
		}
		if slices.ContainsFunc(confidence, math.IsNaN) {
			confidence = nil
		}
		reports[i] = metrics.EvaluateWeighted(labels, gold, predicted[i], confidence, weights)
	}
	scores := Scores{Report: reports[0], Thresholds: thresholds(examples, weights)}
	if len(e.Systems) == 2 {
		scores.Compare = &Rival{e.Systems[1].Name, reports[1], metrics.Compare(labels, gold, predicted[0], predicted[1], weights)}
	}
	return scores
}
