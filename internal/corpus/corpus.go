// Package corpus reads millions of rows into a few bytes each: a text's hash,
// its group, date and author, and the probability of each class. The rows
// themselves are fetched again when a few of them are wanted.
package corpus

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/sentiglot/sentiglot/internal/dataset"
	"github.com/sentiglot/sentiglot/internal/dates"
	"github.com/sentiglot/sentiglot/table"
)

// Cut says how to cut a corpus into groups and periods.
type Cut struct {
	By    []string // columns; "file" is the file's name, unless a column has that name
	Time  string   // a column, or ""
	Every dates.Every
	Zone  *time.Location
	Order *dates.Order // nil leaves it to the dates
}

// Options say what to keep of each row.
type Options struct {
	Cut
	Texts, AuthorColumn dataset.Column // either may be nil
	Scorer              Scorer         // nil keeps no probabilities
	Fetches             bool           // Fetch will be called
	Progress            func(rows int, fraction float64)
}

// A Corpus holds one value for each row that can be used, in order.
type Corpus struct {
	Number []int32  // of the row in the input, from 0
	Text   []uint64 // its dataset.HashText
	Group  []int32  // an index into Groups
	Author []int32  // from 1; 0 for none. Nil with no column of authors
	Minute []dates.Minute

	// Probabilities holds a row's values side by side, in the order of Classes.
	Probabilities []float32
	Classes       []string

	Groups  [][]string // the values in the columns of Cut.By
	Authors int
	Timeline
	NoText, NoScore int // rows that were left out

	Options
	reader *table.Reader
	kept   []table.Row // of input that cannot be read again
}

// maxGroups is far more than anyone can read, and catches a column of ids.
const maxGroups = 100_000

// Len returns the number of rows.
func (c *Corpus) Len() int { return len(c.Number) }

// Row returns the probabilities of one row.
func (c *Corpus) Row(i int) []float32 { return c.Probabilities[i*len(c.Classes):][:len(c.Classes)] }

// loader holds what only reading needs.
type loader struct {
	*Corpus
	grouper
	calendar
	rows      int
	authors   []uint64 // of one batch
	authorIDs numbering

	source       *table.Source
	text, author table.Field
}

// Load reads all of r. Rows with no text, or no score, are counted and left out.
func Load(ctx context.Context, r *table.Reader, o Options) (*Corpus, error) {
	l := &loader{Corpus: &Corpus{Options: o, reader: r}}
	if err := errors.Join(l.grouper.find(r, o.By), l.calendar.find(r, o.Cut)); err != nil {
		return nil, err
	}
	var err error
	if o.Scorer == nil {
		err = eachBatch(ctx, r, func(rows []table.Row) error { return l.add(rows, nil) })
	} else {
		err = o.Scorer.each(ctx, r, o.Texts, l.add)
		l.Classes = o.Scorer.Classes()
	}
	switch {
	case err != nil:
		return nil, err
	case l.rows == 0:
		return nil, errors.New("the input has no rows")
	case l.Len() == 0:
		return nil, fmt.Errorf("the input has no usable rows: %d with no text, %d with no score", l.NoText, l.NoScore)
	}
	l.Groups, l.Authors = l.groups, l.authorIDs.count
	if o.Time != "" {
		l.Minute, l.Timeline, err = l.settle()
	}
	return l.Corpus, err
}

// eachBatch calls visit with rows, while the next are being read.
func eachBatch(ctx context.Context, r *table.Reader, visit func([]table.Row) error) error {
	type batch struct {
		rows []table.Row
		err  error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	batches := make(chan batch, 4)
	go func() {
		defer close(batches)
		for b := (batch{}); b.err == nil; {
			b.rows, b.err = r.Batch(1000)
			select {
			case batches <- b:
			case <-ctx.Done():
				return
			}
		}
	}()
	for b := range batches {
		if errors.Is(b.err, io.EOF) {
			return nil
		} else if b.err != nil {
			return b.err
		} else if err := visit(b.rows); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// add takes rows with their probabilities, which are nil for a row that has none.
func (l *loader) add(rows []table.Row, probabilities [][]float32) error {
	if l.Fetches && l.reader.Live() {
		l.kept = append(l.kept, rows...)
	}
	for i, row := range rows {
		if l.rows++; row.Source != l.source {
			l.source, l.text, l.author = row.Source, l.Texts[row.Source], l.AuthorColumn[row.Source]
		}
		text := l.text.Get(row)
		switch {
		case l.text.Found() && strings.TrimSpace(text) == "":
			l.NoText++
			continue
		case probabilities != nil && probabilities[i] == nil:
			l.NoScore++
			continue
		case probabilities != nil:
			l.Probabilities = append(l.Probabilities, probabilities[i]...)
		}
		group, err := l.group(row)
		if err != nil {
			return err
		}
		l.Number, l.Text, l.Group = append(l.Number, int32(l.rows-1)), append(l.Text, dataset.HashText(text)), append(l.Group, group)
		if l.Time != "" {
			l.date(row)
		}
		if l.AuthorColumn != nil {
			l.authors = append(l.authors, hashAuthor(l.author.Get(row)))
		}
	}
	// In a loop of their own, the lookups wait for memory together.
	for _, hash := range l.authors {
		l.Author = append(l.Author, l.authorIDs.number(hash))
	}
	l.authors = l.authors[:0]
	fraction := l.reader.Progress(rows[len(rows)-1])
	if l.Progress != nil {
		l.Progress(l.rows, fraction)
	}
	if fraction > 0 && cap(l.Number)-l.Len() < 2*len(rows) {
		l.grow(min(int(float64(l.Len())*(1.05/fraction-1)), 20*l.Len()))
	}
	return nil
}

// grow makes room for n more rows. append would copy each array five times over.
func (l *loader) grow(n int) {
	l.Probabilities = slices.Grow(l.Probabilities, n*(len(l.Probabilities)/max(l.Len(), 1)))
	l.Number, l.Text, l.Group = slices.Grow(l.Number, n), slices.Grow(l.Text, n), slices.Grow(l.Group, n)
	if l.Author != nil {
		l.Author = slices.Grow(l.Author, n)
	}
	if len(l.columns) == 1 {
		l.columns[0].Grow(n)
	}
}

// Fetch returns the given rows of the corpus whole, in the order asked for.
func (c *Corpus) Fetch(wanted []int) (rows []table.Row, err error) {
	var numbers []int
	for _, i := range wanted {
		numbers = append(numbers, int(c.Number[i]))
	}
	found := c.kept
	if found == nil {
		numbers = slices.Compact(slices.Sorted(slices.Values(numbers)))
		if found, err = c.reader.Again(numbers); err != nil {
			return nil, err
		}
	}
	for _, i := range wanted {
		at := int(c.Number[i])
		if c.kept == nil {
			at, _ = slices.BinarySearch(numbers, at)
		}
		if rows = append(rows, found[at]); dataset.HashText(c.Texts.Get(found[at])) != c.Text[i] {
			return nil, found[at].Errorf("the file changed while it was being read")
		}
	}
	return rows, nil
}
