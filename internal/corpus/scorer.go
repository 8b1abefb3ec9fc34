package corpus

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/internal/dataset"
	"github.com/sentiglot/sentiglot/internal/label"
	"github.com/sentiglot/sentiglot/internal/scoring"
	"github.com/sentiglot/sentiglot/table"
)

// A Scorer gives rows their probabilities.
type Scorer interface {
	// Classes returns the names of the classes.
	Classes() []string
	// each calls visit with every row of r. A row with no score has nil.
	each(ctx context.Context, r *table.Reader, texts dataset.Column, visit func([]table.Row, [][]float32) error) error
}

// Model scores texts anew.
type Model struct{ scoring.Classifier }

// Classes implements Scorer.
func (m Model) Classes() []string { return m.Labels() }

func (m Model) each(ctx context.Context, r *table.Reader, texts dataset.Column, visit func([]table.Row, [][]float32) error) error {
	in := &scoring.Input{Reader: r, Texts: texts}
	return scoring.Each(ctx, in, scoring.Remembered(m.Classifier), m.Predict, func(rows []table.Row, results []sentiglot.Result) error {
		probabilities := make([][]float32, len(rows))
		for i, result := range results {
			probabilities[i] = result.Probabilities
		}
		return visit(rows, probabilities)
	})
}

// Columns takes the probabilities that predict wrote.
type Columns struct {
	Undecided int // rows with probabilities and no sentiment

	classes []string
	sources map[*table.Source]*scored
}

type scored struct {
	sentiment table.Field
	fields    []table.Field
	classOf   []int // each field's
}

// FindColumns returns the probabilities that r's files hold, or nil if none has
// any. names renames or merges classes.
func FindColumns(r *table.Reader, names label.Map) (*Columns, error) {
	c := &Columns{sources: map[*table.Source]*scored{}}
	for i, s := range r.Sources {
		classes, fields := dataset.Probabilities(s)
		for j, name := range classes {
			if classes[j] = names[label.Key(name)]; classes[j] == "" {
				classes[j] = strings.TrimSpace(name)
			}
		}
		if i == 0 {
			c.classes = label.Classes(classes)
		} else if own := label.Classes(classes); !slices.Equal(own, c.classes) {
			return nil, fmt.Errorf("%s has probabilities for %q, but %s for %q\nscore all the files with one model, or pass --model to score them anew", r.Sources[0].Name, c.classes, s.Name, own)
		}
		source := &scored{sentiment: s.PredictionField(), fields: fields}
		for _, class := range classes {
			source.classOf = append(source.classOf, slices.Index(c.classes, class))
		}
		c.sources[s] = source
	}
	if c.classes == nil {
		return nil, nil
	}
	return c, nil
}

// Classes implements Scorer.
func (c *Columns) Classes() []string { return c.classes }

func (c *Columns) each(ctx context.Context, r *table.Reader, _ dataset.Column, visit func([]table.Row, [][]float32) error) error {
	var values []float32
	var probabilities [][]float32
	return eachBatch(ctx, r, func(rows []table.Row) error {
		width := len(c.classes)
		values, probabilities = append(values[:0], make([]float32, len(rows)*width)...), probabilities[:0]
		var source *scored
		for i, row := range rows {
			if i == 0 || row.Source != rows[i-1].Source {
				source = c.sources[row.Source]
			}
			p, err := c.read(source, row, values[i*width:][:width])
			if err != nil {
				return err
			}
			probabilities = append(probabilities, p)
		}
		return visit(rows, probabilities)
	})
}

// Read adds a row's probabilities to p, which is zeros, and returns it, or nil if the row's probabilities are all blank.
func (c *Columns) Read(row table.Row, p []float32) ([]float32, error) {
	return c.read(c.sources[row.Source], row, p)
}

func (c *Columns) read(s *scored, row table.Row, p []float32) ([]float32, error) {
	sum, blanks := 0.0, 0
	for j, f := range s.fields {
		text := f.Get(row)
		x, ok := fraction(text)
		if !ok {
			var err error
			if key := label.Key(text); key == "" || key == "na" || key == "nan" {
				blanks++
			} else if x, err = scoring.ParseConfidence(text); err != nil {
				return nil, row.Errorf("%.30q in column %q is not a probability", text, f.Name())
			}
		}
		p[s.classOf[j]], sum = p[s.classOf[j]]+float32(x), sum+x
	}
	if blanks == len(s.fields) {
		return nil, nil
	} else if math.Abs(sum-1) > 0.01+0.005*float64(len(s.fields)) { // a spreadsheet may have rounded them
		return nil, row.Errorf("the probabilities add up to %.3g and not 1; run predict again, or pass --model", sum)
	}
	for j := range p {
		p[j] *= float32(1 / sum)
	}
	if s.sentiment.Found() && strings.TrimSpace(s.sentiment.Get(row)) == "" {
		c.Undecided++
	}
	return p, nil
}

// fraction reads predict's own spelling, several times as fast as strconv.
func fraction(text string) (float64, bool) {
	if len(text) != len("0.123456") || text[0] != '0' || text[1] != '.' && text[1] != ',' {
		return 0, false
	}
	n := 0
	for _, b := range []byte(text[2:]) {
		if b-'0' > 9 {
			return 0, false
		}
		n = n*10 + int(b-'0')
	}
	return float64(n) * 1e-6, true
}
