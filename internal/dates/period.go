package dates

import "time"

// Every is the length of a period.
type Every string

// The lengths. A week begins on Monday.
const (
	Day   Every = "day"
	Week  Every = "week"
	Month Every = "month"
)

// Start returns the start of the period that holds m, or None for None.
func (e Every) Start(m Minute) Minute {
	if m == None {
		return None
	}
	midnight := floorDiv(m, day) * day
	switch e {
	case Week:
		const thursday = 3 * day // on which 1970 began
		return floorDiv(m+thursday, 7*day)*7*day - thursday
	case Month:
		return midnight - Minute(m.Time().Day()-1)*day
	}
	return midnight
}

// Next returns the start of the period after the one that begins at start.
func (e Every) Next(start Minute) Minute {
	return e.Start(start + map[Every]Minute{Day: 1, Week: 7, Month: 31}[e]*day)
}

// Name returns a period's first day, or its year and month.
func (e Every) Name(start Minute) string {
	if e == Month {
		return start.Time().Format("2006-01")
	}
	return start.Time().Format(time.DateOnly)
}

// Partial reports whether data that runs from first to last misses a day of
// the period that begins at start or, if that is a day and the data has times
// of day, an hour of it.
func (e Every) Partial(start, first, last Minute, clocks bool) bool {
	slack := Minute(day)
	if e == Day && clocks {
		slack = 60
	}
	return first-start >= slack || e.Next(start)-last > slack
}
