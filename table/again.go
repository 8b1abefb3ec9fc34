package table

import (
	"errors"
	"fmt"
	"io"
	"slices"
)

// Live reports whether any input is a pipe or a person, and so cannot be read Again.
func (r *Reader) Live() bool {
	return slices.ContainsFunc(r.inputs, func(in *input) bool { return in.live })
}

// Again reads the files once more, as far as it must, and returns the rows with
// the given numbers, which count from 0 over all sources and ascend.
func (r *Reader) Again(numbers []int) (rows []Row, err error) {
	var holder input
	defer holder.release()
	number, options := 0, r.options
	options.Notify = nil // the first reading has said it all
	for _, in := range r.inputs {
		if holder.release(); len(rows) == len(numbers) {
			break
		}
		again, err := in.reopen(r.ctx, &options, &holder)
		if err != nil {
			return nil, err
		}
		for i, s := range in.sources {
			for ; len(rows) < len(numbers); number++ {
				row, err := again[i].next(s)
				if errors.Is(err, io.EOF) {
					break
				} else if err = errors.Join(err, r.ctx.Err()); err != nil {
					return nil, err
				}
				if row.Source = s; number == numbers[len(rows)] {
					rows = append(rows, row)
				}
			}
		}
	}
	if len(rows) < len(numbers) {
		return nil, fmt.Errorf("%s changed while it was being read", r.Sources[0].Name)
	}
	return rows, nil
}
