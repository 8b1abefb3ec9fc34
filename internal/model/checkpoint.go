package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/sentiglot/sentiglot/internal/hub"
	"github.com/sentiglot/sentiglot/internal/weights"
)

const (
	weightsFile = "model.safetensors"
	torchFile   = "pytorch_model.bin"
	indexSuffix = ".index.json" // makes the name of the list of a file's shards
)

// weights opens the tensors of the encoder, in ".", or of one of its modules.
// It prefers the layouts in the order in which transformers does.
func (s *source) weights(ctx context.Context, folder string) (*weights.File, error) {
	if f := cmp.Or(s.file, s.opened[folder]); f != nil {
		return f, nil
	}
	var unknown error // Without the hub, a later layout may still be in the cache.
	for _, name := range []string{weightsFile, weightsFile + indexSuffix, torchFile, torchFile + indexSuffix} {
		open := s.openTensors
		if path.Ext(name) == ".json" {
			open = s.openShards
		}
		switch f, err := open(ctx, path.Join(folder, name)); {
		case err == nil:
			s.opened[folder] = f
			return f, nil
		case errors.Is(err, hub.ErrUnavailable):
			unknown = cmp.Or(unknown, err)
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		}
	}
	return nil, cmp.Or(unknown, fmt.Errorf("it has no %s or %s; load it in transformers and save it again", path.Join(folder, weightsFile), torchFile))
}

func (s *source) openTensors(ctx context.Context, name string) (*weights.File, error) {
	at, err := s.path(ctx, name)
	if err != nil {
		return nil, err
	} else if path.Ext(name) == path.Ext(torchFile) {
		return weights.OpenTorch(at)
	}
	return weights.Open(at)
}

func (s *source) openShards(ctx context.Context, name string) (*weights.File, error) {
	data, err := s.read(ctx, name)
	if err != nil {
		return nil, err
	}
	var index struct {
		Shards map[string]string `json:"weight_map"`
	}
	if json.Unmarshal(data, &index) != nil || len(index.Shards) == 0 {
		return nil, fmt.Errorf("%s is %w: it lists no shards", name, weights.ErrDamaged)
	}
	var shards []*weights.File
	for _, shard := range slices.Compact(slices.Sorted(maps.Values(index.Shards))) {
		f, err := s.openTensors(ctx, path.Join(path.Dir(name), shard))
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("it lacks %s, which %s lists", shard, name)
		}
		if err != nil {
			for _, f := range shards {
				f.Close()
			}
			return nil, err
		}
		shards = append(shards, f)
	}
	return weights.Join(name, shards), nil
}
