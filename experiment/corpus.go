package experiment

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot/internal/dataset"
	"github.com/sentiglot/sentiglot/internal/label"
	"github.com/sentiglot/sentiglot/internal/prepare"
)

// An item is one row of a corpus.
type item struct {
	text, label string
	repeat      int      // the same for texts that differ only in case, spacing, links and handles
	hash        [16]byte // of the text and the label
}

// A corpus is its rows in the order of its files.
type corpus struct {
	name       string
	rest, test []*item // test is from the files that have it in their names
	unlabelled bool
}

// parts returns what may be learned from, and what is tested on: the corpus's own
// test files or else, as a corpus may be in order of time, its last rows.
func (c *corpus) parts(testShare float64) (train, test []*item) {
	if c.test != nil && c.rest != nil {
		return c.rest, c.test
	} else if c.test != nil {
		return nil, c.test
	}
	cut := share(1-testShare, c.rest)
	return c.rest[:cut], c.rest[cut:]
}

func share(fraction float64, items []*item) int { return int(fraction*float64(len(items)) + 1e-6) }

func (c *corpus) all() []*item { return slices.Concat(c.rest, c.test) }

func texts(items []*item) []string {
	all := make([]string, len(items))
	for i, it := range items {
		all[i] = it.text
	}
	return all
}

// data is what the folder of corpora holds.
type data struct {
	folder  string
	files   []string // under folder, with slashes
	corpora map[string]*corpus
	labels  []string
	repeats map[string]int // by repeatKey
	clean   func(string) string
}

// maxFiles is far above any collection of corpora, and catches a home folder.
const maxFiles = 100_000

func listData(folder, output string) (*data, error) {
	d := &data{folder: folder, corpora: map[string]*corpus{}, repeats: map[string]int{}}
	d.clean, _ = prepare.Parse("clean")
	skipped, _ := os.Stat(output)
	return d, fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("in the data folder %s: %w", folder, err)
		}
		info, _ := entry.Info()
		hidden := name != "." && strings.ContainsAny(entry.Name()[:1], ".~")
		switch {
		case name == "." && os.SameFile(info, skipped):
			return fmt.Errorf("%s is both the data and the output; give the output a folder of its own", folder)
		case entry.IsDir() && (hidden || os.SameFile(info, skipped)):
			return fs.SkipDir
		case len(d.files) == maxFiles:
			return fmt.Errorf("%s has more than %d files; name the folder of the corpora themselves", folder, maxFiles)
		case !entry.IsDir() && !hidden:
			d.files = append(d.files, name)
		}
		return nil
	})
}

// find returns the files whose paths end as one of the patterns does.
func (d *data) find(patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		for _, file := range d.files {
			parts := strings.Split(strings.ToLower(file), "/")
			end := path.Join(parts[max(0, len(parts)-1-strings.Count(pattern, "/")):]...)
			if ok, _ := path.Match(strings.ToLower(pattern), end); ok && !slices.Contains(paths, filepath.Join(d.folder, file)) {
				paths = append(paths, filepath.Join(d.folder, file))
			}
		}
	}
	return paths
}

// has reports whether a word stands in a file's name, after a dot.
func has(file string, words ...string) bool {
	parts := strings.Split(strings.ToLower(filepath.Base(file)), ".")[1:]
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(parts, word) })
}

// load reads the corpora that the plan lists or, if it lists none, those that lie
// in the folder itself, each named by its files up to the first dot.
func (d *data) load(ctx context.Context, listed map[string][]string, o dataset.Options) error {
	files := map[string][]string{}
	for name, patterns := range listed {
		files[name] = d.find(patterns...)
	}
	for _, file := range d.files {
		name, _, _ := strings.Cut(file, ".")
		readable := has(file, "csv", "tsv", "jsonl", "ndjson", "json", "xlsx", "parquet", "txt", "conll")
		if listed == nil && readable && !strings.Contains(file, "/") && !slices.Contains([]string{"readme", "license", "licence", "notice"}, strings.ToLower(name)) {
			name = cmp.Or(spelled(name, files), name)
			files[name] = append(files[name], filepath.Join(d.folder, file))
		}
	}
	names := map[string]string{} // of the labels
	for _, name := range slices.Sorted(maps.Keys(files)) {
		labelled := slices.DeleteFunc(slices.Clone(files[name]), func(file string) bool { return has(file, "unlabelled", "unlabeled") })
		c := &corpus{name: name, unlabelled: len(labelled) == 0}
		if c.unlabelled {
			labelled = files[name]
		}
		for _, file := range labelled {
			items, err := d.read(ctx, file, o, c.unlabelled, names)
			if err != nil {
				return err
			}
			if has(file, "test") {
				c.test = append(c.test, items...)
			} else {
				c.rest = append(c.rest, items...)
			}
			d.corpora[name] = c
		}
	}
	d.labels = label.Classes(slices.Collect(maps.Values(names)))
	return d.checkLabels()
}

// checkLabels refuses corpora that name their classes in different ways. One may lack a class that another has.
func (d *data) checkLabels() error {
	type part struct {
		name   string
		labels []string
	}
	var parts []part
	var widest part
	for _, name := range d.labelled() {
		for i, items := range [][]*item{d.corpora[name].rest, d.corpora[name].test} {
			p := part{name: []string{name, "the test of " + name}[i]}
			for _, it := range items {
				p.labels = append(p.labels, it.label)
			}
			p.labels = label.Classes(p.labels)
			if parts = append(parts, p); len(p.labels) > len(widest.labels) {
				widest = p
			}
		}
	}
	for _, p := range parts {
		both := label.Classes(slices.Concat(widest.labels, p.labels))
		if shared := len(widest.labels) + len(p.labels) - len(both); shared < min(2, len(p.labels)) && label.Signs(both) == nil {
			return fmt.Errorf("%s has the labels %s, but %s has %s\ngive them the same names with --labels, as in --labels 0=negative,1=positive",
				widest.name, strings.Join(widest.labels, ", "), p.name, strings.Join(p.labels, ", "))
		}
	}
	return nil
}

// spelled returns the key that differs from name at most in case, or "".
func spelled[T any](name string, among map[string]T) string {
	for key := range among {
		if strings.EqualFold(key, name) {
			return key
		}
	}
	return ""
}

func (d *data) read(ctx context.Context, file string, o dataset.Options, unlabelled bool, names map[string]string) ([]*item, error) {
	set, err := readSet(ctx, file, o, unlabelled)
	if err != nil {
		return nil, err
	}
	items := make([]*item, len(set.Texts))
	for i, text := range set.Texts {
		it := &item{text: text}
		if !unlabelled {
			key := label.Key(set.Labels[i])
			names[key] = cmp.Or(names[key], set.Labels[i])
			it.label = names[key]
		}
		key := d.repeatKey(text)
		if _, seen := d.repeats[key]; !seen {
			d.repeats[key] = len(d.repeats)
		}
		sum := sha256.Sum256([]byte(it.label + "\x00" + text))
		it.repeat, it.hash, items[i] = d.repeats[key], [16]byte(sum[:]), it
	}
	return items, nil
}

func (d *data) repeatKey(text string) string {
	return strings.ToLower(strings.Join(strings.Fields(cmp.Or(strings.TrimSpace(d.clean(text)), text)), " "))
}

// hashItems adds items to a key.
func hashItems(h hash.Hash, items []*item) {
	fmt.Fprintln(h, len(items))
	for _, it := range items {
		h.Write(it.hash[:])
	}
}

// hashFiles adds the contents of files to a key.
func hashFiles(h hash.Hash, files []string) error {
	for _, file := range files {
		f, err := os.Open(file)
		if err != nil {
			return err
		}
		_, err = io.Copy(h, f)
		if f.Close(); err != nil {
			return err
		}
	}
	return nil
}

func readSet(ctx context.Context, file string, o dataset.Options, unlabelled bool) (*dataset.Set, error) {
	o.Labelled, o.Judging = !unlabelled, true // Any of its rows may be tested on.
	r, err := o.Open(ctx, []string{file})
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if !unlabelled {
		set, err := o.Read(r, nil, "")
		if err != nil && has(file, "txt") {
			err = fmt.Errorf("%w\nif it has no labels, put .unlabelled into its name, as in hr.unlabelled.txt", err)
		}
		return set, err
	}
	column, err := o.Texts(r)
	if err != nil {
		return nil, err
	}
	parts, err := dataset.Load(r, column)
	set := new(dataset.Set)
	for _, part := range parts {
		set.Texts = append(set.Texts, slices.DeleteFunc(part.Values[0], func(text string) bool { return strings.TrimSpace(text) == "" })...)
	}
	return set, err
}

// labelled returns the names of the corpora that have labels.
func (d *data) labelled() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d.corpora)), func(name string) bool { return d.corpora[name].unlabelled })
}

// among says, for each value of an item's repeat, whether one of the items has it.
func (d *data) among(items []*item) []bool {
	taken := make([]bool, len(d.repeats))
	for _, it := range items {
		taken[it.repeat] = true
	}
	return taken
}

// without returns the items whose texts are in none of the others.
func (d *data) without(items []*item, others ...[]*item) []*item {
	taken := d.among(slices.Concat(others...))
	return slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return taken[it.repeat] })
}

func (d *data) classes(items []*item) []int {
	classes := make([]int, len(items))
	for i, it := range items {
		classes[i] = slices.Index(d.labels, it.label)
	}
	return classes
}
