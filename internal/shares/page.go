package shares

import (
	_ "embed"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot/internal/label"
)

//go:embed page.html
var pageSource string

// maxTableRows keeps a page quick to open.
const maxTableRows = 5000

type page struct {
	*Result
	Title         string
	Sections      []section
	Timed, Dense  bool
	OmittedGroups int
	Rows          [][]string
	OmittedRows   int
}

// A section shows one series.
type section struct {
	Total    *Estimate
	Bars     []bar
	Chart    *chart
	Examples []quotes
}

// A bar shows one class's share, in percent.
type bar struct {
	Class, Estimate, Low, High string
	Colour                     int
}

type quotes struct {
	Example
	Colour int
	Period string
}

// colour returns one of the page's eight. The first three are for polarities.
func (r *Result) colour(class string) int {
	if signs := label.Signs(r.Classes); signs != nil {
		return signs[slices.Index(r.Classes, class)] + 1
	}
	return (slices.Index(r.Classes, class) + 2) % 8
}

// WritePage writes one HTML page that needs no script and no network.
func (r *Result) WritePage(w io.Writer) error {
	p := page{Result: r, Title: "Shares", Timed: r.cut.Time != "", Rows: r.Table()}
	if label.Signs(r.Classes) != nil {
		p.Title = "Sentiment"
	}
	by := slices.Clone(r.cut.By)
	if p.Timed {
		by = append(by, string(r.cut.Every))
	}
	if by != nil {
		p.Title += " by " + strings.Join(by, " and ")
	}
	p.OmittedRows = max(len(p.Rows)-1-maxTableRows, 0)
	p.Rows = p.Rows[:len(p.Rows)-p.OmittedRows]

	var all []series
	var a axes
	if all, p.OmittedGroups = r.series(); p.Timed {
		a = r.axes(all)
		p.Dense = len(a.names) > 60
	}
	for _, s := range all {
		one := section{Total: s.total}
		for _, class := range r.Classes {
			share := s.total.Shares[class]
			one.Bars = append(one.Bars, bar{class, percent(share.Estimate), percent(share.Low), percent(share.High), r.colour(class)})
		}
		if p.Timed {
			one.Chart = r.chart(a, s)
		}
		for _, e := range r.Examples {
			if e.peak.groupID == s.total.groupID {
				one.Examples = append(one.Examples, quotes{e, r.colour(e.Class), e.peak.Period})
			}
		}
		p.Sections = append(p.Sections, one)
	}
	return template.Must(template.New("").Parse(pageSource)).Execute(w, p)
}
