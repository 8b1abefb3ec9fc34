package table

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot/internal/label"
)

// A join lines up the columns of several sources by name.
type join struct {
	names  []string
	types  []valueTypes
	places map[*Source][]int // the index in names of each of a source's columns
}

// join looks through whole files where their heads cannot tell enough: JSON for
// keys that first appear late, and with typed set, any file that has types.
func (r *Reader) join(typed bool) (join, error) {
	types := map[*Source][]valueTypes{}
	for _, in := range r.inputs {
		if f := in.sources[0].format; !in.live && (f.isJSON() || typed && f.Binary()) {
			if err := r.survey(in, typed, types); err != nil {
				return join{}, err
			}
		}
	}
	j := join{places: map[*Source][]int{}}
	type identity struct {
		name string
		nth  int // a file may use one name twice
	}
	index := map[identity]int{}
	for _, s := range r.Sources {
		seen := map[string]int{}
		for i, name := range s.Columns {
			key := strings.ToLower(strings.TrimSpace(columnName(name, i)))
			seen[key]++
			at, ok := index[identity{key, seen[key]}]
			if !ok {
				at = len(j.names)
				index[identity{key, seen[key]}] = at
				j.names, j.types = append(j.names, name), append(j.types, anyType)
			}
			j.places[s] = append(j.places[s], at)
			if types[s] == nil {
				j.types[at] = 0
			} else if i < len(types[s]) {
				j.types[at] &= types[s][i]
			}
		}
	}
	return j, nil
}

// survey reads a file once more. It stops at a broken row, which is reported
// when the real reading gets there, so that the rows before it are not held up.
func (r *Reader) survey(in *input, typed bool, types map[*Source][]valueTypes) error {
	var holder input
	defer holder.release()
	again, err := in.reopen(r.ctx, &r.options, &holder)
	if err != nil {
		return err
	}
	for i, s := range in.sources {
		seen := []valueTypes{}
		for r.ctx.Err() == nil {
			row, err := again[i].next(s)
			if passable(err) != nil {
				continue
			} else if err != nil {
				break
			}
			if row.unknown != nil {
				if err := s.addKeys(row); err != nil {
					return err
				}
				row, _ = parseObject(s, piece{text: row.object})
			}
			if typed {
				for len(seen) < len(row.Cells) {
					seen = append(seen, anyType)
				}
				for i, c := range row.Cells {
					seen[i] &= fits(c)
				}
			}
		}
		types[s] = seen
	}
	return r.ctx.Err()
}

// header returns the names to write, with the added columns renamed where the
// input has taken their names. With distinct set, so are the input's own
// repeated or missing names; a file with no header at all gets names anyway.
func (j join) header(added []Column, distinct bool) []string {
	names := slices.Clone(j.names)
	unnamed := !slices.ContainsFunc(names, func(name string) bool { return name != "" })
	taken, used := map[string]bool{}, map[string]bool{}
	for _, name := range names {
		taken[label.Key(name)] = true
	}
	for i, name := range names {
		if unnamed || distinct && (name == "" || used[name]) {
			names[i] = freeName(fmt.Sprintf("%s_%d", cmp.Or(name, "column"), i+1), taken)
		}
		used[name] = true
	}
	for _, column := range added {
		names = append(names, freeName(column.Name, taken))
	}
	return names
}
