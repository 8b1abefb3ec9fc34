package dates

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"pgregory.net/rapid"
)

// read returns the first cell's time, or the column's error.
func read(zone *time.Location, cells ...string) string {
	c := NewColumn(zone, Month)
	for _, cell := range cells {
		c.Add(cell)
	}
	minutes, _, err := c.Minutes(nil, nil)
	switch {
	case err != nil:
		return err.Error()
	case minutes[0] == None:
		return fmt.Sprint("none, unreadable ", c.Unreadable)
	}
	return minutes[0].Time().Format("2006-01-02 15:04")
}

func TestSpellings(t *testing.T) {
	for want, spellings := range map[string][]string{
		"2021-04-03 00:00": {
			"2021-04-03", " 2021/4/3 ", "20210403", "20210403.0", "3. 4. 2021", "03.04.2021.", "3.4.21", "2021. 04. 03.", "44289", "44289.0",
			"3 April 2021", "April 3rd, 2021", "03-APR-21", "03APR2021", "2021-Apr-03", "sáb, 3 de abril de 2021", "3 апреля 2021 г.", "2021年4月3日",
			"4/3/2021 12:00:00 AM|4/13/2021", "2021-04-02 24:00", "subota, 3. travnja 2021.",
		},
		"2021-04-03 14:30": {
			"2021-04-03T14:30:59", "2021-04-03 14:30:00.123456+00:00", "2021-04-03T16:30:00+0200", "2021-04-03 09:00-05:30", "2021-04-03 16:30:00+02",
			"20210403T143000Z", "20210403143000", "20210403143000.0", "202104031430", "2021-04-03 16:30:00 +0200 CEST", "2021-04-03T16:30:00+02:00[Europe/Paris]", "2021-04-03 14:30:00 UTC",
			"Sat Apr 03 14:30:00 +0000 2021", "Sat Apr 03 07:30:00 PDT 2021", "Sat, 03 Apr 2021 14:30:00 GMT", "Sat Apr 03 2021 16:30:00 GMT+0200 (Central European Summer Time)",
			"2:30 PM · Apr 3, 2021", "April 3, 2021 at 2:30 p.m.", "3.4.2021 14.30", "3 avril 2021 à 14h30",
			"1617460200", "1617460200.5", "1617460200000", "1617460200000000", "1617460200000000000", "1.6174602e+09", "1.6174602e9", "44289.6041666667", "44289,6041666667",
			"03/04/2021 14:30|13/04/2021", "4/3/21 2:30 PM|4/13/21", "4.3.2021 14:30|4.13.2021",
		},
		"2021-04-01 00:00":   {"2021-04", "2021/4", "04/2021", "4.2021", "April 2021", "2021-Apr", "abril de 2021"},
		"2021-10-03 00:00":   {"3. oktobar 2021.", "3. октобра 2021.", "3. listopada 2021.", "3. listopada 2021|30. rujna 2021"},
		"2021-04-04 00:00":   {"4/4/2021"},
		"1969-12-31 23:59":   {"1969-12-31T23:59:30Z"},
		"none, unreadable 0": {"", " ", "NA", "NaT", "null", "0"},
		"none, unreadable 1": {
			"yesterday", "2021-02-30", "13/13/2021", "2021-13", "2021-", "2021-W04", "Q1 2021", "2021.5", "04/21", "3 April", "April", "April 2021 25:00", "2021", "14:30", "2021-04-03 25:00", "1.6E+12", "12", "3 Foo 2021", "3 listopada 2021", "3. listopadu 2021", "1 2 3 4 5 6", "3/4/221", strings.Repeat("9", 200),
		},
	} {
		for _, spelling := range spellings {
			if got := read(time.UTC, strings.Split(spelling, "|")...); got != want {
				t.Errorf("%q: got %s, want %s", spelling, got, want)
			}
		}
	}
}

func TestDoubtIsAnError(t *testing.T) {
	for cells, want := range map[string]string{
		"2021-01-20|03/04/2021|05/04/2021":  `is the day or the month first in "03/04/2021"?`,
		"13/04/2021|04/14/2021":             `"13/04/2021" has the day first, but "04/14/2021" has the month first`,
		"3. listopada 2021|3. grudnia 2021": "November in Polish",
		"21-04-03|21-04-15|21-05-28":        "which number comes first?",
	} {
		if got := read(time.UTC, strings.Split(cells, "|")...); !strings.Contains(got, want) {
			t.Errorf("%s: got %s", cells, got)
		}
	}
}

// What the standard library writes must read back, in any zone, across changes of the clocks.
func TestRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		zone := func(name string) *time.Location {
			z, _ := time.LoadLocation(rapid.SampledFrom([]string{"UTC", "Europe/Ljubljana", "America/St_Johns", "Pacific/Auckland"}).Draw(t, name))
			return z
		}
		from, to := zone("from"), zone("to")
		c := NewColumn(to, Month)
		seconds := rapid.SliceOfN(rapid.Int64Range(1e9, 25e8), 1, 20).Draw(t, "seconds")
		for _, s := range seconds {
			layout := rapid.SampledFrom([]string{time.RFC3339Nano, time.RubyDate, time.RFC1123Z, ""}).Draw(t, "layout")
			if layout == "" {
				c.Add(strconv.FormatInt(s, 10))
			} else {
				c.Add(time.Unix(s, 0).In(from).Format(layout))
			}
		}
		minutes, _, _ := c.Minutes(nil, nil)
		for i, m := range minutes {
			want := time.Unix(seconds[i], 0).In(to)
			monday := Week.Start(m).Time()
			_, week := want.ISOWeek()
			_, gotWeek := monday.ISOWeek()
			if m.Time().Format(time.RFC822)[:15] != want.Format(time.RFC822)[:15] || monday.Weekday() != time.Monday || gotWeek != week ||
				Month.Start(m).Time() != time.Date(want.Year(), want.Month(), 1, 0, 0, 0, 0, time.UTC) || Month.Next(Month.Start(m)).Time() != Month.Start(m).Time().AddDate(0, 1, 0) {
				t.Fatalf("%v read as %v", want, m.Time())
			}
		}
	})
}

func TestAnyCellIsSafe(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := NewColumn(time.UTC, Month)
		cells := rapid.SliceOf(rapid.StringMatching(`([0-9]{1,9}|[-+:./, (TZé]|pm|Mar){0,12}`)).Draw(t, "cells")
		for _, cell := range cells {
			c.Add(cell)
		}
		if minutes, _, err := c.Minutes(nil, nil); err == nil && len(minutes) != len(cells) {
			t.Fatalf("%d times", len(minutes))
		}
	})
}
