package experiment

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot/internal/atomicfile"
	"github.com/sentiglot/sentiglot/internal/prepare"
	"github.com/sentiglot/sentiglot/internal/scoring"
	"github.com/sentiglot/sentiglot/vectors"
	"github.com/sentiglot/sentiglot/vectors/align"
)

// A space is a plan's word vectors: a file, if the data has it, and otherwise
// trained on text, or made of two others by aligning and merging them.
type space struct {
	File                []string
	Method, Preparation string
	Text, Corpora       []string
	Dim, Epochs         int
	Align               string
	Source, Target      string
	Dictionary          []string

	name, key string
	missing   error // why it cannot be had
	path      string
	failure   error
}

func (s *space) training() vectors.Training {
	return vectors.Training{Method: vectors.Method(strings.ToLower(s.Method)), Dim: s.Dim, Epochs: s.Epochs}
}

func (s *space) check(name string, all map[string]*space) error {
	at, trained := place{section: "[vectors." + name + "]"}, s.Text != nil || s.Corpora != nil
	s.name, s.Align, s.Preparation = name, strings.ToLower(s.Align), strings.ToLower(cmp.Or(s.Preparation, prepare.None))
	if _, err := prepare.Parse(s.Preparation); err != nil {
		return at.wrong("preparation", "", "%v", err)
	} else if err := s.training().Check(); err != nil {
		return at.wrong("", "", "%v", err)
	} else if trained && s.Align != "" || !trained && s.Align == "" && s.File == nil {
		return at.wrong("", "", "vectors come from a file, and failing that from either text or align")
	} else if s.Align == "" {
		return nil
	}
	var methods []string
	for _, method := range align.Methods() {
		methods = append(methods, string(method))
	}
	plain := slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return all[name].Align != "" })
	err := cmp.Or(at.oneOf("align", &s.Align, methods), at.oneOf("source", &s.Source, plain), at.oneOf("target", &s.Target, plain))
	if err == nil && align.Method(s.Align).NeedsDictionary() != (s.Dictionary != nil) {
		return at.wrong("align", "", "supervised methods need a dictionary, and the others take none")
	}
	return err
}

// find settles where the space comes from, and names it by the contents of all that.
func (e *Experiment) find(s *space) {
	if s.key != "" {
		return
	}
	settings, _ := json.Marshal(s)
	h, files := sha256.New(), e.data.find(s.File...)
	h.Write(settings)
	switch {
	case files != nil:
		s.path = files[0]
	case s.Align != "":
		for _, side := range []*space{e.plan.Vectors[s.Source], e.plan.Vectors[s.Target]} {
			e.find(side)
			s.missing = cmp.Or(s.missing, side.missing)
			fmt.Fprintln(h, side.key)
		}
		if files = e.data.find(s.Dictionary...); files == nil && s.Dictionary != nil {
			s.missing = cmp.Or(s.missing, fmt.Errorf("no dictionary %s", strings.Join(s.Dictionary, " or ")))
		}
	default:
		items := e.spaceItems(s)
		for _, it := range items {
			h.Write(it.hash[:])
		}
		if files = e.data.find(s.Text...); files == nil && (s.Text != nil || items == nil) {
			s.missing = fmt.Errorf("no %s for the vectors %s", strings.Join(slices.Concat(s.File, s.Text, s.Corpora), " or "), s.name)
		}
	}
	for _, file := range files {
		f, err := os.Open(file)
		if err == nil {
			_, err = io.Copy(h, f)
			f.Close()
		}
		s.missing = cmp.Or(s.missing, err)
	}
	s.key = fmt.Sprintf("%x", h.Sum(nil)[:16])
}

// spaceItems returns the labelled rows whose texts the vectors learn from too. None is in any test file.
func (e *Experiment) spaceItems(s *space) (items []*item) {
	var tests [][]*item
	for _, c := range e.data.corpora {
		tests = append(tests, c.test)
	}
	for _, name := range s.Corpora {
		if c := e.data.corpora[spelled(name, e.data.corpora)]; c != nil {
			items = append(items, e.data.without(c.rest, tests...)...)
		}
	}
	return items
}

// build returns the path of the space's file, which it makes if an earlier run did not.
func (e *Experiment) build(ctx context.Context, s *space) (string, error) {
	if s.path != "" || s.failure != nil {
		return s.path, s.failure
	}
	path := filepath.Join(e.Output, "vectors", s.key+".w2v.bin")
	if s.Align == "" && s.training().Method != vectors.BPEGloVe {
		path = strings.Replace(path, s.key+".w2v", s.key, 1) // with the n-grams
	}
	// An alignment that has failed would fail again, and takes minutes to.
	if verdict, err := os.ReadFile(path + ".failed"); err == nil {
		return "", errors.New(string(verdict))
	}
	if _, err := os.Stat(path); err != nil {
		e.Notify("making the vectors " + s.name)
		if s.failure = e.make(ctx, s, path); errors.Is(s.failure, align.ErrFailed) {
			_ = atomicfile.Write(path+".failed", func(w io.Writer) error { _, err := io.WriteString(w, s.failure.Error()); return err })
		}
	}
	if s.failure == nil {
		s.path = path
	}
	return s.path, s.failure
}

func (e *Experiment) make(ctx context.Context, s *space, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	how := e.trainSpace
	if s.Align != "" {
		how = e.alignSpaces
	}
	made, err := how(ctx, s)
	if err != nil {
		return err
	}
	defer made.Close()
	return made.Save(ctx, path)
}

func (e *Experiment) trainSpace(ctx context.Context, s *space) (*vectors.Space, error) {
	t := s.training()
	t.Threads, t.TempDir = e.Threads, e.Output
	prepared, _ := prepare.Parse(s.Preparation)
	in := new(scoring.Input)
	if files := e.data.find(s.Text...); files != nil {
		var err error
		if in.Reader, err = e.files.Open(ctx, files); err != nil {
			return nil, err
		}
		defer in.Reader.Close()
		if in.Texts, err = e.files.Texts(in.Reader); err != nil {
			return nil, err
		}
	}
	return vectors.Train(ctx, func(yield func(string, error) bool) {
		for _, it := range e.spaceItems(s) {
			if !yield(prepared(it.text), nil) {
				return
			}
		}
		if in.Reader != nil {
			in.Prepared(ctx, prepared)(yield)
		}
	}, t)
}

// alignedWords is how many words of each side are kept, as in MUSE's published files.
const alignedWords = 200_000

func (e *Experiment) alignSpaces(ctx context.Context, s *space) (*vectors.Space, error) {
	var sides []*vectors.Space
	for _, name := range []string{s.Source, s.Target} {
		path, err := e.build(ctx, e.plan.Vectors[name])
		if err != nil {
			return nil, err
		}
		side, err := vectors.OpenFirst(ctx, path, alignedWords)
		if err != nil {
			return nil, err
		}
		defer side.Close()
		sides = append(sides, side)
	}
	o := align.Options{Method: align.Method(s.Align), Threads: e.Threads}
	for _, file := range e.data.find(s.Dictionary...) {
		pairs, err := vectors.ReadDictionary(ctx, file)
		if err != nil {
			return nil, err
		}
		o.Dictionary = append(o.Dictionary, pairs...)
	}
	aligned, err := align.Align(ctx, sides[0], sides[1], o)
	if err != nil {
		return nil, err
	}
	return vectors.Merge(aligned.Source, aligned.Target)
}
