package shards

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem"

	"github.com/sentiglot/sentiglot/table"
)

// List returns a shard for each file that the patterns match. Their results go
// into the folders scored, bad and done under output, at their paths below the
// folder that the inputs share. format is Options.Format.
func List(ctx context.Context, patterns []string, output string, format table.Format) ([]Shard, error) {
	found := map[string]bool{}
	for _, pattern := range patterns {
		names, err := match(ctx, pattern)
		if err != nil {
			return nil, err
		}
		if len(names) == 0 {
			return nil, fmt.Errorf("no file matches %s", pattern)
		}
		for _, name := range names {
			found[absolute(name)] = true
		}
	}
	inputs := slices.Sorted(maps.Keys(found))
	output = strings.TrimSuffix(absolute(output), "/") + "/"
	var shards []Shard
	sources := map[string]string{}
	for _, input := range inputs {
		if strings.HasPrefix(input, output) {
			return nil, fmt.Errorf("%s is an input, inside the folder for the results; write to another folder", input)
		}
		name := strings.Replace(strings.TrimPrefix(input, sharedFolder(inputs[0], inputs[len(inputs)-1])), "://", "/", 1)
		shard := Shard{input, output + "scored/" + outputName(name, format), output + "bad/" + name + ".jsonl", output + "done/" + name + ".json"}
		if other, taken := sources[shard.Output]; taken {
			return nil, fmt.Errorf("%s and %s would both be written to %s; rename one", other, input, shard.Output)
		}
		sources[shard.Output], shards = input, append(shards, shard)
	}
	return shards, nil
}

// match returns a file, or those that a pattern matches or a folder holds. Of
// these it passes over markers such as _SUCCESS, and hidden files.
func match(ctx context.Context, pattern string) (names []string, err error) {
	if info, err := os.Stat(pattern); err == nil && !info.IsDir() {
		return []string{pattern}, nil
	} else if err == nil || strings.HasSuffix(pattern, "/") {
		pattern = strings.TrimSuffix(pattern, "/") + "/*"
	}
	err = onFileSystem(ctx, pattern, func(fs filesystem.Interface) (err error) {
		names, err = fs.List(ctx, pattern)
		return err
	})
	var files []string
	for _, name := range names {
		if base := filepath.Base(name); base[0] == '.' || base[0] == '_' || strings.HasSuffix(name, "/") {
			continue
		}
		if info, err := os.Stat(name); err == nil && info.IsDir() {
			return nil, fmt.Errorf("%s is a folder; name the files in it, as in %s", name, filepath.Join(pattern, "*"))
		}
		files = append(files, name)
	}
	return files, err
}

// absolute spells a name so that it means the same on every worker.
func absolute(name string) string {
	if whole, err := filepath.Abs(name); err == nil && !remote(name) {
		return filepath.ToSlash(whole)
	}
	return name
}

func sharedFolder(a, b string) string {
	folder, _ := path.Split(a)
	for !strings.HasPrefix(b, folder) {
		folder, _ = path.Split(folder[:len(folder)-1])
	}
	return folder
}

// outputName gives an input's name the extension of the format to be written.
func outputName(name string, format table.Format) string {
	packed := compression(name)
	name = name[:len(name)-len(packed)]
	extension := path.Ext(name)
	named, err := table.ParseFormat(strings.TrimPrefix(extension, "."))
	if format == "" && err == nil && !named.Writable() {
		format = table.TSV
	}
	switch {
	case format == "":
		return name + packed
	case err == nil:
		name = strings.TrimSuffix(name, extension)
	}
	if format.Binary() {
		packed = "" // they compress themselves
	}
	return name + "." + string(format) + packed
}

// compression returns the extension of a compressed file, or "".
func compression(name string) string {
	if extension := strings.ToLower(path.Ext(name)); extension == ".gz" || extension == ".zst" {
		return extension
	}
	return ""
}
