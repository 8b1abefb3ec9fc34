package annotation

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strconv"

	"github.com/sentiglot/sentiglot/internal/label"
	"github.com/sentiglot/sentiglot/metrics"
	"github.com/sentiglot/sentiglot/table"
)

// merge gives polarities the sign of their sum, as Mozetič, Grčar and Smailović
// (2016) do. Other labels go by majority, and a tie has none.
func merge(labels []string, signs []int, votes []metrics.Vote) string {
	sum, counts := 0, make([]int, len(labels))
	for _, v := range votes {
		if counts[v.Label]++; signs != nil {
			sum += signs[v.Label]
		}
	}
	if signs != nil {
		return []string{label.Negative, label.Neutral, label.Positive}[1+cmp.Compare(sum, 0)]
	}
	best := slices.Index(counts, slices.Max(counts))
	if slices.Contains(counts[best+1:], counts[best]) {
		return ""
	}
	return labels[best]
}

// WriteMerged writes each item once, with one label, as table.NewWriter would
// write the rows of like.
func (s *Set) WriteMerged(ctx context.Context, w io.Writer, path string, like *table.Reader) error {
	var columns []string
	if s.idName != "" {
		columns = append(columns, s.idName)
	}
	if s.textName != "" {
		columns = append(columns, s.textName)
	}
	r := like.Derive(ctx, columns)
	defer r.Close()
	out, err := table.NewWriter(w, path, "", r, []table.Column{{Name: "label"}, {Name: "votes", Kind: table.Number}})
	if err != nil {
		return err
	}
	signs := label.Signs(s.labels)
	for i, it := range s.items {
		row := table.Row{Source: r.Sources[0], Line: i + 1}
		if s.idName != "" {
			row.Cells = append(row.Cells, table.Cell{Text: it.id})
		}
		if s.textName != "" {
			row.Cells = append(row.Cells, table.Cell{Text: it.text})
		}
		added := []table.Cell{{Text: merge(s.labels, signs, it.votes)}, {Text: strconv.Itoa(len(it.votes)), Kind: table.Number}}
		if err := out.Write(row, added); err != nil {
			return err
		}
	}
	return out.Close()
}
