// Package annotation reads the labels that several annotators gave to the
// same texts, measures their agreement, and merges them.
package annotation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sentiglot/sentiglot/internal/dataset"
	"github.com/sentiglot/sentiglot/internal/label"
	"github.com/sentiglot/sentiglot/metrics"
	"github.com/sentiglot/sentiglot/table"
)

// Options name the columns that cannot be found without the user.
type Options struct {
	dataset.Options
	IDColumn, AnnotatorColumn string   // with one row for each annotation
	Annotators                []string // with one column for each annotator
}

// A Set holds the votes on each item.
type Set struct {
	labels, annotators []string
	items              []item
	idName, textName   string // of the input's columns, or ""
	skipped            dataset.Skipped
}

type item struct {
	id, text string
	votes    []metrics.Vote
}

// The columns that are loaded. Those with labels follow.
const (
	idColumn = iota
	textColumn
	annotatorColumn
	labelColumns
)

var (
	idNames        = []string{"tweetid", "itemid", "textid", "postid", "commentid", "docid", "sentenceid", "taskid", "unitid", "item", "task", "unit", "id"}
	annotatorNames = []string{"annotatorid", "annotator", "raterid", "rater", "coderid", "coder", "workerid", "worker", "judge", "labeller", "labeler", "anotador", "annotateur", "annotatore"}
)

// Read loads one row for each annotation, or one column for each annotator.
func Read(r *table.Reader, o Options) (*Set, error) {
	columns, names, err := o.columns(r)
	if err != nil {
		return nil, err
	}
	parts, err := dataset.Load(r, columns...)
	if err != nil {
		return nil, err
	}
	var voting []int
	for i := labelColumns; i < len(columns); i++ {
		voting = append(voting, i)
	}
	set, known := &Set{}, dataset.Scale(o.Labels, parts, voting...)
	if field := columns[idColumn][r.Sources[0]]; field.Found() {
		set.idName = field.Name()
	}
	if field := columns[textColumn][r.Sources[0]]; field.Found() {
		set.textName = field.Name()
	}
	classes := make([]map[string]string, len(parts))
	for i, p := range parts {
		if classes[i], err = p.Classes(o.Labels, known, voting...); err != nil {
			return nil, err
		}
		set.labels = slices.AppendSeq(set.labels, maps.Values(classes[i]))
	}
	set.labels = slices.DeleteFunc(label.Classes(set.labels), func(class string) bool { return class == "" })

	items, annotators, votes := map[string]int{}, map[string]int{}, 0
	for i, p := range parts {
		for row := range p.Lines {
			id, text := strings.TrimSpace(p.Values[idColumn][row]), p.Values[textColumn][row]
			key := cmp.Or(id, strings.TrimSpace(text))
			if names != nil && id == "" {
				key = fmt.Sprint("row ", i, row) // two posts may read alike
			} else if roundedID().MatchString(id) {
				return nil, p.Errorf(row, "a spreadsheet has rounded the id %s, so different texts may share it; export the ids as text", id)
			}
			for k, column := range voting {
				value := p.Values[column][row]
				if names != nil && strings.TrimSpace(value) == "" || set.skipped.Skip(key == "", value, classes[i][value]) {
					continue
				}
				who := strings.TrimSpace(p.Values[annotatorColumn][row])
				if names != nil {
					who = names[k]
				} else if who == "" && columns[annotatorColumn][p.Source].Found() {
					return nil, p.Errorf(row, "the annotator is blank; fill it in, or remove the row")
				}
				if _, ok := items[key]; !ok {
					items[key], set.items = len(set.items), append(set.items, item{id: id, text: text})
				}
				it := &set.items[items[key]]
				if who == "" {
					who = "vote " + strconv.Itoa(len(it.votes)+1)
				}
				if _, ok := annotators[label.Key(who)]; !ok {
					annotators[label.Key(who)], set.annotators = len(set.annotators), append(set.annotators, who)
				}
				it.votes = append(it.votes, metrics.Vote{Annotator: annotators[label.Key(who)], Label: slices.Index(set.labels, classes[i][value])})
				votes++
			}
		}
	}
	return set, set.skipped.Report(o.Options, votes)
}

// A Report holds the agreement over all annotators, and of each.
type Report struct {
	Annotations int      `json:"annotations"`
	Items       int      `json:"items"`
	Labels      []string `json:"labels"`
	metrics.Agreements
	Annotators []Annotator `json:"annotators"`
}

// An Annotator holds one person's agreement with themselves and with the others.
type Annotator struct {
	Name        string `json:"name"`
	Annotations int    `json:"annotations"`
	metrics.Agreements
}

// Report measures the agreement.
func (s *Set) Report() Report {
	r := Report{Items: len(s.items), Labels: s.labels}
	votes, counts := make([][]metrics.Vote, len(s.items)), make([]int, len(s.annotators))
	for i, it := range s.items {
		votes[i] = it.votes
		r.Annotations += len(it.votes)
		for _, v := range it.votes {
			counts[v.Annotator]++
		}
	}
	var each []metrics.Agreements
	r.Agreements, each = metrics.Agree(s.labels, len(s.annotators), votes)
	for i, name := range s.annotators {
		r.Annotators = append(r.Annotators, Annotator{name, counts[i], each[i]})
	}
	slices.SortStableFunc(r.Annotators, func(a, b Annotator) int { return b.Annotations - a.Annotations })
	return r
}
