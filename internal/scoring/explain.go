package scoring

import (
	"context"
	"encoding/json"
	"io"
	"strings"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/table"
)

// EachExplanation is Each for explanations, which are far slower and larger
// than results.
func EachExplanation(ctx context.Context, model *sentiglot.Model, in *Input, emit func([]table.Row, []sentiglot.Explanation) error) error {
	const remembered = 500
	in.Batch = 32
	return Each(ctx, in, remembered, model.Explain, emit)
}

// Explain is Predict with one more column, words, which holds a JSON array.
func Explain(ctx context.Context, model *sentiglot.Model, in *Input, w io.Writer, path string, format table.Format) error {
	out, err := newAnswers(w, path, format, in, model.Labels(), table.Column{Name: "words", Kind: table.JSON})
	if err != nil {
		return err
	}
	values, last := make([]string, len(out.columns)), len(out.columns)-1
	var words strings.Builder
	encoder := json.NewEncoder(&words)
	encoder.SetEscapeHTML(false)
	err = EachExplanation(ctx, model, in, func(rows []table.Row, explanations []sentiglot.Explanation) error {
		for i, e := range explanations {
			words.Reset()
			if err := encoder.Encode(append([]sentiglot.Word{}, e.Words...)); err != nil { // [] for none, not null
				return err
			}
			spell(values[:last], e.Result)
			values[last] = strings.TrimSpace(words.String())
			if err := out.write(rows[i], values); err != nil {
				return err
			}
		}
		return out.Flush()
	})
	if err != nil {
		return err
	}
	return out.Close()
}
