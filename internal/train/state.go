package train

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sentiglot/sentiglot/internal/atomicfile"
	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/nn"
	"github.com/sentiglot/sentiglot/internal/weights"
)

// States are kept on disk: in memory they would double what training needs,
// and a stopped run needs them there anyway.
type states struct {
	folder  string
	trainer nn.Trainer
	params  []*nn.Param // that learn
}

var (
	values = []nn.Slot{nn.Value}
	whole  = []nn.Slot{nn.Value, nn.MeanGrad, nn.SquareGrad}
)

func (s *states) path(name string) string { return filepath.Join(s.folder, name) }

func (s *states) has(name string) bool {
	_, err := os.Stat(s.path(name))
	return err == nil
}

func slotName(p *nn.Param, slot nn.Slot) string { return fmt.Sprint(p.Name, "/", slot) }

// save writes slots of the trainer, with a note.
func (s *states) save(name string, slots []nn.Slot, note any) error {
	var entries []weights.Entry
	for _, p := range s.params {
		for _, slot := range slots {
			rows, data, err := s.trainer.Get(p, slot)
			if err != nil {
				return err
			}
			if rows != nil {
				entries = append(entries, weights.Raw(slotName(p, slot)+"/rows", kernel.Cast[byte](append([]int32{}, rows...))))
			}
			entries = append(entries, weights.Entry{Name: slotName(p, slot), Type: "F32", Shape: []int{len(data)}, Write: func(w io.Writer) error {
				_, data, err := s.trainer.Get(p, slot)
				if err == nil {
					_, err = w.Write(kernel.Cast[byte](data))
				}
				return err
			}})
		}
	}
	text, err := json.Marshal(note)
	if err != nil {
		return err
	}
	return atomicfile.Write(s.path(name), func(w io.Writer) error {
		return weights.WriteSealed(w, map[string]string{"note": string(text)}, entries)
	})
}

// open opens a state and reads its note, if one is wanted.
func (s *states) open(name string, note any) (*weights.File, error) {
	f, err := weights.Open(s.path(name))
	if err == nil {
		if err = f.Verify(); err == nil && note != nil {
			err = json.Unmarshal([]byte(f.Metadata["note"]), note)
		}
		if err == nil {
			return f, nil
		}
		f.Close()
	}
	return nil, fmt.Errorf("%w\nremove %s to start again", err, filepath.Dir(s.folder))
}

// stored returns a slot in the form of nn.Trainer.Get. One that was not saved is zeros.
func stored(f *weights.File, p *nn.Param, slot nn.Slot) (rows []int32, data []float32, err error) {
	t, index := f.Tensors[slotName(p, slot)], f.Tensors[slotName(p, slot)+"/rows"]
	if t == nil && f.Tensors[slotName(p, nn.Value)+"/rows"] != nil {
		return []int32{}, nil, nil
	} else if t == nil {
		return nil, make([]float32, p.Size()), nil
	}
	if index != nil {
		raw, err := index.Bytes()
		if err != nil {
			return nil, nil, err
		}
		rows = append([]int32{}, kernel.Cast[int32](raw)...)
	}
	data = make([]float32, t.Shape[0])
	return rows, data, t.Read(data, 0)
}

// load puts a state into the trainer. Without moments, Adam starts afresh.
func (s *states) load(name string, note any) error {
	f, err := s.open(name, note)
	if err != nil {
		return err
	}
	defer f.Close()
	for _, p := range s.params {
		for _, slot := range whole {
			rows, data, err := stored(f, p, slot)
			if err == nil {
				err = s.trainer.Set(p, slot, rows, data)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// view returns a parameter's values in a state.
func view(f *weights.File, p *nn.Param) (nn.Values, error) {
	if f.Tensors[slotName(p, nn.Value)+"/rows"] == nil {
		return f.Tensors[slotName(p, nn.Value)], nil
	}
	rows, data, err := stored(f, p, nn.Value)
	patch := nn.Patch{Base: p.Values, Cols: p.Cols, Rows: map[int][]float32{}}
	for i, row := range rows {
		patch.Rows[int(row)] = data[i*p.Cols:][:p.Cols]
	}
	return patch, err
}

// average replaces the trainer's values with the mean of them and earlier states.
func (s *states) average(names []string) error {
	for n, name := range names {
		f, err := s.open(name, nil)
		if err != nil {
			return err
		}
		defer f.Close()
		for _, p := range s.params {
			if err := s.blend(f, p, 1/float32(n+2)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *states) blend(f *weights.File, p *nn.Param, share float32) error {
	earlier, err := view(f, p)
	if err != nil {
		return err
	}
	rows, data, err := s.trainer.Get(p, nn.Value)
	if err != nil {
		return err
	}
	mixed := make([]float32, len(data))
	if rows == nil {
		err = earlier.Read(mixed, 0)
	}
	for i, row := range rows {
		err = errors.Join(err, earlier.Read(mixed[i*p.Cols:][:p.Cols], int(row)*p.Cols))
	}
	for i, x := range data {
		mixed[i] = x + share*(mixed[i]-x)
	}
	return errors.Join(err, s.trainer.Set(p, nn.Value, rows, mixed))
}

// once computes a result, unless a run that was stopped had already done so.
func (s *states) once(name string, result any, compute func() error) error {
	data, err := os.ReadFile(s.path(name + ".json"))
	if err == nil {
		return json.Unmarshal(data, result)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := compute(); err != nil {
		return err
	}
	return atomicfile.Write(s.path(name+".json"), func(w io.Writer) error { return json.NewEncoder(w).Encode(result) })
}
