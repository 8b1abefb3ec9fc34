package main

import (
	"context"
	"encoding/csv"
	"errors"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sentiglot/sentiglot/table"
)

type row struct {
	label, text string
	weight      float64
}

type corpus struct {
	name, files, authors, licence string
	first, later                  draw
}

func (c corpus) labelled() bool { return c.first.passes > 0 }

// A draw is how many of a corpus's rows a round of training takes, and how often.
type draw struct{ rows, passes int }

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// random returns a source of its own for each use, so that leaving a corpus out
// changes no other's rows.
func random() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// cells calls visit with the named cells of each row of a file.
func cells(path string, columns []string, visit func([]string)) {
	r := must(table.Open(context.Background(), []string{path}, table.Options{}))
	defer r.Close()
	var fields []table.Field
	for _, name := range columns {
		fields = append(fields, must(r.Sources[0].Field(name)))
	}
	for {
		record, err := r.Read()
		if errors.Is(err, io.EOF) {
			return
		}
		values := make([]string, len(fields))
		for i, f := range fields {
			values[i] = strings.Clone(f.Get(must(record, err)))
		}
		visit(values)
	}
}

// corpora returns those of corpora.tsv, and apart from them those that are left out.
func corpora() (all, left []corpus) {
	cells("models/corpora.tsv", []string{"corpus", "files", "credit", "licence", "rows", "passes", "later rows", "later passes"}, func(v []string) {
		n := func(i int) int { return must(strconv.Atoi(v[i])) }
		all = append(all, corpus{v[0], v[1], v[2], v[3], draw{n(4), n(5)}, draw{n(6), n(7)}})
	})
	for name := range strings.FieldsFuncSeq(*without, func(r rune) bool { return r == ',' }) {
		i := slices.IndexFunc(all, func(c corpus) bool { return c.name == name })
		if i < 0 {
			log.Fatalf("models/corpora.tsv has no corpus %q", name)
		}
		left = append(left, all[i])
		all = slices.Delete(all, i, i+1)
	}
	return all, left
}

func files(pattern string) []string {
	paths := must(filepath.Glob(filepath.Join(*data, pattern)))
	if len(paths) == 0 {
		log.Fatalf("%s has no %s", *data, pattern)
	}
	return paths
}

// read returns the rows of labelled files.
func read(pattern string) (rows []row) {
	for _, path := range files(pattern) {
		cells(path, []string{"label", "text"}, func(v []string) { rows = append(rows, row{v[0], repair(v[1]), 1}) })
	}
	return rows
}

var (
	brokenLink = regexp.MustCompile(`<URL>|https? ?:? ?// ?t ?\.? ?co\b ?/? ?\w*`)
	escapes    = strings.NewReplacer(`\u2019`, "’", `\u002c`, ",", `\"`, `"`)
)

// repair undoes what some publishers did to their texts.
func repair(text string) string { return brokenLink.ReplaceAllString(escapes.Replace(text), "http") }

// some draws n rows at random.
func some(rows []row, n int) []row {
	rows = slices.Clone(rows)
	random().Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	return rows[:min(n, len(rows))]
}

// balanced draws n rows with as equal classes as there are, and weighs them to make
// up for the rest. Each corpus was labelled by its own rules, and this keeps its class
// shares out of the model.
func balanced(rows []row, n int) (taken []row) {
	rows = some(rows, len(rows))
	counts, places := map[string]float64{}, map[*row]float64{}
	order := make([]*row, len(rows))
	for i := range rows {
		counts[rows[i].label]++
		order[i], places[&rows[i]] = &rows[i], counts[rows[i].label]
	}
	slices.SortStableFunc(order, func(a, b *row) int { return int(places[a] - places[b]) })
	clear(counts)
	for _, r := range order[:min(n, len(order))] {
		counts[r.label]++
		taken = append(taken, *r)
	}
	for i, r := range taken {
		taken[i].weight = math.Round(100*float64(len(taken))/float64(len(counts))/counts[r.label]) / 100
	}
	return taken
}

// written returns the texts that were written one by one.
func written() (rows []row) {
	for _, path := range must(filepath.Glob("models/written/*.tsv")) {
		cells(path, []string{"label", "text"}, func(v []string) { rows = append(rows, row{v[0], v[1], 1}) })
	}
	return some(rows, scaled(len(rows)))
}

// scaled returns the part of a number of rows that a trial takes.
func scaled(rows int) int { return int(math.Ceil(float64(rows) * *share)) }

// patterned returns sentences made from the patterns in a file.
func patterned(name string) (rows []row) {
	const most = 36 // for each pattern
	choice, r := regexp.MustCompile(`\{[^}]*\}`), random()
	for line := range strings.Lines(string(must(os.ReadFile("models/written/" + name)))) {
		label, pattern, ok := strings.Cut(strings.TrimSpace(line), "\t")
		if !ok {
			continue
		}
		draws := min(3*most, max(most/2, 3*strings.Count(pattern, "|")))
		for range scaled(draws) {
			rows = append(rows, row{label, choice.ReplaceAllStringFunc(pattern, func(choices string) string {
				all := strings.Split(choices[1:len(choices)-1], "|")
				return all[r.IntN(len(all))]
			}), 1})
		}
	}
	return rows
}

func write(name string, rows []row) {
	records := [][]string{{"label", "weight", "text"}}
	for _, r := range rows {
		records = append(records, []string{r.label, strconv.FormatFloat(r.weight, 'g', -1, 64), r.text})
	}
	f := must(os.Create(filepath.Join(*out, name)))
	must(0, errors.Join(csv.NewWriter(f).WriteAll(records), f.Close()))
	log.Printf("%s: %d rows", name, len(rows))
}
