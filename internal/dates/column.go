// Package dates reads columns of dates as people and programs write them, and
// cuts time into days, weeks and months.
package dates

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// A Minute is a time on the clocks of one zone, counted from the start of 1970.
type Minute int32

// None is the Minute of a row with no date.
const None Minute = math.MinInt32

const day = 24 * 60

// Time returns what the clocks showed, as if in UTC.
func (m Minute) Time() time.Time { return time.Unix(int64(m)*60, 0).UTC() }

// An Order says which number comes first in a date such as 03/04/21.
type Order int

// The orders.
const (
	DayFirst Order = iota
	MonthFirst
	YearFirst
	orders
)

// Orders holds each Order by the name that users give it.
var Orders = map[string]Order{"dmy": DayFirst, "mdy": MonthFirst, "ymd": YearFirst}

func (o Order) String() string { return [...]string{"day first", "month first", "year first"}[o] }

// A Column gathers one file's dates. It keeps each in every order, until the
// whole column has shown which is meant.
type Column struct {
	Counts
	// MonthsEnd is the last day of the latest date that names only a month, or None.
	MonthsEnd Minute

	every    Every
	zone     *time.Location
	from, to int64 // the times between which the zone has this offset
	offset   int

	readings    [orders][]Minute // only the first, until a date needs an order
	against     [orders]string   // a date that rules the order out
	first, last [orders]Minute
	doubtful    string // a date that is another day if the month comes first
	undotted    bool

	croatian bool   // some date surely is
	orPolish string // a date that is a month later in Polish
}

// Counts say what a column held.
type Counts struct {
	Unreadable int // cells that are not blank, and no date
	Zoned      int // times that name their zone, and were converted
	Clocks     int // dates with a time of day
}

// NewColumn returns a Column that converts times to a zone. Those that name no
// zone of their own are taken as written. A date with no day can be read only if
// the periods are months.
func NewColumn(zone *time.Location, every Every) *Column {
	const never = math.MaxInt32
	return &Column{MonthsEnd: None, every: every, zone: zone, first: [orders]Minute{never, never, never}, last: [orders]Minute{None, None, None}}
}

// Grow makes room for n more cells.
func (c *Column) Grow(n int) { c.readings[0] = slices.Grow(c.readings[0], n) }

// Add takes the next cell, and returns false if it is neither blank nor a date.
func (c *Column) Add(text string) bool {
	text = strings.TrimSpace(text)
	var s spelling
	minutes := [orders]Minute{None, None, None}
	blank := missing(text)
	switch {
	case blank || !s.read(text):
	case s.needsOrder():
		minutes = c.weigh(&s, text)
	default:
		m := c.minute(&s, YearFirst)
		if s.dayless && m != None {
			if c.MonthsEnd = max(c.MonthsEnd, Month.Next(m)-day); c.every != Month {
				m = None
			}
		}
		minutes = [orders]Minute{m, m, m}
	}
	for order, m := range minutes {
		if order == 0 || c.readings[order] != nil {
			c.readings[order] = append(c.readings[order], m)
		}
	}
	if minutes == [orders]Minute{None, None, None} {
		if !blank {
			c.Unreadable++
		}
		return blank
	}
	if c.croatian = c.croatian || s.croatian; s.orPolish {
		c.orPolish = text
	}
	if s.zoned {
		c.Zoned++
	}
	if s.seconds > 0 {
		c.Clocks++
	}
	return true
}

// weigh reads a date in each order, and notes what it says of the column's.
func (c *Column) weigh(s *spelling, text string) (minutes [orders]Minute) {
	for order := range orders {
		minutes[order] = c.minute(s, order)
	}
	if minutes == [orders]Minute{None, None, None} {
		return minutes
	}
	for order, m := range minutes {
		if c.readings[order] == nil {
			c.readings[order] = append([]Minute{}, c.readings[0]...)
		}
		if m != None {
			c.first[order], c.last[order] = min(c.first[order], m), max(c.last[order], m)
		} else if c.against[order] == "" {
			c.against[order] = strings.Clone(text)
		}
	}
	if c.undotted = c.undotted || !s.dotted; c.doubtful == "" && minutes[DayFirst] != minutes[MonthFirst] {
		c.doubtful = strings.Clone(text)
	}
	return minutes
}

func (c *Column) minute(s *spelling, order Order) Minute {
	unix, ok := s.unix(order)
	if !ok {
		return None
	}
	if s.zoned {
		if unix -= int64(s.offset); unix < c.from || unix >= c.to {
			t := time.Unix(unix, 0).In(c.zone)
			from, to := t.ZoneBounds()
			if c.from, c.to = from.Unix(), to.Unix(); to.IsZero() {
				c.to = math.MaxInt64
			}
			_, c.offset = t.Zone()
		}
		unix += int64(c.offset)
	}
	return Minute(floorDiv(unix, 60))
}

func floorDiv[T Minute | int64](a, b T) T {
	if a < 0 {
		a -= b - 1
	}
	return a / b
}

// NeedsOrder reports whether any date is numbers alone, and does not begin with a whole year.
func (c *Column) NeedsOrder() bool { return c.readings[MonthFirst] != nil }

// Possible returns the orders that the column allows.
func (c *Column) Possible() (possible []Order) {
	for order := range orders {
		// Most dates with a two-digit year could begin with it, but would then be
		// spread over decades.
		tighter := func(other Order) bool { return c.last[other]-c.first[other] <= c.last[order]-c.first[order] }
		if c.against[order] == "" && (order != YearFirst || !slices.ContainsFunc(possible, tighter)) {
			possible = append(possible, order)
		}
	}
	// Where dots are used, the day comes first.
	if len(possible) > 1 && possible[1] == MonthFirst && (!c.undotted || c.doubtful == "") {
		possible = slices.Delete(possible, 1, 2)
	}
	return possible
}

// settle returns the order that the column shows or, failing that, the one
// that other files have shown, if they agree.
func (c *Column) settle(shown map[Order]bool) (Order, error) {
	possible := c.Possible()
	if narrowed := slices.DeleteFunc(slices.Clone(possible), func(o Order) bool { return !shown[o] }); len(narrowed) == 1 {
		possible = narrowed
	}
	switch {
	case len(possible) == 1:
		return possible[0], nil
	case len(possible) == 0:
		return 0, fmt.Errorf("%q has the day first, but %q has the month first\nwrite all the dates in one way, such as 2021-04-03", c.against[MonthFirst], c.against[DayFirst])
	case slices.Contains(possible, YearFirst):
		return 0, errors.New("the years have two digits; which number comes first?\npass --date-order dmy, mdy or ymd")
	}
	return 0, fmt.Errorf("is the day or the month first in %q? No date in the column settles it\npass --date-order dmy or --date-order mdy", c.doubtful)
}

// Minutes returns each cell's time, and the order in which they were read:
// asked, unless that is nil. shown holds the orders that other files have shown.
func (c *Column) Minutes(asked *Order, shown map[Order]bool) (_ []Minute, order Order, err error) {
	switch {
	case c.orPolish != "" && !c.croatian:
		err = fmt.Errorf("%q is in October in Croatian, and in November in Polish\nwrite the dates in numbers, such as 2021-04-03", c.orPolish)
	case !c.NeedsOrder():
	case asked == nil:
		order, err = c.settle(shown)
	case c.against[*asked] != "":
		err = fmt.Errorf("%q cannot have the %s; check --date-order", c.against[*asked], *asked)
	default:
		order = *asked
	}
	if err != nil {
		return nil, 0, err
	}
	return c.readings[order], order, nil
}
