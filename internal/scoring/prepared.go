package scoring

import (
	"context"
	"errors"
	"iter"

	"github.com/sentiglot/sentiglot/table"
)

// Prepared yields each text of the input after a preparation, and then any error.
func (in *Input) Prepared(ctx context.Context, preparation func(string) string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		stopped := errors.New("no more texts are wanted")
		err := Each(ctx, in, 0, func(_ context.Context, texts []string) ([]string, error) {
			for i, text := range texts {
				texts[i] = preparation(text)
			}
			return texts, nil
		}, func(_ []table.Row, texts []string) error {
			for _, text := range texts {
				if !yield(text, nil) {
					return stopped
				}
			}
			return nil
		})
		if err != nil && !errors.Is(err, stopped) {
			yield("", err)
		}
	}
}
