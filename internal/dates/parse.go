package dates

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// A spelling holds what a cell says, before the order of its numbers is known.
type spelling struct {
	numbers [3]number // of the date
	count   int
	month   int // if it is named
	dotted  bool
	dayless bool // it names a whole month

	croatian, orPolish bool // its month's name is surely Croatian; it is "3. listopada 2021"

	clock          bool
	seconds        int // since midnight
	zoned, numeric bool
	offset         int // east of UTC, in seconds
}

type number struct{ value, digits int }

func isDigit(b byte) bool { return b-'0' < 10 }

// cutNumber reads the digits that text begins with, if any.
func cutNumber(text string) (n number, rest string) {
	for ; n.digits < len(text) && isDigit(text[n.digits]); n.digits++ {
		n.value = min(n.value*10+int(text[n.digits]-'0'), 1e8)
	}
	return n, text[n.digits:]
}

// scan reads numbers, a time of day and the words that it knows. It passes over
// other words, which are weekdays and such as "at" in one language or another.
func (s *spelling) scan(text string) bool {
	for text != "" {
		switch b := text[0]; {
		case isDigit(b):
			n, rest := cutNumber(text)
			switch {
			case strings.HasPrefix(rest, ":") || s.count == 3 || s.count == 2 && s.month > 0:
				var ok bool
				if rest, ok = s.scanClock(n, rest); !ok {
					return false
				}
			case n.digits == 8 && s.count == 0:
				s.numbers, s.count = [3]number{{n.value / 1e4, 4}, {n.value / 100 % 100, 2}, {n.value % 100, 2}}, 3
			default:
				s.dotted = s.dotted || s.count == 0 && strings.HasPrefix(rest, ".")
				s.numbers[s.count], s.count = n, s.count+1
			}
			text = rest
		case b == '(' || b == '[': // the zone's name, after its offset
			if text = text[1:]; s.clock {
				text = ""
			}
		case b < 'A':
			text = text[1:]
		default:
			text = s.scanWord(text)
		}
	}
	return s.count == 3 && s.month == 0 || s.count == 2 && s.month > 0
}

func (s *spelling) scanClock(hour number, text string) (rest string, ok bool) {
	var minute, second number
	if hour.digits == 6 {
		hour.value, minute.value, second.value = hour.value/1e4, hour.value/100%100, hour.value%100
	}
	for _, part := range []*number{&minute, &second, new(number)} { // the last is a fraction
		if len(text) > 1 && (text[0] == ':' || text[0] == '.' || text[0] == ',' || text[0] == 'h') && isDigit(text[1]) {
			*part, text = cutNumber(text[1:])
		}
	}
	ok = !s.clock && hour.value <= 24 && minute.value < 60 && second.value <= 60
	s.clock, s.seconds = true, hour.value*3600+minute.value*60+min(second.value, 59)
	return s.scanOffset(text), ok
}

// scanOffset reads such as +01:00, -0500 or +2.
func (s *spelling) scanOffset(text string) (rest string) {
	rest = strings.TrimLeft(text, " ")
	if len(rest) < 2 || rest[0] != '+' && rest[0] != '-' || !isDigit(rest[1]) {
		return text
	}
	west := rest[0] == '-'
	hours, rest := cutNumber(rest[1:])
	var minutes number
	if hours.digits > 2 {
		hours.value, minutes.value = hours.value/100, hours.value%100
	} else if strings.HasPrefix(rest, ":") {
		minutes, rest = cutNumber(rest[1:])
	}
	if hours.value > 14 || minutes.value > 59 {
		return text
	}
	if s.zoned, s.numeric, s.offset = true, true, hours.value*3600+minutes.value*60; west {
		s.offset = -s.offset
	}
	return rest
}

func (s *spelling) scanWord(text string) (rest string) {
	word := make([]byte, 0, 32)
	for text != "" {
		if lower := text[0] | 0x20; lower-'a' < 26 {
			word, text = append(word, lower), text[1:]
			continue
		}
		r, size := utf8.DecodeRuneInString(text)
		if !unicode.IsLetter(r) && (r != '.' || len(word) != 1 || !s.clock) { // as in p.m.
			if len(word) == 0 {
				return text[size:]
			}
			break
		}
		if text = text[size:]; r != '.' {
			word = utf8.AppendRune(word, unicode.ToLower(r))
		}
	}
	const noon = 12 * 3600
	switch string(word) {
	case "t":
	case "z":
		s.zoned = s.clock
	case "am", "pm":
		if s.clock && s.seconds < noon+3600 {
			if s.seconds %= noon; word[0] == 'p' {
				s.seconds += noon
			}
			return s.scanOffset(text)
		}
	default:
		if s.count < 3 {
			s.month = cmp.Or(months()[string(word)], s.month)
			if s.dotted && croatianMonths[string(word)] > 0 {
				_, afterYear := cutNumber(strings.TrimSpace(text))
				s.month = croatianMonths[string(word)]
				s.croatian = s.month != 10 || strings.HasPrefix(afterYear, ".")
				s.orPolish = !s.croatian
			}
		}
		if !s.clock {
			break
		} else if hours, ok := zones[string(word)]; ok {
			if !s.numeric {
				s.zoned, s.offset = true, hours*3600
			}
			return s.scanOffset(text)
		}
	}
	return text
}

// scanCount reads a cell that is one number: Unix time in seconds down to
// nanoseconds, a spreadsheet's count of days, or a date with no separators.
func (s *spelling) scanCount(text string) bool {
	// A spreadsheet shows a long number as 1.6E+12, and saves it so, to the nearest few years.
	if at := strings.IndexByte(text, 'E'); at >= 0 && at < len("1.61741") {
		return false
	}
	// 20210403123000, with or without its seconds.
	if n, rest := cutNumber(text); (n.digits == 12 || n.digits == 14) && strings.Trim(rest, ".0") == "" && strings.HasPrefix(text, "20") {
		return s.scan(text[:8] + " " + (text[8:n.digits] + "00")[:6])
	}
	x, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	const sheetDaysTo1970 = 25569
	switch {
	case err != nil || x < 1e4 || x > 1e19:
		return false
	case x < 8e4:
		s.clock, x = x != math.Floor(x), math.Round((x-sheetDaysTo1970)*86400)
	case x < 1e8:
		return x == math.Floor(x) && s.scan(strconv.Itoa(int(x)))
	default:
		for x >= 1e11 {
			x /= 1000
		}
		s.clock, s.zoned = true, true
	}
	t := time.Unix(int64(x), 0).UTC()
	year, month, day := t.Date()
	s.numbers, s.count = [3]number{{year, 4}, {int(month), 2}, {day, 2}}, 3
	s.seconds = int(t.Sub(t.Truncate(24*time.Hour)) / time.Second)
	return true
}

// hasExponent reports whether text ends such as e9 or E+12.
func hasExponent(text string) bool {
	text = strings.TrimRight(text, "+0123456789")
	return len(text) > 1 && isDigit(text[len(text)-2]) && text[len(text)-1]|0x20 == 'e'
}

func (s *spelling) read(text string) bool {
	if len(text) > 100 {
		return false
	}
	n, rest := cutNumber(text)
	if n.digits > 4 && !strings.ContainsAny(rest, "T :") || n.digits == 1 && hasExponent(rest) {
		return s.scanCount(text)
	}
	return s.scan(text) || s.scanMonth(text)
}

// scanMonth takes what scan made of such as 2021-04, 4/2021 or April 2021 for that month's first day.
func (s *spelling) scanMonth(text string) bool {
	year, month := s.numbers[0], number{value: s.month}
	if s.month == 0 {
		// No word may go with the numbers, as in 2021-W04, and 2021.5 may be the middle of the year.
		var rest string
		separators := "-/"
		if year, rest = cutNumber(text); year.digits < 4 {
			separators = "-/."
		}
		if rest == "" || strings.IndexByte(separators, rest[0]) < 0 {
			return false
		}
		if month, rest = cutNumber(rest[1:]); rest != "" {
			return false
		} else if year.digits < 4 {
			year, month = month, year
		}
	} else if s.count != 1 || s.clock {
		return false
	}
	*s = spelling{numbers: [3]number{year, month, {1, 1}}, count: 3, dayless: true}
	return year.digits == 4
}

// needsOrder reports whether only the column can tell which number is which.
func (s *spelling) needsOrder() bool { return s.month == 0 && s.numbers[0].digits < 4 }

// unix returns the time in seconds as if it were UTC, and whether there is such a day.
func (s *spelling) unix(order Order) (int64, bool) {
	a, b, c := s.numbers[0], s.numbers[1], s.numbers[2]
	year, month, day := a, b, c
	switch {
	case s.month > 0 && a.digits == 4:
		month, day = number{value: s.month}, b
	case s.month > 0:
		year, month, day = b, number{value: s.month}, a
	case a.digits == 4:
	case order == DayFirst:
		year, day = c, a
	case order == MonthFirst:
		year, month, day = c, a, b
	}
	if year.digits == 2 { // as in POSIX
		year.value = 1969 + (year.value+31)%100
	}
	if year.value < 1700 || year.value > 2200 || month.value < 1 || month.value > 12 || day.value < 1 || day.value > 31 {
		return 0, false
	}
	t := time.Date(year.value, time.Month(month.value), day.value, 0, 0, 0, 0, time.UTC)
	return t.Unix() + int64(s.seconds), day.value <= 28 || t.Day() == day.value
}
