package corpus

import (
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot/internal/dataset"
	"github.com/sentiglot/sentiglot/table"
)

// authorNames are those of columns that say who wrote a row, ids first.
var authorNames = strings.Fields(`authorid userid useridstr accountid author authorname authorusername user username
	screenname userscreenname handle autor auteur autore avtor usuario utilisateur benutzer uporabnik korisnik автор`) //nolint:misspell // Spanish, German and more

// FindAuthors returns the named column or, for "", one whose name says that it
// holds authors, or nil.
func FindAuthors(r *table.Reader, name string) (dataset.Column, error) {
	if name != "" {
		return dataset.Named(r, name)
	}
	column := dataset.Column{}
	for _, s := range r.Sources {
		if f := s.NamedField(authorNames...); f.Found() {
			column[s] = f
		}
	}
	if len(column) == 0 {
		return nil, nil
	}
	return column, nil
}

// ByAuthor reports whether each group is one author's by design.
func (c *Corpus) ByAuthor() bool {
	s := c.reader.Sources[0]
	return c.Authors == 1 || slices.ContainsFunc(c.By, func(name string) bool {
		f, err := s.Field(name)
		return err == nil && f == c.AuthorColumn[s]
	})
}

// AuthorNames returns what the files call the column of authors.
func (c *Corpus) AuthorNames() string { return c.AuthorColumn.Names(c.reader.Sources) }

// hashAuthor returns 0 for no author.
func hashAuthor(name string) uint64 {
	if name = strings.TrimSpace(name); name == "" || name == "[deleted]" { // Reddit's name for many people
		return 0
	}
	return dataset.HashText(name)
}
