package scoring

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/internal/atomicfile"
	"github.com/sentiglot/sentiglot/table"
)

// RememberedResults is the Pipeline.Remember for predictions: a few MB.
const RememberedResults = 25_000

// A Classifier is what scoring needs of a sentiglot.Model.
type Classifier interface {
	Labels() []string
	Predict(ctx context.Context, texts []string) ([]sentiglot.Result, error)
	Fingerprint() string
}

// Predict writes each row of in to w, with the model's answer added.
func Predict(ctx context.Context, model Classifier, in *Input, w io.Writer, format table.Format) error {
	return predict(ctx, model, in, w, "", format, nil)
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
		atomicfile.Sweep(path)
		defer func() {
			if saved := j.close(err == nil); saved > 0 && !errors.Is(err, errChanged) {
				err = fmt.Errorf("%w; the first %d rows are saved, and --resume continues from there", err, saved)
			}
		}()
	}
	return atomicfile.Write(path, func(w io.Writer) error { return predict(ctx, model, in, w, path, format, j) })
}

func predict(ctx context.Context, model Classifier, in *Input, w io.Writer, path string, format table.Format, j *journal) error {
	columns := table.PredictionColumns(model.Labels())
	out, err := table.NewWriter(w, path, format, in.Reader, columns)
	if err != nil {
		return err
	}
	cells := make([]table.Cell, len(columns))
	write := func(row table.Row, values []string) error {
		for i, column := range columns {
			if cells[i] = (table.Cell{Text: values[i], Kind: column.Kind}); values[i] == "" && i < len(columns)-1 {
				cells[i].Kind = table.Null
			}
		}
		return out.Write(row, cells)
	}
	if j != nil {
		if err := j.replay(in, len(columns), write); err != nil {
			return err
		}
	}
	values := make([]string, len(columns))
	err = Each(ctx, in, RememberedResults, model.Predict, func(rows []table.Row, results []sentiglot.Result) error {
		for i, result := range results {
			clear(values)
			values[0], values[len(values)-1] = result.Label, result.Note
			for class, p := range result.Probabilities {
				values[1+class] = strconv.FormatFloat(float64(p), 'f', 6, 64)
			}
			if err := write(rows[i], values); err != nil {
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
