package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/internal/model"
	"github.com/sentiglot/sentiglot/internal/svm"
)

// The protocols.
const (
	counts          = "counts"
	crossValidation = "cross-validation"
	targetOnly      = "target-only"
	zeroShot        = "zero-shot"
	withTarget      = "with-target"
	allOthers       = "all-others"
	curriculum      = "curriculum"
	learningCurve   = "learning-curve"
	matrix          = "matrix"
)

var protocols = []string{counts, crossValidation, targetOnly, zeroShot, withTarget, allOthers, curriculum, learningCurve, matrix}

// everyCorpus stands in a row for each corpus that no other row has as its target.
const everyCorpus = "*"

// A plan is the TOML file. docs/experiments.md explains each key.
type plan struct {
	Title, About string
	Get          string // where the corpora are to be had
	Seeds        []uint64
	Measures     []string
	Corpora      map[string][]string
	Vectors      map[string]*space
	Systems      []*system    `toml:"system"`
	Tables       []*tablePlan `toml:"table"`

	// PublishedReference has the published target-only figures, by column and then by target.
	PublishedReference map[string]map[string]string `toml:"published_reference"`
}

type system struct {
	Name, Recipe, Encoder, Vectors string
	Preparation, Stemmer           string
	Epochs, Batch, Rank, Hidden    int
	Rate                           float64 `toml:"lr"`
	Balance                        *bool
	MaxRows                        int    `toml:"max_rows"`
	StandsFor                      string `toml:"stands_for"`
	Get                            string

	ready
}

func (s *system) training() sentiglot.Training {
	t := sentiglot.Training{
		From: s.Encoder, Recipe: s.Recipe, Preparation: s.Preparation, Stemmer: s.Stemmer,
		Epochs: s.Epochs, Batch: s.Batch, Rate: s.Rate, Rank: s.Rank, Hidden: s.Hidden,
	}
	if s.Balance != nil && !*s.Balance {
		t.ClassWeights = map[string]float64{}
	}
	return t
}

type tablePlan struct {
	Name, Title, Note, Protocol string
	Systems, Rows               []string
	Folds                       int
	Sizes                       []int
	TestShare                   float64  `toml:"test_share"`
	TargetShare                 *float64 `toml:"target_share"`
	Gap                         bool
	Reference                   []string
	Published, Quoted           []string
	PublishedGap                string `toml:"published_gap"`

	rows []row
}

// A row is one line of a table, written "de+sv > en: 58/60 55/56".
type row struct {
	sources   []string
	target    string
	published []string // for each of the table's Published
}

func parseRow(text string) (r row) {
	text, published, _ := strings.Cut(text, ":")
	r.published, r.target = strings.Fields(published), strings.TrimSpace(text)
	if sources, target, ok := strings.Cut(strings.ReplaceAll(text, "→", ">"), ">"); ok {
		r.target = strings.TrimSpace(target)
		for source := range strings.SplitSeq(strings.TrimSuffix(sources, "-"), "+") {
			r.sources = append(r.sources, strings.TrimSpace(source))
		}
	}
	return r
}

// A mistake is an error in a plan, at the first of its words after its section's start.
type mistake struct {
	section string // as in "[[table]]", or "" for the top
	index   int
	words   []string
	message string
}

func (m *mistake) Error() string { return m.message }

func (m *mistake) line(text string) int {
	at := 0
	if starts := regexp.MustCompile(`(?mi)^[ \t]*`+regexp.QuoteMeta(m.section)).FindAllStringIndex(text, -1); m.index < len(starts) {
		at = starts[m.index][0]
	}
	for _, word := range m.words {
		if found := regexp.MustCompile(`(?mi)^[^#\n]*?(` + regexp.QuoteMeta(word) + `)`).FindStringSubmatchIndex(text[at:]); found != nil {
			at += found[2]
		}
	}
	return 1 + strings.Count(text[:at], "\n")
}

// A place makes mistakes for one section.
type place mistake

func (p place) wrong(key, value, format string, args ...any) error {
	return &mistake{p.section, p.index, []string{key, value}, fmt.Sprintf(format, args...)}
}

// oneOf puts a name into the spelling that it has among choices.
func (p place) oneOf(key string, name *string, choices []string) error {
	i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, strings.TrimSpace(*name)) })
	if i < 0 {
		return p.wrong(key, *name, "%s: %q is not one of %s", key, *name, cmp.Or(strings.Join(choices, ", "), "any that the plan defines"))
	}
	*name = choices[i]
	return nil
}

func (p place) someOf(key string, names, choices []string) error {
	for i := range names {
		if err := p.oneOf(key, &names[i], choices); err != nil {
			return err
		}
	}
	return nil
}

func (p place) patterns(key string, patterns []string) error {
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil {
			return p.wrong(key, pattern, "%s: the pattern %q is malformed; close each [ with a ]", key, pattern)
		}
	}
	return nil
}

// located gives an error in a plan its file and line.
func located(name, text string, err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return fmt.Errorf("%s, line %d: there is no setting %q; `sentiglot experiment transfer --print` shows a plan", name, line, strings.Join(unknown.Errors[0].Key(), "."))
	} else if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return fmt.Errorf("%s, line %d: %s", name, line, strings.TrimPrefix(syntax.Error(), "toml: "))
	} else if m, ok := errors.AsType[*mistake](err); ok {
		return fmt.Errorf("%s, line %d: %w", name, m.line(text), m)
	}
	return err
}

func parsePlan(text string) (*plan, error) {
	p := new(plan)
	if err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(p); err != nil {
		return nil, err
	}
	if len(p.Seeds) == 0 {
		p.Seeds = []uint64{0}
	}
	if len(p.Measures) == 0 {
		p.Measures = []string{"macro_f1"}
	}
	var top place
	err := top.someOf("measures", p.Measures, measures)
	if repeats(p.Seeds) {
		return nil, top.wrong("seeds", "", "a seed is listed twice")
	} else if len(p.Tables) == 0 {
		return nil, top.wrong("", "", "the plan has no [[table]]")
	}
	corpora := slices.Sorted(maps.Keys(p.Corpora))
	for _, name := range corpora {
		err = cmp.Or(err, place{section: "[corpora]"}.patterns(name, p.Corpora[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(p.Vectors)) {
		if err = cmp.Or(err, p.Vectors[name].check(name, p.Vectors)); p.Corpora != nil {
			err = cmp.Or(err, p.Vectors[name].checkCorpora(corpora))
		}
	}
	for i, s := range p.Systems {
		err = cmp.Or(err, p.checkSystem(place{section: "[[system]]", index: i}, s))
	}
	columns := map[string]bool{}
	for i, t := range p.Tables {
		err = cmp.Or(err, p.checkTable(place{section: "[[table]]", index: i}, t))
		for _, name := range t.Published {
			columns[name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.PublishedReference)) {
		if spelled(name, columns) == "" {
			err = cmp.Or(err, place{section: "[published_reference]"}.wrong(name, "", "no table has %q in its `published`", name))
		}
	}
	return p, err
}

// maxRuns is some forty times the runs of the largest preset.
const maxRuns = 50_000

// checkSize refuses a plan whose lists multiply to more runs than could be held, or ever finished.
func (p *plan) checkSize(corpora int) error {
	var runs float64
	for i, t := range p.Tables {
		each := float64(len(p.Seeds)) * float64(max(1, len(t.Systems)+len(t.Reference))) * float64(max(1, len(t.Sizes)))
		if t.Protocol == crossValidation {
			each *= float64(t.Folds)
		}
		for _, r := range t.rows {
			if r.target == everyCorpus {
				runs += each * float64(corpora)
			} else {
				runs += each
			}
		}
		if runs > maxRuns {
			return place{section: "[[table]]", index: i}.wrong("", "", "with this table the plan has over %d runs; use fewer seeds, folds, sizes, systems or rows", maxRuns)
		}
	}
	return nil
}

func repeats[T cmp.Ordered](values []T) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(values)))) < len(values)
}

func (p *plan) system(name string) *system {
	return p.Systems[slices.IndexFunc(p.Systems, func(s *system) bool { return strings.EqualFold(s.Name, name) })]
}

func (p *plan) systemNames() (names []string) {
	for _, s := range p.Systems {
		names = append(names, s.Name)
	}
	return names
}

func (p *plan) checkSystem(at place, s *system) error {
	s.Recipe, s.Stemmer = strings.ToLower(s.Recipe), strings.ToLower(s.Stemmer)
	s.Preparation = strings.ToLower(strings.ReplaceAll(s.Preparation, " ", ""))
	s.Name = cmp.Or(strings.TrimSpace(s.Name), s.Recipe)
	onEncoder := slices.Contains([]string{model.Head, model.Finetune, model.LoRA}, s.Recipe)
	switch err := s.training().Check(); {
	case s.Recipe == "":
		return at.wrong("", "", "the system needs a recipe")
	case err != nil: // It speaks of flags, which are named as the keys are.
		key := regexp.MustCompile(`--(\w+)|no (recipe)|(preparation)|$`).FindStringSubmatch(err.Error())
		return at.wrong(cmp.Or(key[1:]...), "", "%s", strings.ReplaceAll(err.Error(), "--", ""))
	case p.system(s.Name) != s:
		return at.wrong("name", "", "two systems are named %q", s.Name)
	case onEncoder != (s.Encoder != ""):
		return at.wrong("recipe", "", "the recipes head, lora and finetune need an encoder, and the others take none")
	case (s.Recipe == model.BiLSTM) != (s.Vectors != ""):
		return at.wrong("recipe", "", "the recipe bilstm needs vectors, and the others take none")
	case s.Recipe == model.SVM && (s.Epochs > 0 || s.Batch > 0 || s.Rate > 0):
		key := []string{"epochs", "batch", "lr"}[slices.Index([]bool{s.Epochs > 0, s.Batch > 0, s.Rate > 0}, true)]
		return at.wrong(key, "", "the recipe svm learns until it is done, so leave out %s", key)
	case svm.CheckStemmer(s.Stemmer) != nil:
		return at.wrong("stemmer", "", "%v", svm.CheckStemmer(s.Stemmer))
	case s.MaxRows < 0:
		return at.wrong("max_rows", "", "max_rows is negative")
	case s.Vectors != "":
		return at.oneOf("vectors", &s.Vectors, slices.Sorted(maps.Keys(p.Vectors)))
	}
	return nil
}

func (p *plan) checkTable(at place, t *tablePlan) error {
	t.Name = cmp.Or(t.Name, fmt.Sprint(at.index+1))
	if t.Systems == nil && t.Protocol != counts {
		t.Systems = p.systemNames()
	}
	if err := cmp.Or(at.oneOf("protocol", &t.Protocol, protocols), at.someOf("systems", t.Systems, p.systemNames()), at.someOf("reference", t.Reference, p.systemNames())); err != nil {
		return err
	}
	is := func(protocols ...string) bool { return slices.Contains(protocols, t.Protocol) }
	for _, setting := range []struct {
		key         string
		set, heeded bool
	}{
		{"folds", t.Folds != 0, is(crossValidation)},
		{"sizes", t.Sizes != nil, is(learningCurve)},
		{"target_share", t.TargetShare != nil, is(withTarget, allOthers)},
		{"test_share", t.TestShare != 0, !is(counts, crossValidation)},
		{"gap", t.Gap, is(zeroShot, withTarget, allOthers, curriculum)},
		{"reference", t.Reference != nil, t.Gap},
		{"rows", t.Rows != nil, !is(matrix)},
	} {
		if setting.set && !setting.heeded {
			return at.wrong(setting.key, "", "%s has no effect in this table, whose protocol is %s", setting.key, t.Protocol)
		}
	}
	t.Folds, t.TestShare = cmp.Or(t.Folds, 10), cmp.Or(t.TestShare, 0.3)
	if t.Sizes == nil && is(learningCurve) {
		t.Sizes = []int{0, 100, 300, 1000, 3000}
	}
	slices.Sort(t.Sizes)
	switch {
	case slices.ContainsFunc(p.Tables[:at.index], func(other *tablePlan) bool { return strings.EqualFold(other.Name, t.Name) }):
		return at.wrong("name", "", "two tables are named %q", t.Name)
	case len(t.Systems) == 0 && !is(counts):
		return at.wrong("", "", "the table has no system; add a [[system]]")
	case t.Reference != nil && len(t.Reference) == 0:
		return at.wrong("reference", "", "reference names no system; leave it out to measure each system against itself")
	case t.Folds < 2 || t.Folds > 100:
		return at.wrong("folds", "", "use from 2 to 100 folds")
	case !(t.TestShare > 0 && (t.TestShare < 1 || t.TestShare == 1 && is(zeroShot) && !t.Gap)):
		return at.wrong("test_share", "", "test_share must lie between 0 and 1; it may be 1 for zero-shot with no gap")
	case t.TargetShare != nil && !(*t.TargetShare >= 0 && *t.TargetShare+t.TestShare < 1+1e-9):
		return at.wrong("target_share", "", "target_share must lie between 0 and 1 less test_share, which is %v", t.TestShare)
	case is(learningCurve) && (len(t.Sizes) == 0 || t.Sizes[0] < 0):
		return at.wrong("sizes", "", "sizes are numbers of rows, such as [0, 100, 1000]")
	case is(matrix) && slices.ContainsFunc(t.Systems, func(name string) bool { return p.system(name).Recipe != model.Head }):
		return at.wrong("protocol", "", "a matrix is made from encodings, so its systems need the recipe head")
	}
	if t.Rows == nil {
		t.Rows = []string{everyCorpus}
	}
	for _, text := range t.Rows {
		switch r := parseRow(text); {
		case r.target == "" || slices.Contains(r.sources, "") || slices.Contains(r.sources, everyCorpus) || strings.ContainsAny(r.target, "+>"):
			return at.wrong("rows", text, `a row names a target, after any sources: "hr", "en > *" or "en+de > hr"`)
		case r.sources == nil && is(zeroShot, withTarget, curriculum):
			return at.wrong("rows", text, `the protocol %s needs rows with sources, such as "en > hr"`, t.Protocol)
		case r.sources != nil && !is(zeroShot, withTarget, curriculum, learningCurve):
			return at.wrong("rows", text, "the protocol %s takes no sources; name the target alone", t.Protocol)
		case slices.ContainsFunc(r.sources, func(source string) bool { return strings.EqualFold(source, r.target) }):
			return at.wrong("rows", text, "%s is both a source and the target; use the protocol with-target", r.target)
		case repeats(strings.Split(strings.ToLower(strings.Join(r.sources, "+")), "+")):
			return at.wrong("rows", text, "a source is listed twice")
		case len(r.published) > 0 && len(r.published) != len(t.Published):
			return at.wrong("rows", text, "the row has %d published figures, and the table's `published` names %d", len(r.published), len(t.Published))
		default:
			t.rows = append(t.rows, r)
		}
	}
	return nil
}
