package scoring

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/internal/atomicfile"
	"github.com/sentiglot/sentiglot/table"
)

// Remembered returns the Pipeline.Remember for a model's predictions: a few MB,
// or nothing if to look a text up costs about as much as to score it.
func Remembered(model Classifier) int {
	if m, ok := model.(interface{ Quick() bool }); ok && m.Quick() {
		return 0
	}
	return 25_000
}

// A Classifier is what scoring needs of a sentiglot.Model.
type Classifier interface {
	Labels() []string
	Predict(ctx context.Context, texts []string) ([]sentiglot.Result, error)
	Fingerprint() string
}

// Predict writes each row of in to w, with the model's answer added. path may
// be "", and is as in table.NewWriter.
func Predict(ctx context.Context, model Classifier, in *Input, w io.Writer, path string, format table.Format) error {
	return predict(ctx, model, in, w, path, format, nil)
}

// PredictFile is Predict into a file that appears whole or not at all. Until
// then the answers are kept in a journal beside it, and a later run takes over
// those that still apply. With resume set, it fails unless all of them do.
func PredictFile(ctx context.Context, model Classifier, in *Input, path string, format table.Format, resume bool, notify func(string)) (err error) {
	var j *journal
	if info, statErr := os.Stat(path); statErr != nil || info.Mode().IsRegular() {
		if j, err = openJournal(path, model.Fingerprint(), resume, notify); err != nil {
			return err
		}
		defer func() {
			if saved := j.close(err == nil); saved > 0 && !errors.Is(err, errChanged) {
				err = fmt.Errorf("%w; the first %d rows are saved, and --resume continues from there", err, saved)
			}
		}()
	}
	return atomicfile.Write(path, func(w io.Writer) error { return predict(ctx, model, in, w, path, format, j) })
}

func predict(ctx context.Context, model Classifier, in *Input, w io.Writer, path string, format table.Format, j *journal) error {
	out, err := newAnswers(w, path, format, in, model.Labels())
	if err != nil {
		return err
	}
	if j != nil {
		if err := j.replay(in, len(out.columns), out.write); err != nil {
			return err
		}
	}
	values := make([]string, len(out.columns))
	err = Each(ctx, in, Remembered(model), model.Predict, func(rows []table.Row, results []sentiglot.Result) error {
		for i, result := range results {
			spell(values, result)
			if err := out.write(rows[i], values); err != nil {
				return err
			}
			if j != nil {
				j.add(rows[i], in.Texts.Get(rows[i]), values)
			}
		}
		if j != nil {
			return j.flush()
		}
		return out.Flush()
	})
	if err != nil {
		return err
	}
	return out.Close()
}

// answers writes rows with the prediction columns, and any more after them.
type answers struct {
	*table.Writer
	columns []table.Column
	cells   []table.Cell
	note    int // the one column that is not null when it is empty
}

func newAnswers(w io.Writer, path string, format table.Format, in *Input, labels []string, more ...table.Column) (*answers, error) {
	columns := append(table.PredictionColumns(labels), more...)
	out, err := table.NewWriter(w, path, format, in.Reader, columns)
	return &answers{out, columns, make([]table.Cell, len(columns)), len(labels) + 1}, err
}

func (a *answers) write(row table.Row, values []string) error {
	for i, column := range a.columns {
		if a.cells[i] = (table.Cell{Text: values[i], Kind: column.Kind}); values[i] == "" && i != a.note {
			a.cells[i].Kind = table.Null
		}
	}
	return a.Write(row, a.cells)
}

// spell sets the values of the prediction columns.
func spell(values []string, result sentiglot.Result) {
	clear(values)
	values[0], values[len(values)-1] = result.Label, result.Note
	// This gives what strconv does for six decimals, in a fraction of the time.
	const width = len("0.000000")
	digits := make([]byte, 0, 8*width)
	for _, p := range result.Probabilities {
		n, start := uint32(math.RoundToEven(float64(p)*1e6)), len(digits)
		digits = append(digits, '0'+byte(n/1e6), '.', 0, 0, 0, 0, 0, 0)
		for i := start + width - 1; i > start+1; i, n = i-1, n/10 {
			digits[i] = '0' + byte(n%10)
		}
	}
	for class, all := 0, string(digits); class < len(result.Probabilities); class++ {
		values[1+class] = all[class*width:][:width]
	}
}
