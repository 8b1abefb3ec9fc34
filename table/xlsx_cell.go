package table

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
)

// How a spreadsheet spells its cells, in both directions (ECMA-376, part 1).

const (
	sheetRows      = 1 << 20
	sheetCellUnits = 32767 // UTF-16 code units
	sheetDigits    = 15    // that a number keeps
)

// columnNumber reads a reference such as "AB7"; A is 1.
func columnNumber(reference string) int {
	n := 0
	for _, r := range reference {
		if r < 'A' || r > 'Z' || n > maxColumns {
			break
		}
		n = n*26 + int(r-'A') + 1
	}
	return n
}

// columnLetters names the column with index i; 0 is A.
func columnLetters(i int) string {
	if i < 26 {
		return "ABCDEFGHIJKLMNOPQRSTUVWXYZ"[i : i+1]
	}
	return columnLetters(i/26-1) + columnLetters(i%26)
}

// Characters that XML cannot hold are written as _xHHHH_.
var (
	cellEscape  = pattern(`(_x[0-9A-Fa-f]{4}_)+`)
	escapeStart = pattern(`^_x[0-9A-Fa-f]{4}`)
)

func unescapeCell(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return cellEscape().ReplaceAllStringFunc(text, func(run string) string {
		var units []uint16
		for ; run != ""; run = run[7:] {
			unit, _ := strconv.ParseUint(run[2:6], 16, 16)
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	})
}

func appendEscaped(out []byte, text string) []byte {
	for i, r := range text {
		switch {
		case r == '<' || r == '>' || r == '&' || r == '"' || r == '\r':
			out = fmt.Appendf(out, "&#%d;", r)
		case r < ' ' && r != '\n' && r != '\t', r == 0xfffe, r == 0xffff, r == '_' && escapeStart().MatchString(text[i:]):
			out = fmt.Appendf(out, "_x%04X_", r)
		default:
			out = append(out, string(r)...)
		}
	}
	return out
}

const (
	dateDisplay     = "yyyy-mm-dd"
	clockDisplay    = "hh:mm:ss"
	dateTimeDisplay = dateDisplay + " " + clockDisplay
)

// builtInDisplay returns the number format that has the given id. Those for
// dates vary with the user's country, so ISO's stand in.
func builtInDisplay(id int) string {
	switch {
	case id == 22:
		return dateTimeDisplay
	case id >= 18 && id <= 21, id == 32, id == 33, id == 45, id == 47:
		return clockDisplay
	case id >= 14 && id <= 17, id >= 27 && id <= 36, id >= 50 && id <= 58:
		return dateDisplay
	}
	return map[int]string{1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00", 46: "[h]:mm:ss"}[id]
}

var (
	displayLiteral = pattern(`"[^"]*"|[\\_*].|\[[^\]]*\]`)
	elapsedDisplay = pattern(`(?i)\[(h+|m+|s+)\]`)
)

func showsTime(display string) bool {
	return strings.ContainsAny(display, "ymdhsYMDHS") && !elapsedDisplay().MatchString(display) &&
		strings.ContainsAny(displayLiteral().ReplaceAllString(display, ""), "ymdhsYMDHS")
}

// Day 0 of spreadsheets' calendar. It holds from day 61, after a leap day that never was.
var sheetEpoch = time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)

const (
	firstSheetDay = 61
	lastSheetDay  = 2958465
	dayMillis     = 24 * 60 * 60 * 1000

	clockLayout    = "15:04:05.999999999"
	dateTimeLayout = time.DateOnly + "T" + clockLayout
)

// numberCell reads a stored number, which its format may show as a date.
func numberCell(stored string, display *string, date1904 bool) Cell {
	x, err := strconv.ParseFloat(stored, 64)
	if err != nil || math.IsInf(x, 0) || math.IsNaN(x) {
		return Cell{Text: stored}
	}
	c := Cell{Text: formatFloat(x, 64), Kind: Number, display: display}
	if n, err := strconv.ParseInt(stored, 10, 64); err == nil {
		c.Text = strconv.FormatInt(n, 10) // ids past 2^53, as programs write them
	}
	switch {
	case display == nil || x < 0:
	case strings.Trim(*display, "0") == "" && len(c.Text) < len(*display) && x == math.Trunc(x):
		return Cell{Text: (*display)[len(c.Text):] + c.Text} // a postcode's leading zeros
	case showsTime(*display) && x <= lastSheetDay:
		if date1904 && x >= 1 {
			x += 1462
		}
		t := time.UnixMilli(sheetEpoch.UnixMilli() + int64(math.Round(x*dayMillis))).UTC()
		switch {
		case x < 1:
			c.Text, c.Kind = t.Format(clockLayout), Time
		case x >= firstSheetDay && x == math.Trunc(x):
			c.Text, c.Kind = t.Format(time.DateOnly), Time
		case x >= firstSheetDay:
			c.Text, c.Kind = t.Format(dateTimeLayout), Time
		}
	}
	return c
}

// formatFloat is the shortest spelling that reads back as x, in JSON's manner.
func formatFloat(x float64, bits int) string {
	if size := math.Abs(x); size != 0 && (size < 1e-6 || size >= 1e21) {
		return strconv.FormatFloat(x, 'e', -1, bits)
	}
	return strconv.FormatFloat(x, 'f', -1, bits)
}

// sheetNumber returns a cell as a stored number and its format, unless a
// spreadsheet would change it: a long id, a time zone, a date before 1900.
func sheetNumber(c Cell) (stored, display string, ok bool) {
	if c.display != nil {
		display = *c.display
	}
	if c.Kind == Number {
		x, err := strconv.ParseFloat(c.Text, 64)
		digits := strings.TrimPrefix(c.Text, "-")
		longID := len(digits) > sheetDigits && !strings.ContainsAny(digits, ".eE")
		if display == "" && math.Abs(x) >= 1e11 && x == math.Trunc(x) {
			display = "0" // or it shows as 1E+11
		}
		return c.Text, display, err == nil && !longID
	}
	for _, form := range [][2]string{{time.DateOnly, dateDisplay}, {dateTimeLayout, dateTimeDisplay}, {clockLayout, clockDisplay}} {
		t, err := time.Parse(form[0], c.Text)
		if err != nil {
			continue
		}
		origin, first := sheetEpoch, float64(firstSheetDay)
		if form[0] == clockLayout {
			origin, first = t.Truncate(24*time.Hour), 0
		}
		if display == "" {
			display = form[1]
		}
		x := float64(t.UnixMilli()-origin.UnixMilli()) / dayMillis
		return formatFloat(x, 64), display, x >= first && t.Nanosecond()%1e6 == 0
	}
	return "", "", false
}
