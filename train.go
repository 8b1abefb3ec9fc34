package sentiglot

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot/internal/atomicfile"
	"github.com/sentiglot/sentiglot/internal/model"
	"github.com/sentiglot/sentiglot/internal/prepare"
	"github.com/sentiglot/sentiglot/internal/recipe"
	"github.com/sentiglot/sentiglot/internal/train"
	"github.com/sentiglot/sentiglot/metrics"
)

// An Example is a text with its Label, or with Soft shares in several classes,
// and a Weight for which 0 means 1.
type Example = train.Example

// Progress is how far training has come, or else a Note for the user.
type Progress = train.Progress

// Training says what to learn from and how. All but Examples may be left out.
type Training struct {
	Examples []Example
	// Then holds further stages, each learned after the one before.
	Then [][]Example
	// Dev is what to choose a state and calibrate on. Without it, part of the
	// last stage is held out or, if that is small, it is cross-validated.
	Dev []Example

	// From is the model or encoder to start from, named as for Open. Its head is
	// kept if it knows the examples' labels.
	From string
	// Recipe is "finetune" (the default), "lora", "head", "bilstm", "svm" or "ngram".
	// The last three take no encoder, and a model of theirs goes on with its own.
	Recipe string
	// Preparation names what is done to each text first, here and whenever the
	// model is used. The default is the starting model's, or else the recipe's.
	Preparation string
	// Epochs, Batch and Rate default to what suits the recipe, encoder and data.
	Epochs, Batch int
	Rate          float64
	// Rank is that of new low-rank updates; the default is 16.
	Rank int
	// Layers keeps only the first so many of the encoder's, for a faster model.
	Layers int
	// Window is the most tokens to read at once, here and in use. The default is the
	// starting model's, or else all that the encoder has room for.
	Window int
	// Hidden gives the head a hidden layer of so many units.
	Hidden int
	// Buckets is the number of rows in a new ngram table; the default suits the data.
	Buckets int
	// Stemmer is the code, such as "en", of the language whose words an svm stems.
	Stemmer string
	Seed    uint64
	// ClassWeights, if not nil, replaces the default weights, which favour rare
	// classes. A class that it leaves out has the weight 1.
	ClassWeights map[string]float64

	// Description is kept in the model: say what the data is, and its licence.
	Description string
	// Resume makes it an error if the unfinished run for this path was another.
	// The same run is always taken up where it stopped.
	Resume   bool
	Progress func(Progress)
}

// A Report says how a training went.
type Report struct {
	Recipe string   `json:"recipe"`
	Labels []string `json:"labels"`
	Rows   int      `json:"rows"` // learned from
	// CrossValidated says how the scores were had, if not from held-out rows.
	CrossValidated bool           `json:"cross_validated"`
	Scores         metrics.Report `json:"scores"`
	// Start scores the starting model on the same rows, if it knows their labels.
	Start *metrics.Report `json:"start,omitempty"`
	// Unchanged means that no trained state beat the start, which was kept.
	Unchanged   bool    `json:"unchanged"`
	Temperature float32 `json:"temperature"`
	// ExamplesPerSecond covers the steps of training, and not the checks between.
	ExamplesPerSecond float64 `json:"examples_per_s"`
}

// ErrDiverged is what Train wraps when the loss runs away.
var ErrDiverged = train.ErrDiverged

// A OneClassError is what Train wraps when its model gives every text the same class.
type OneClassError struct{ Class string }

func (e *OneClassError) Error() string { return fmt.Sprintf("the model calls every text %q", e.Class) }

// Train writes a model to path. While it runs it keeps its state in the folder
// path+".resume", from which the same call goes on after a stop or a kill. The
// same examples, settings and number of threads give the same model.
func Train(ctx context.Context, path string, t Training, opts ...Option) (*Report, error) {
	o := gather(opts)
	if t.Progress == nil {
		t.Progress = func(Progress) {}
	}
	how, err := t.check()
	if err != nil {
		return nil, err
	}
	if o.Vectors != "" && t.Recipe != model.BiLSTM {
		return nil, fmt.Errorf("the recipe %s reads no word vectors; add --recipe bilstm, or leave out --vectors", t.Recipe)
	}
	device, err := o.device(!how.Int8)
	if err != nil {
		return nil, err
	}
	data, err := train.Prepare(append([][]Example{t.Examples}, t.Then...), t.Dev, t.Seed)
	if err != nil {
		return nil, err
	}
	for _, note := range data.Notes {
		t.Progress(Progress{Note: note})
	}
	if err := writable(path); err != nil {
		return nil, err
	}
	folder, err := train.OpenFolder(path)
	if err != nil {
		return nil, err
	}
	defer folder.Close()

	m, err := t.start(ctx, how, o.Options)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	if err := m.NotAt(path); err != nil {
		return nil, err
	}
	report := &Report{Recipe: t.Recipe, Labels: data.Labels, Rows: len(data.All()) - len(data.Dev), CrossValidated: data.Dev == nil}
	job := &train.Job{Data: data, Report: t.Progress}
	defaults := how.Defaults(m, report.Rows)
	if job.Settings, err = t.settings(defaults, data.Labels); err != nil {
		return nil, err
	}
	var shift []float32 // of an adapted model, for these labels
	if classes := recipe.Match(data.Labels, m.Labels); classes != nil {
		if report.Start, err = scoreStart(ctx, m, data, classes, opts); err != nil {
			return nil, err
		}
		if m.Shift != nil {
			for _, class := range classes {
				shift = append(shift, m.Shift[class])
			}
		}
	}
	var finish func() error
	start := recipe.Start{Model: m, Data: data, Device: device, Random: rand.New(rand.NewPCG(t.Seed, 0)), Options: t.options(), Report: t.Progress}
	if job.Learner, finish, err = how.Prepare(ctx, start); err != nil {
		return nil, err
	}
	if err := m.NotAt(path); err != nil { // Only now are all the files of word vectors known.
		return nil, err
	}
	var states string
	if job.Trainer != nil {
		defer job.Trainer.Close()
		var found bool
		if states, found, err = folder.For(job, t.Resume, t.Recipe, start.Options, m.Preparation, m.Digest, m.Vectors.Checksum, device.Type); err != nil {
			return nil, err
		} else if found {
			t.Progress(Progress{Note: "going on from where this run stopped"})
		}
	}

	outcome, err := job.Run(ctx, states)
	if outcome == nil {
		return nil, err
	}
	defer outcome.Close()
	if m.Shift = nil; outcome.Unchanged && shift != nil { // It holds only at its own temperature.
		m.Shift, outcome.Temperature, outcome.Scores = shift, m.Temperature, *report.Start
	}
	m.Temperature = outcome.Temperature
	m.Training = append(m.Training, model.Training{
		Recipe: t.Recipe, Rows: report.Rows, Description: t.Description, Epochs: job.Epochs, Batch: job.Batch, Rate: job.Rate, Seed: t.Seed,
	})
	failure := err
	if failure != nil {
		path = lastGood(path, m)
		failure = fmt.Errorf("%w; its last good state is in %s\ntrain again with a lower rate, such as --lr %.1g", err, path, min(job.Rate/10, defaults.Rate))
	} else if class := onlyAnswer(outcome.Scores); class != "" {
		outcome.Close()
		folder.Remove(states)
		remedy := "a lower --lr, more --epochs or more rows"
		if job.Epochs == 0 {
			remedy = "more rows"
		}
		return nil, fmt.Errorf("training failed: %w, so it was not written\ntry %s, and check that the labels fit the texts", &OneClassError{class}, remedy)
	}
	if finish != nil {
		if err := finish(); err != nil {
			return nil, err
		}
	}
	if err := m.Save(ctx, path); err != nil {
		return nil, fmt.Errorf("%w\nthe training is not lost: make room, and repeat the command", err)
	}
	if outcome.Close(); failure != nil {
		folder.Remove(states)
		return nil, failure
	}
	folder.Clear()
	report.Scores, report.Unchanged, report.Temperature = outcome.Scores, outcome.Unchanged, outcome.Temperature
	report.ExamplesPerSecond = outcome.PerSecond
	return report, nil
}

// lastGood names a file beside the output, so as to replace neither a good model that
// may be there nor the start, which may be an earlier run's last good state.
func lastGood(path string, start *model.Model) string {
	for {
		if path = strings.TrimSuffix(path, filepath.Ext(path)) + ".last-good" + filepath.Ext(path); start.NotAt(path) == nil {
			return path
		}
	}
}

// Check returns the error that Train would give for the settings, whatever the examples.
func (t Training) Check() error {
	_, err := t.check()
	return err
}

// check also settles the recipe, and the spelling of the preparation.
func (t *Training) check() (recipe.Recipe, error) {
	const maxRank, maxEpochs = 1024, 1_000_000
	if start, ours := model.Peek(t.From); ours && t.Recipe == "" && recipe.All[start.Recipe].Whole {
		t.Recipe = start.Recipe
	}
	t.Recipe = cmp.Or(t.Recipe, model.Finetune)
	how, ok := recipe.All[t.Recipe]
	if !ok {
		return how, fmt.Errorf("there is no recipe %q; choose one of %s", t.Recipe, strings.Join(slices.Sorted(maps.Keys(recipe.All)), ", "))
	}
	if min(t.Epochs, t.Batch, t.Rank, t.Hidden, t.Layers, t.Window) < 0 || max(t.Rank, t.Hidden) > maxRank || t.Epochs > maxEpochs || !(t.Rate >= 0 && t.Rate <= math.MaxFloat32) {
		return how, fmt.Errorf("epochs, batch, rate, layers, window, rank and hidden must be positive, with at most %d epochs and %d for the last two", maxEpochs, maxRank)
	}
	t.Preparation = strings.ToLower(strings.ReplaceAll(t.Preparation, " ", ""))
	if _, err := prepare.Parse(cmp.Or(t.Preparation, prepare.None)); err != nil {
		return how, err
	}
	return how, how.Check(t.Recipe, t.options())
}

func (t *Training) options() recipe.Options {
	return recipe.Options{Rank: t.Rank, Layers: t.Layers, Window: t.Window, Hidden: t.Hidden, Buckets: t.Buckets, Stemmer: strings.ToLower(t.Stemmer)}
}

// start returns the model that training starts from.
func (t *Training) start(ctx context.Context, how recipe.Recipe, o model.Options) (m *model.Model, err error) {
	if how.Whole && t.From == "" {
		m = model.New(o)
		m.Recipe, m.Preparation = t.Recipe, cmp.Or(how.Preparation, m.Preparation)
	} else if m, err = model.Open(ctx, t.From, o); err != nil {
		return nil, err
	}
	m.Preparation = cmp.Or(t.Preparation, m.Preparation)
	switch {
	case how.Whole && m.Recipe != t.Recipe:
		err = fmt.Errorf("the recipe %s takes no encoder, and cannot start from %s; leave out --model and --encoder", t.Recipe, m.Name)
	case !how.Whole && m.Encoder == nil:
		err = fmt.Errorf("%s has no encoder for the recipe %s; to go on from it, add --recipe %s", m.Name, t.Recipe, m.Recipe)
	case !how.Whole && !how.Frozen && m.BERT() == nil:
		err = fmt.Errorf("the encoder of %s cannot learn; use --recipe head", m.Name)
	default:
		return m, nil
	}
	m.Close()
	return nil, err
}

// settings lays the user's choices over a recipe's defaults.
func (t *Training) settings(s train.Settings, labels []string) (train.Settings, error) {
	const wholeBatch = 1 << 30 // holds any data, and keeps sums with it from overflowing
	if s.Epochs == 0 && (t.Epochs > 0 || t.Batch > 0 || t.Rate > 0) {
		return s, fmt.Errorf("the recipe %s learns until it is done, so leave out --epochs, --batch and --lr", t.Recipe)
	}
	s.Epochs, s.Batch, s.Rate, s.Seed = cmp.Or(t.Epochs, s.Epochs), cmp.Or(min(t.Batch, wholeBatch), s.Batch), cmp.Or(t.Rate, s.Rate), t.Seed
	if s.ClassWeights = slices.Repeat([]float64{1}, len(labels)); t.ClassWeights != nil {
		s.Balance = 0
	}
	for name, weight := range t.ClassWeights {
		class := recipe.Match([]string{name}, labels)
		if class == nil || !(weight > 0 && weight <= math.MaxFloat32) {
			return s, fmt.Errorf("cannot weigh %q by %v: give positive weights to some of %s", name, weight, strings.Join(labels, ", "))
		}
		s.ClassWeights[class[0]] = weight
	}
	return s, nil
}

// writable finds out now, and not after hours, that a file cannot be written.
func writable(path string) error {
	if _, ready := model.Ready[path]; ready {
		return fmt.Errorf("%s is the name of a ready model, which would hide this one; write to %[1]s.model", path)
	}
	f, err := atomicfile.Create(path)
	if err == nil {
		f.Discard()
	}
	return err
}

// scoreStart scores the starting model on the judged rows, choosing only among
// its classes for the data's labels.
func scoreStart(ctx context.Context, start *model.Model, data *train.Data, classes []int, opts []Option) (*metrics.Report, error) {
	m, err := Open(ctx, start.Name, append(slices.Clip(opts), WithPrecision(""), WithLabels(nil))...)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	answers, err := m.classify(ctx, train.Texts(data.Judged()))
	if err != nil {
		return nil, err
	}
	scores := data.Score(model.Select(answers, classes), start.Temperature)
	return &scores, nil
}

// onlyAnswer returns the class that was given to every row, if the rows differ.
func onlyAnswer(r metrics.Report) string {
	for class := range r.Classes {
		given := 0
		for _, row := range r.Confusion {
			given += row[class]
		}
		if given == r.Rows && r.Classes[class].Rows < r.Rows {
			return r.Classes[class].Label
		}
	}
	return ""
}
