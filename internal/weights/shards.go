package weights

import "maps"

// Join returns one File of a checkpoint's shards, and closes them with it.
func Join(name string, shards []*File) *File {
	f := &File{Name: name, Tensors: map[string]*Tensor{}, shards: shards}
	for _, shard := range shards {
		maps.Copy(f.Tensors, shard.Tensors)
	}
	return f
}

// Parts returns the files on disk: the shards, or else f itself.
func (f *File) Parts() []*File {
	if f.shards != nil {
		return f.shards
	}
	return []*File{f}
}
