package corpus

import (
	"strings"

	"github.com/sentiglot/sentiglot/table"
)

// A grouper numbers the combinations of values in some columns.
type grouper struct {
	fields map[*table.Source][]table.Field
	ids    map[string]int32
	groups [][]string
	key    []byte
}

func (g *grouper) find(r *table.Reader, by []string) error {
	g.fields, g.ids = map[*table.Source][]table.Field{}, map[string]int32{}
	for _, s := range r.Sources {
		for _, name := range by {
			field, err := s.Field(name)
			if err != nil && name != "file" {
				return err
			}
			g.fields[s] = append(g.fields[s], field)
		}
	}
	return nil
}

func (g *grouper) group(row table.Row) (int32, error) {
	value := func(f table.Field) string {
		if !f.Found() {
			return row.Source.Name
		}
		return strings.TrimSpace(f.Get(row))
	}
	fields := g.fields[row.Source]
	g.key = g.key[:0]
	for _, f := range fields {
		g.key = append(append(g.key, value(f)...), 0xff) // which is never in UTF-8
	}
	id, ok := g.ids[string(g.key)]
	if ok {
		return id, nil
	} else if len(g.groups) == maxGroups {
		return 0, row.Errorf("--by makes more than the limit of %d groups; is it the right column?", maxGroups)
	}
	values := make([]string, len(fields))
	for i, f := range fields {
		values[i] = strings.Clone(value(f))
	}
	id = int32(len(g.groups))
	g.ids[string(g.key)], g.groups = id, append(g.groups, values)
	return id, nil
}
