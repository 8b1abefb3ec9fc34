package shares

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot/internal/dates"
)

// maxSeries is the most groups that get a chart and examples.
const maxSeries = 24

// A series is one group, or the whole corpus.
type series struct {
	total  *Estimate
	points []*Estimate // its periods, or with no time, its total alone
}

// series returns the whole corpus, then the largest groups, and the number of other groups.
func (r *Result) series() (all []series, omitted int) {
	totals, points := []*Estimate{}, map[int32][]*Estimate{}
	for _, e := range r.All() {
		if e.Period == "" && e != r.Overall {
			totals = append(totals, e)
		}
		if (e.Period != "") == (r.cut.Time != "") {
			points[e.groupID] = append(points[e.groupID], e)
		}
	}
	if omitted = max(len(totals)-maxSeries, 0); omitted > 0 {
		slices.SortStableFunc(totals, func(a, b *Estimate) int { return cmp.Compare(b.Rows, a.Rows) })
	}
	for _, total := range slices.Concat([]*Estimate{r.Overall}, totals[:len(totals)-omitted]) {
		if points[total.groupID] != nil {
			all = append(all, series{total, points[total.groupID]})
		}
	}
	return all, omitted
}

// A chart draws one series. Its lines lie in a box of 100 by 100 that is
// stretched to fit, and its text and dots are placed by percentages, so that they
// keep their size on any screen.
type chart struct {
	Lines  []curve
	Bars   []mark // the rows in each period
	XTicks []mark
	YTicks []mark
	Most   int // rows in any period
}

type curve struct {
	Colour            int
	Band, Line, Model string // paths
	Dots              []mark
}

type mark struct {
	X, Y, Low, High, Width float64
	Text                   string
	Marked, Alone          bool
}

// axes are shared by all the charts of a page.
type axes struct {
	every   dates.Every
	periods map[dates.Minute]int // the place of each, with or without rows
	names   []string
	top     float64
}

func (r *Result) axes(all []series) axes {
	a := axes{every: r.cut.Every, periods: map[dates.Minute]int{}}
	whole := all[0].points
	for start := whole[0].start; start <= whole[len(whole)-1].start; start = a.every.Next(start) {
		a.periods[start], a.names = len(a.names), append(a.names, a.every.Name(start))
	}
	for _, s := range all {
		for _, e := range s.points {
			for _, share := range e.Shares {
				a.top = max(a.top, math.Ceil(share.High*5)/5)
			}
		}
	}
	return a
}

func round(x float64) float64 { return math.Round(x*100) / 100 }

func (a axes) x(place int) float64 {
	return round(100 * (float64(place) + 0.5) / float64(len(a.names)))
}
func (a axes) y(share float64) float64 { return round(100 - 100*share/a.top) }

func (r *Result) chart(a axes, s series) *chart {
	c := &chart{}
	for share := 0.0; share < a.top+0.01; share += 0.2 {
		c.YTicks = append(c.YTicks, mark{Y: a.y(share), Text: fmt.Sprintf("%.0f%%", 100*share)})
	}
	step := (len(a.names) + 3) / 4
	for place := (len(a.names) - 1) % step / 2; place < len(a.names); place += step {
		c.XTicks = append(c.XTicks, mark{X: a.x(place), Text: a.names[place]})
	}
	var runs [][]*Estimate // a period with no rows breaks the line
	for i, e := range s.points {
		if c.Most = max(c.Most, e.Rows); i == 0 || a.periods[e.start] > a.periods[s.points[i-1].start]+1 {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], e)
	}
	width := 80 / float64(len(a.names))
	for _, e := range s.points {
		height := round(100 * float64(e.Rows) / float64(c.Most))
		c.Bars = append(c.Bars, mark{X: round(a.x(a.periods[e.start]) - width/2), Y: round(100 - height), High: height, Width: max(round(width), 0.01), Text: fmt.Sprintf("%s: %d rows", e.Period, e.Rows)})
	}
	for _, class := range r.Classes {
		c.Lines = append(c.Lines, r.curve(a, runs, class))
	}
	return c
}

func (r *Result) curve(a axes, runs [][]*Estimate, class string) curve {
	c := curve{Colour: r.colour(class)}
	var band, line, model strings.Builder
	for _, run := range runs {
		points := func(of func(Share) float64) (list []string) {
			for _, e := range run {
				list = append(list, fmt.Sprint(a.x(a.periods[e.start]), ",", a.y(of(e.Shares[class]))))
			}
			return list
		}
		back := points(func(s Share) float64 { return s.Low })
		slices.Reverse(back)
		path := func(w *strings.Builder, points []string) { w.WriteString("M" + strings.Join(points, " ")) }
		path(&band, append(points(func(s Share) float64 { return s.High }), back...))
		path(&line, points(func(s Share) float64 { return s.Estimate }))
		if r.Corrected {
			path(&model, points(func(s Share) float64 { return s.Uncorrected }))
		}
		for _, e := range run {
			s := e.Shares[class]
			c.Dots = append(c.Dots, mark{
				X: a.x(a.periods[e.start]), Y: a.y(s.Estimate), Low: a.y(s.Low), High: a.y(s.High),
				Text: describeShare(e, class), Marked: e.Marks() != "", Alone: len(run) == 1,
			})
		}
	}
	c.Band, c.Line, c.Model = band.String(), line.String(), model.String()
	return c
}

func describeShare(e *Estimate, class string) string {
	s := e.Shares[class]
	return strings.TrimSuffix(fmt.Sprintf("%s: %s %s%% (%s to %s); %s", e.Name, class, percent(s.Estimate), percent(s.Low), percent(s.High), e.Marks()), "; ")
}
