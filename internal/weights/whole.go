package weights

import (
	"github.com/sentiglot/sentiglot/internal/kernel"
)

// Vector returns an entry of values that are in memory.
func Vector(name string, values []float32) Entry {
	e := Raw(name, kernel.Cast[byte](values))
	e.Type, e.Shape = "F32", []int{len(values)}
	return e
}

// Whole reads all of a tensor as it is stored.
func Whole[T byte | uint32 | float32](f *File, name string, into *[]T) error {
	if f.Tensors[name] == nil {
		return f.damaged("it has no tensor " + name)
	}
	data, err := f.Tensors[name].Bytes()
	*into = kernel.Cast[T](data)
	return err
}
