//go:build linux

package main

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sentiglot/sentiglot/internal/corpus"
	"github.com/sentiglot/sentiglot/internal/dataset"
	"github.com/sentiglot/sentiglot/internal/dates"
	"github.com/sentiglot/sentiglot/internal/pick"
	"github.com/sentiglot/sentiglot/internal/shares"
	"github.com/sentiglot/sentiglot/metrics"
)

func init() { sections = append(sections, section{"coverage", coverageStudy}) }

var polarities = []string{"negative", "neutral", "positive"}

// A scoredCorpus holds the probabilities that a model gives, by true class.
type scoredCorpus [3][][3]float32

func scoreCorpus(pattern string) (c scoredCorpus) {
	file := write("corpus.tsv", append([]string{"label\ttext"}, rows(pattern)...))
	for _, line := range strings.Split(strings.TrimSuffix(string(ours("predict", file, "--model", umsabOnly(), "--quotes", "no").output), "\n"), "\n")[1:] {
		cells := strings.Split(line, "\t")
		var p [3]float32
		for k := range p {
			p[k] = float32(must(strconv.ParseFloat(cells[3+k], 32)))
		}
		class := slices.Index(polarities, cells[0])
		c[class] = append(c[class], p)
	}
	return c
}

// A design is the shape of a simulated study, which has 300 labels.
type design struct {
	name          string
	groups, weeks int
	stratified    bool
	tilt          float64 // the deviation of what is added to each cell's logits
	broken        bool    // in the first group's second week, the model's answers are rotated
}

// simulate draws about 24,000 rows. Each group has its own corpus, and so its
// own errors. Its class shares are drawn at random, and drift from week to week.
func (d design) simulate(rng *rand.Rand, corpora []scoredCorpus) (c *corpus.Corpus, truth []int) {
	c = &corpus.Corpus{Classes: polarities, Texts: dataset.Column{}}
	first := dates.Week.Start(30_000_000)
	if c.First, c.Last = first, first+dates.Minute(d.weeks*7*24*60-1); d.weeks > 1 {
		c.Time, c.Every, c.Zone = "date", dates.Week, time.UTC
	}
	if d.groups > 1 {
		c.By = []string{"group"}
	}
	order := rng.Perm(len(corpora))
	for group := range d.groups {
		c.Groups = append(c.Groups, []string{strconv.Itoa(group)}[:len(c.By)])
		base := [3]float64{1 + 4*rng.Float64(), 1 + 4*rng.Float64(), 1 + 4*rng.Float64()}
		for week := range d.weeks {
			var mix [3]float64
			var tilt [3]float32
			for k := range mix {
				mix[k], tilt[k] = base[k]*math.Exp(0.3*rng.NormFloat64()), float32(math.Exp(d.tilt*rng.NormFloat64()))
			}
			for range 48_000 * (group + 1) / (d.groups * (d.groups + 1) * d.weeks) {
				class := 0
				for x := rng.Float64()*(mix[0]+mix[1]+mix[2]) - mix[0]; x > 0 && class < 2; x -= mix[class] {
					class++
				}
				pool := corpora[order[group]][class]
				p := pool[rng.IntN(len(pool))]
				if d.broken && group == 0 && week == 1 {
					p = [3]float32{p[2], p[0], p[1]}
				}
				sum := p[0]*tilt[0] + p[1]*tilt[1] + p[2]*tilt[2]
				c.Probabilities = append(c.Probabilities, p[0]*tilt[0]/sum, p[1]*tilt[1]/sum, p[2]*tilt[2]/sum)
				c.Number, c.Text, c.Group = append(c.Number, int32(len(truth))), append(c.Text, rng.Uint64()), append(c.Group, int32(group))
				if truth = append(truth, class); d.weeks > 1 {
					c.Minute = append(c.Minute, first+dates.Minute(week*7*24*60))
				}
			}
		}
	}
	return c, truth
}

// label picks rows as pick does, and gives their true labels to shares.
func (d design) label(c *corpus.Corpus, truth []int, seed uint64) ([]pick.Choice, *shares.Result) {
	from := c
	if !d.stratified {
		from = &corpus.Corpus{Number: c.Number, Group: make([]int32, c.Len())}
	}
	choices, _, err := pick.ForValidation(from, 300, seed)
	must(0, err)
	var file strings.Builder
	file.WriteString("label,pick_weight,pick_key\n")
	for _, choice := range choices {
		key := dataset.Key{Text: c.Text[choice.Index], Row: choice.Index + 1}
		fmt.Fprintf(&file, "%s,%.4f,%s\n", polarities[truth[choice.Index]], choice.Weight, key.Format(dataset.Validation))
	}
	var o dataset.Options
	o.Stdin, o.Labelled = strings.NewReader(file.String()), true
	r := must(o.Open(context.Background(), nil))
	defer r.Close()
	return choices, must(shares.Run(c, shares.Options{Sample: must(shares.ReadSample(r, o, polarities, true))}))
}

// A tally sums up the intervals of one kind of set.
type tally struct{ intervals, covered, width, plainWidth, miss, uncorrectedMiss float64 }

func (d design) run(corpora []scoredCorpus, studies int) {
	tallies := map[string]*tally{}
	for study := range studies {
		c, truth := d.simulate(rand.New(rand.NewPCG(uint64(study), dataset.HashText(d.name))), corpora)
		choices, result := d.label(c, truth, uint64(study))
		cells, cellOf := c.Cells()
		all, labels, squares := make([][3]float64, len(cells)), make([][3]float64, len(cells)), make([]float64, len(cells))
		for i, class := range truth {
			all[cellOf[i]][class]++
		}
		for _, choice := range choices {
			labels[cellOf[choice.Index]][truth[choice.Index]] += choice.Weight
			squares[cellOf[choice.Index]] += choice.Weight * choice.Weight
		}
		periods := make([]string, len(cells))
		for i, cell := range cells {
			periods[i] = c.Every.Name(cell.Period)
		}
		for _, e := range result.All() {
			var counts, sample [3]float64
			var weight, square float64
			for i, cell := range cells {
				if (e.By == nil || e.By["group"] == c.Groups[cell.Group][0]) && (e.Period == "" || e.Period == periods[i]) {
					square += squares[i]
					for k := range counts {
						counts[k], sample[k], weight = counts[k]+all[i][k], sample[k]+labels[i][k], weight+labels[i][k]
					}
				}
			}
			kind := map[[2]bool]string{{}: "overall", {true, false}: "groups", {false, true}: "weeks", {true, true}: "cells"}[[2]bool{e.By != nil, e.Period != ""}]
			if d.broken && e.By["group"] == "0" && e.Period == periods[1] {
				kind = "the broken cell"
			}
			if e.Borrowed {
				kind += ", borrowing"
			}
			if tallies[kind] == nil {
				tallies[kind] = &tally{}
			}
			for k, class := range polarities {
				plain := metrics.Interval{High: 1}
				if weight > 0 {
					plain = metrics.Proportion(min(sample[k]/weight, 1), weight*weight/square, 1.96)
				}
				tallies[kind].add(e.Shares[class], counts[k]/float64(e.Rows), plain)
			}
		}
	}
	fmt.Println(d.name)
	for _, kind := range slices.Sorted(maps.Keys(tallies)) {
		t := tallies[kind]
		mean := func(sum float64) float64 { return 100 * sum / t.intervals }
		fmt.Printf("    %-28s %7.0f intervals cover %.1f%%, width %4.1f (labels alone %4.1f), error %4.1f (uncorrected %4.1f)\n",
			kind, t.intervals, mean(t.covered), mean(t.width), mean(t.plainWidth), mean(t.miss), mean(t.uncorrectedMiss))
	}
}

func (t *tally) add(s shares.Share, truth float64, plain metrics.Interval) {
	if t.intervals++; s.Low <= truth && truth <= s.High {
		t.covered++
	}
	t.width, t.plainWidth = t.width+s.High-s.Low, t.plainWidth+float64(plain.High-plain.Low)
	t.miss, t.uncorrectedMiss = t.miss+math.Abs(s.Estimate-truth), t.uncorrectedMiss+math.Abs(s.Uncorrected-truth)
}

// coverageStudy counts how often the 95% intervals of shares hold the truth.
func coverageStudy() {
	var corpora []scoredCorpus
	for _, pattern := range []string{"rusentitweet/ru.test", "wccrs-hotels/pl.test", "sentimix/en-es.dev"} {
		corpora = append(corpora, scoreCorpus(pattern))
	}
	for _, d := range []design{
		{name: "one corpus", groups: 1, weeks: 1},
		{name: "3 groups, stratified", groups: 3, weeks: 1, stratified: true},
		{name: "3 groups by 4 weeks, stratified", groups: 3, weeks: 4, stratified: true, tilt: 0.5, broken: true},
		{name: "3 groups by 8 weeks, not stratified", groups: 3, weeks: 8, tilt: 0.5, broken: true},
		{name: "52 weeks, not stratified", groups: 1, weeks: 52, tilt: 0.25},
	} {
		d.run(corpora, 1000)
	}
}
