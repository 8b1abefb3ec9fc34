package dataset

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/sentiglot/sentiglot/table"
)

// The purposes for which pick chooses rows.
const (
	Training   = "training"
	Validation = "validation"
)

// HashText tells texts apart. Keys hold it, so it must never change.
func HashText(text string) uint64 { return xxhash.Sum64String(strings.TrimSpace(text)) }

// A Key names a row of a corpus, whatever a spreadsheet does to its copy.
type Key struct {
	Text uint64 // its HashText
	Row  int    // from 1; 0 in no key
}

// Format spells the key so that it is neither a number nor a date. It repeats
// the purpose, in case that column is deleted.
func (k Key) Format(purpose string) string { return fmt.Sprintf("%s-%d-%016x", purpose, k.Row, k.Text) }

// A Pick says how a row came to be labelled. It is zero if pick did not write the row.
type Pick struct {
	Key
	ForTraining bool    // so the row is no fair test of any model
	Weight      float64 // the rows of the corpus that it stands for; 0 if unknown
}

func readPick(sample table.Sample, row table.Row) (p Pick, err error) {
	tidy := func(f table.Field) string { return strings.ToLower(strings.TrimSpace(f.Get(row))) }
	purpose, key, _ := strings.Cut(tidy(sample.Key), "-")
	if _, err := fmt.Sscanf(key, "%d-%x", &p.Row, &p.Text); err != nil || p.Row < 1 {
		p.Key = Key{}
	}
	p.ForTraining = purpose == Training || tidy(sample.Purpose) == Training
	if weight := tidy(sample.Weight); weight != "" {
		p.Weight, err = parseWeight(weight)
	}
	if err != nil {
		return p, row.Errorf("%w", err)
	}
	return p, nil
}

func parseWeight(text string) (float64, error) {
	weight, err := strconv.ParseFloat(strings.Replace(strings.TrimSpace(text), ",", ".", 1), 64)
	if err != nil || !(weight >= 0) || math.IsInf(weight, 0) {
		return 0, fmt.Errorf("the weight %.30q is not a number of 0 or more", text)
	}
	return weight, nil
}

// Pick returns what pick wrote beside a row.
func (p *Part) Pick(row int) Pick {
	if p.picks == nil {
		return Pick{}
	}
	return p.picks[row]
}

// SamplingWeights returns how much each row counts in an estimate, given the
// column of labels. The rows of one stratum have one weight, and those of them
// that were left blank pass theirs on to the rest. Rows with no weight get the
// mean. It returns nil if all rows count alike.
func SamplingWeights(parts []*Part, labels int) map[*Part][]float64 {
	type stratum struct{ rows, labelled float64 }
	strata := map[float64]stratum{}
	var sum, count float64
	for _, p := range parts {
		for row, pick := range p.picks {
			if s := strata[pick.Weight]; pick.Weight > 0 && !pick.ForTraining {
				if s.rows++; strings.TrimSpace(p.Values[labels][row]) != "" {
					s.labelled, count = s.labelled+1, count+1
				}
				strata[pick.Weight], sum = s, sum+pick.Weight
			}
		}
	}
	if len(strata) < 2 || count == 0 {
		return nil
	}
	weights := map[*Part][]float64{}
	for _, p := range parts {
		for row := range p.Lines {
			weight, picked := sum/count, p.Pick(row).Weight
			if s := strata[picked]; s.labelled > 0 {
				weight = picked * s.rows / s.labelled
			}
			weights[p] = append(weights[p], weight)
		}
	}
	return weights
}

// Beside returns the options for a file of labels that comes with a corpus.
// What the user said of the corpus's layout need not hold for it.
func (o Options) Beside() Options {
	o.Options = table.Options{Labelled: true, Stdin: o.Stdin, Notify: o.Notify}
	return o
}

// TextsBeside finds the texts in files opened by Beside's options.
func (o Options) TextsBeside(r *table.Reader) (Column, error) {
	return Options{}.Find(r, "", "", func(s *table.Source) (table.Field, error) {
		if f, err := s.TextField(o.TextColumn); err == nil {
			return f, nil
		}
		return s.TextField("")
	})
}

// Hashes returns the HashText of each text in r, and of the text that each key names.
func (o Options) Hashes(r *table.Reader) (map[uint64]bool, error) {
	texts, err := o.TextsBeside(r)
	if err != nil {
		return nil, err
	}
	parts, err := Load(r, texts)
	hashes := map[uint64]bool{}
	for _, p := range parts {
		for row, text := range p.Values[0] {
			hashes[HashText(text)], hashes[p.Pick(row).Text] = true, true
		}
	}
	return hashes, err
}
