package corpus

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/sentiglot/sentiglot/internal/dataset"
	"github.com/sentiglot/sentiglot/internal/dates"
	"github.com/sentiglot/sentiglot/table"
)

// A Timeline sums up the dates of a corpus.
type Timeline struct {
	dates.Counts
	First, Last     dates.Minute
	NoDate          int           // rows, the unreadable among them
	FirstUnreadable error         // names its file and line
	Orders          []dates.Order // in which files' dates were read, where it mattered
}

// A calendar reads the dates of each source.
type calendar struct {
	cut        Cut
	fields     dataset.Column
	field      table.Field // of the latest source
	sources    []*table.Source
	columns    []*dates.Column
	unreadable error
}

func (c *calendar) find(r *table.Reader, cut Cut) (err error) {
	if c.cut = cut; cut.Time != "" {
		c.fields, err = dataset.Named(r, cut.Time)
	}
	return err
}

func (c *calendar) date(row table.Row) {
	if n := len(c.sources); n == 0 || c.sources[n-1] != row.Source {
		c.sources, c.columns = append(c.sources, row.Source), append(c.columns, dates.NewColumn(c.cut.Zone, c.cut.Every))
		c.field = c.fields[row.Source]
	}
	if text := c.field.Get(row); !c.columns[len(c.columns)-1].Add(text) && c.unreadable == nil {
		c.unreadable = row.Errorf("%.40q is not a date", text)
	}
}

func (c *calendar) settle() (minutes []dates.Minute, t Timeline, err error) {
	shown := map[dates.Order]bool{}
	for _, column := range c.columns {
		if possible := column.Possible(); column.NeedsOrder() && len(possible) == 1 {
			shown[possible[0]] = true
		}
	}
	monthsEnd := dates.None
	for i, column := range c.columns {
		more, order, err := column.Minutes(c.cut.Order, shown)
		if err != nil {
			return nil, t, fmt.Errorf("%s, column %q: %w", c.sources[i].Name, c.cut.Time, err)
		}
		if column.NeedsOrder() && !slices.Contains(t.Orders, order) {
			t.Orders = append(t.Orders, order)
		}
		minutes, monthsEnd = append(minutes, more...), max(monthsEnd, column.MonthsEnd)
		t.Unreadable, t.Zoned, t.Clocks = t.Unreadable+column.Unreadable, t.Zoned+column.Zoned, t.Clocks+column.Clocks
	}
	t.First, t.Last, t.FirstUnreadable = math.MaxInt32, dates.None, c.unreadable
	if c.cut.Every == dates.Month {
		t.Last = monthsEnd
	}
	for _, m := range minutes {
		if m == dates.None {
			t.NoDate++
		} else {
			t.First, t.Last = min(t.First, m), max(t.Last, m)
		}
	}
	if dated := len(minutes) - t.NoDate; dated == 0 || dated < t.Unreadable {
		if monthsEnd != dates.None && c.cut.Every != dates.Month {
			return nil, t, fmt.Errorf("column %q names months and no days, so pass --every month", c.cut.Time)
		}
		problem := cmp.Or(c.unreadable, fmt.Errorf("%s: column %q is empty", c.sources[0].Name, c.cut.Time))
		return nil, t, fmt.Errorf("%w\nname a column of dates with --time; they may be written such as 2021-04-03, 3. 4. 2021 or 3 Apr 2021, or as Unix time", problem)
	}
	return minutes, t, nil
}

// A Cell is the rows of one group in one period.
type Cell struct {
	Group  int32
	Period dates.Minute // its start, or dates.None for rows with no date
	Rows   int
}

// Cells returns the cells that have rows, and the index of each row's.
func (c *Corpus) Cells() (cells []Cell, of []int32) {
	var ids numbering
	of = make([]int32, c.Len())
	for i, group := range c.Group {
		period := c.Period(i)
		// An odd factor and a rotation mix the bits, and keep different keys apart.
		key := uint64(group+1)<<32 | uint64(uint32(period))
		id := ids.number(bits.RotateLeft64(key*0x9e3779b97f4a7c15, 24)) - 1
		if int(id) == len(cells) {
			cells = append(cells, Cell{Group: group, Period: period})
		}
		of[i] = id
		cells[id].Rows++
	}
	return cells, of
}

// Period returns the start of a row's period, or dates.None.
func (c *Corpus) Period(i int) dates.Minute {
	if c.Minute == nil {
		return dates.None
	}
	return c.Every.Start(c.Minute[i])
}
