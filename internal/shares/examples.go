package shares

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// An Example holds typical texts of one class, where it peaks in a group.
type Example struct {
	Name  string   `json:"name"` // of the estimate
	Class string   `json:"class"`
	Texts []string `json:"texts"`

	peak *Estimate
}

const (
	examplesEach = 3
	exampleRunes = 400
)

// identifying matches links, e-mail addresses, and handles as on Twitter, Mastodon, Bluesky and Reddit.
var identifying = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:https?://|\bwww\.|\b[a-z0-9-]+\.[a-z]{2,4}/)\S+|[\w.+\p{Latin}\p{Cyrillic}\p{Greek}\pM-]*[@＠][\pL\pN_](?:[\pL\pN\pM_.@-]*[\pL\pN\pM_])?|\bu/[\w-]+|[\w-]+\.bsky\.social\b`)
})

func mask(text string) string {
	text = identifying().ReplaceAllStringFunc(fmt.Sprintf("%.*s", 10*exampleRunes, text), func(found string) string {
		if strings.Contains(found[2:], "/") || strings.HasPrefix(strings.ToLower(found), "www.") {
			return "(link)"
		}
		return "@user"
	})
	if short := fmt.Sprintf("%.*s", exampleRunes, text); short != text {
		return short + "…"
	}
	return text
}

// peak returns the estimate with the highest share of a class, of those that
// are large enough and whole if there are any.
func peak(estimates []*Estimate, class string) *Estimate {
	flaws := func(e *Estimate) (n int) {
		if e.TooSmall {
			n += 2
		}
		if e.Partial {
			n++
		}
		return n
	}
	return slices.MaxFunc(estimates, func(a, b *Estimate) int {
		return cmp.Or(flaws(b)-flaws(a), cmp.Compare(a.Shares[class].Estimate, b.Shares[class].Estimate))
	})
}

// findExamples takes, for each series and class, texts that the model gives
// that class in its peak period. They are from the upper quartile of confidence:
// clear enough to be right, and not the most extreme.
func (s *study) findExamples() error {
	type target struct {
		set   *set
		class int
	}
	var examples []Example
	var targets []target
	candidates := map[target][]int{}
	series, _ := s.result.series()
	for _, one := range series {
		for k, class := range s.Classes {
			top := peak(one.points, class)
			examples, targets = append(examples, Example{Name: top.Name, Class: class, peak: top}), append(targets, target{s.at[top.place], k})
			candidates[targets[len(targets)-1]] = nil
		}
	}
	for i, cell := range s.cellOf {
		likeliest := slices.Index(s.Row(i), slices.Max(s.Row(i)))
		for _, set := range s.owners[cell] {
			if rows, ok := candidates[target{set, likeliest}]; ok {
				candidates[target{set, likeliest}] = append(rows, i)
			}
		}
	}
	var wanted, owners []int
	for e, t := range targets {
		rows := candidates[t]
		slices.SortFunc(rows, func(a, b int) int {
			return cmp.Or(cmp.Compare(s.Row(b)[t.class], s.Row(a)[t.class]), cmp.Compare(s.Text[a], s.Text[b]))
		})
		rows = slices.CompactFunc(rows, func(a, b int) bool { return s.Text[a] == s.Text[b] })
		rows = rows[min(len(rows)/4, max(len(rows)-examplesEach, 0)):]
		for _, i := range rows[:min(len(rows), examplesEach)] {
			wanted, owners = append(wanted, i), append(owners, e)
		}
	}
	rows, err := s.Fetch(wanted)
	for i, row := range rows {
		examples[owners[i]].Texts = append(examples[owners[i]].Texts, mask(s.Texts.Get(row)))
	}
	s.result.Examples = slices.DeleteFunc(examples, func(e Example) bool { return e.Texts == nil })
	return err
}
