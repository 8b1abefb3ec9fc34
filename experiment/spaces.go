package experiment

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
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

func (s *space) at() place { return place{section: "[vectors." + s.name + "]"} }

func (s *space) checkCorpora(known []string) error { return s.at().someOf("corpora", s.Corpora, known) }

func (s *space) check(name string, all map[string]*space) error {
	s.name, s.Align, s.Preparation = name, strings.ToLower(s.Align), strings.ToLower(cmp.Or(s.Preparation, prepare.None))
	at, trained := s.at(), s.Text != nil || s.Corpora != nil
	if name == "" { // which is what a system with no vectors asks for
		return place{section: "[vectors"}.wrong(`""`, "", "the vectors need a name")
	} else if err := cmp.Or(at.patterns("file", s.File), at.patterns("text", s.Text), at.patterns("dictionary", s.Dictionary)); err != nil {
		return err
	} else if _, err := prepare.Parse(s.Preparation); err != nil {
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
	settings, _ := json.Marshal([]any{storeVersion, s})
	h, files := sha256.New(), e.data.find(s.File...)
	h.Write(settings)
	switch {
	case files != nil:
		s.path, files = files[0], append(files, e.data.companions(files[0])...)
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
		hashItems(h, items)
		if files = e.spaceFiles(s); files != nil {
			f := e.options.Files
			reading, _ := json.Marshal([]any{e.options.TextColumn, f.Format, f.Encoding, f.NoHeader, f.HeaderRow, f.Quotes, f.Sheets})
			h.Write(reading)
			hashItems(h, e.tested(s))
		} else if s.Text != nil || items == nil {
			s.missing = fmt.Errorf("no %s for the vectors %s", strings.Join(slices.Concat(s.File, s.Text, s.Corpora), " or "), s.name)
		}
	}
	s.missing = cmp.Or(s.missing, hashFiles(h, files))
	s.key = fmt.Sprintf("%x", h.Sum(nil)[:16])
}

// companions returns the files that are read with one of vectors: its SentencePiece model, or that model's vectors.
func (d *data) companions(file string) (files []string) {
	serves := func(model, vectors string) bool {
		stem, ok := strings.CutSuffix(model, ".model")
		return ok && model != vectors && strings.HasPrefix(vectors+".", stem+".")
	}
	for _, name := range d.files {
		if other := filepath.Join(d.folder, name); serves(other, file) || serves(file, other) {
			files = append(files, other)
		}
	}
	return files
}

// tested returns the rows that a space must not learn from: those of every test file, and those that
// any system on it is tested on, selected or not. Cross-validation would leave no row, and is let be.
func (e *Experiment) tested(s *space) (items []*item) {
	for _, name := range slices.Sorted(maps.Keys(e.data.corpora)) {
		corpus := e.data.corpora[name]
		longest := corpus.test
		for _, c := range e.cells {
			v := e.plan.Vectors[c.system.Vectors]
			if v != nil && (v == s || v.Source == s.name || v.Target == s.name) && c.target == name && c.protocol != crossValidation {
				if _, test := corpus.parts(c.table.TestShare); len(test) > len(longest) {
					longest = test
				}
			}
		}
		items = append(items, longest...)
	}
	return items
}

// spaceFiles returns the files of text that the vectors learn from.
func (e *Experiment) spaceFiles(s *space) (files []string) {
	for _, file := range e.data.find(s.Text...) {
		if !has(file, "test") {
			files = append(files, file)
		}
	}
	return files
}

// spaceItems returns the labelled rows whose texts the vectors learn from too.
func (e *Experiment) spaceItems(s *space) (items []*item) {
	tested := e.tested(s)
	for _, name := range s.Corpora {
		if c := e.data.corpora[spelled(name, e.data.corpora)]; c != nil {
			items = append(items, e.data.without(c.rest, tested)...)
		}
	}
	return items
}

// spacePath is where a space is kept once it is made.
func (e *Experiment) spacePath(s *space) string {
	if s.Align == "" && s.training().Method != vectors.BPEGloVe {
		return filepath.Join(e.options.Output, "vectors", s.key+".bin") // with the n-grams
	}
	return filepath.Join(e.options.Output, "vectors", s.key+".w2v.bin")
}

// verdict returns the failure of an earlier run's alignment. It would fail again, and takes minutes to.
func (e *Experiment) verdict(s *space) error {
	if text, err := os.ReadFile(e.spacePath(s) + ".failed"); err == nil {
		return errors.New(string(text))
	}
	return nil
}

// build returns the path of the space's file, which it makes if an earlier run did not.
func (e *Experiment) build(ctx context.Context, s *space) (string, error) {
	if s.path != "" || s.failure != nil {
		return s.path, s.failure
	}
	path := e.spacePath(s)
	if !exists(path) {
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
	e.options.Notify("training the vectors " + s.name)
	t := s.training()
	t.Threads, t.TempDir = e.options.Threads, e.options.Output
	t.Progress = func(_ int, fraction float64) {
		e.options.Status(fmt.Sprintf("training the vectors %s: %.0f%%", s.name, 100*fraction))
	}
	return vectors.Train(ctx, e.spaceTexts(ctx, s), t)
}

// spaceTexts yields all that the vectors learn from, prepared.
func (e *Experiment) spaceTexts(ctx context.Context, s *space) iter.Seq2[string, error] {
	prepared, _ := prepare.Parse(s.Preparation)
	files, tested := e.spaceFiles(s), e.data.among(e.tested(s))
	untested := func(text string) string {
		if repeat, known := e.data.repeats[e.data.repeatKey(text)]; known && tested[repeat] {
			return ""
		}
		return prepared(text)
	}
	return func(yield func(string, error) bool) {
		for _, it := range e.spaceItems(s) {
			if !yield(prepared(it.text), nil) {
				return
			}
		}
		if files == nil {
			return
		}
		var err error
		in := new(scoring.Input)
		if in.Reader, err = e.files.Open(ctx, files); err == nil {
			defer in.Reader.Close()
			in.Texts, err = e.files.Texts(in.Reader)
		}
		if err != nil {
			yield("", err)
			return
		}
		for text, err := range in.Prepared(ctx, untested) {
			if (text != "" || err != nil) && !yield(text, err) {
				return
			}
		}
	}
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
	e.options.Notify("aligning the vectors " + s.name)
	o := align.Options{Method: align.Method(s.Align), Threads: e.options.Threads, Progress: func(unit string, count int) {
		e.options.Status(fmt.Sprintf("aligning the vectors %s: %d %s", s.name, count, unit))
	}}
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
