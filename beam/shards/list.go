package shards

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem"
	"golang.org/x/sync/errgroup"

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
	return shards, checkEarlier(ctx, shards, output+"done/")
}

// checkEarlier refuses shards that would replace another input's results in the
// folder of an earlier job, or leave their own rows there under two names.
func checkEarlier(ctx context.Context, shards []Shard, done string) error {
	planned, depth := map[string]Shard{}, 0
	for _, s := range shards {
		planned[s.Input], planned[s.Output], planned[s.Done], depth = s, s, s, max(depth, strings.Count(s.Input, "/"))
	}
	var reading errgroup.Group
	reading.SetLimit(32) // A store of objects is slow to answer each.
	err := onFileSystem(ctx, done, func(fs filesystem.Interface) error {
		for level := range depth + 1 {
			names, _ := fs.List(ctx, done+strings.Repeat("*/", level)+"*.json") // There may be no such folder.
			for _, name := range names {
				reading.Go(func() error {
					var earlier Report
					_ = readJSON(ctx, name, &earlier) // An unreadable one names no file.
					old := earlier.Shard
					for _, file := range []string{old.Input, old.Output, old.Done} {
						if s, ok := planned[file]; ok && s != old {
							return fmt.Errorf("an earlier job scored %s into %s, and this one would score %s into %s; write to another folder", old.Input, old.Output, s.Input, s.Output)
						}
					}
					return nil
				})
			}
		}
		return nil
	})
	return errors.Join(err, reading.Wait())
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
