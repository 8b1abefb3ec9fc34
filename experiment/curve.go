package experiment

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

// A curve is one row's scores against the number of target labels, in the units of its picture.
type curve struct {
	Title          string
	Lines          []line
	XTicks, YTicks []point
}

type line struct {
	Name   string
	Points []point
}

type point struct {
	X, Y float64
	Text string
}

// The area of a picture that its lines fill.
const plotLeft, plotRight, plotTop, plotBottom = 50, 440, 15, 235

// curves gives each size an even step, since sizes grow by factors and start at 0.
func curves(t *tablePlan, cells []*cell, measure string) (all []curve) {
	for _, r := range t.rows {
		own := slices.DeleteFunc(slices.Clone(cells), func(c *cell) bool {
			return c.status != done || c.target != r.target || !slices.Equal(c.sources, r.sources) || math.IsNaN(c.scores[measure].mean)
		})
		if len(own) == 0 {
			continue
		}
		lo, hi := math.Inf(1), math.Inf(-1)
		for _, c := range own {
			lo, hi = min(lo, 100*c.scores[measure].mean), max(hi, 100*c.scores[measure].mean)
		}
		step := max(1, math.Ceil((hi-lo)/5))
		lo, hi = math.Floor(lo/step)*step, (math.Floor(hi/step)+1)*step
		x := func(size int) float64 {
			return math.Round(plotLeft + (plotRight-plotLeft)*(float64(slices.Index(t.Sizes, size))+0.5)/float64(len(t.Sizes)))
		}
		y := func(score float64) float64 { return math.Round(plotBottom - (plotBottom-plotTop)*(score-lo)/(hi-lo)) }

		v := curve{Title: (&cell{row: r}).label() + ": " + measure}
		for _, size := range t.Sizes {
			v.XTicks = append(v.XTicks, point{x(size), plotBottom + 18, strconv.Itoa(size)})
		}
		for score := lo; score <= hi; score += step {
			v.YTicks = append(v.YTicks, point{plotLeft, y(score), fmt.Sprint(score)})
		}
		for _, name := range t.Systems {
			l := line{Name: name}
			for _, c := range own {
				if score := c.scores[measure].mean; c.system.Name == name {
					l.Points = append(l.Points, point{x(c.size), y(100 * score), name + ": " + percent(score)})
				}
			}
			v.Lines = append(v.Lines, l)
		}
		all = append(all, v)
	}
	return all
}
