package dates

import (
	"strings"
	"sync"
	"unicode/utf8"
)

// zones holds hours east of UTC, for the names in RFC 822 and others that have one meaning.
var zones = map[string]int{
	"ut": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "mez": 1, "mesz": 2,
	"eet": 2, "eest": 3, "msk": 3, "jst": 9, "kst": 9, "aest": 10, "aedt": 11,
	"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7,
}

// months maps each month's names, and every start of three letters or more
// that no other month shares, to its number.
var months = sync.OnceValue(func() map[string]int {
	numbers := map[string]int{}
	for i, names := range []string{
		"january januar januara jänner januari januarja janvier enero janeiro gennaio январь января јануара",
		"february februar februara februari februarja février fevrier febrero fevereiro febbraio февраль февраля фебруара",
		"march märz maerz mrz maart mrt marec marca marta mars marzo março март марта",
		"april aprila avril abril aprile апрель апреля априла",
		"may mai mei maj maja mayo maio maggio май мая маја",
		"june juna juni junij junija juin junio junho giugno июнь июня јуна",
		"july jula juli julij julija juillet julio julho luglio июль июля јула",
		"august augusta augustus augusti avgust avgusta août aout agosto август августа",
		"september septembra septembre septiembre setembro settembre сентябрь сентября septembar септембар септембра",
		"october oktober oktobra octobre octubre outubro ottobre октябрь октября oktobar октобар октобра",
		"november novembra novembre noviembre novembro ноябрь ноября novembar новембар новембра",
		"december dezember decembra décembre decembre diciembre dezembro dicembre декабрь декабря decembar децембар децембра", //nolint:misspell // French
	} {
		for name := range strings.FieldsSeq(names) {
			for end := range name + " " {
				start := name[:end]
				if known, ok := numbers[start]; ok && known != i+1 {
					numbers[start] = 0
				} else if utf8.RuneCountInString(start) >= 3 {
					numbers[start] = i + 1
				}
			}
		}
	}
	return numbers
})

// croatianMonths count only whole, and after a day with a dot. In Polish and
// Czech, much the same words are the month after: "3 listopada" is in November.
var croatianMonths = map[string]int{
	"siječnja": 1, "veljače": 2, "ožujka": 3, "travnja": 4, "svibnja": 5, "lipnja": 6,
	"srpnja": 7, "kolovoza": 8, "rujna": 9, "listopada": 10, "studenoga": 11, "studenog": 11, "prosinca": 12,
}

// missing reports whether a cell is how some program writes no value.
func missing(text string) bool {
	if len(text) > 4 {
		return false
	}
	switch strings.ToLower(text) {
	case "", "-", "0", "na", "n/a", "#n/a", "nan", "nat", "null", "none", `\n`:
		return true
	}
	return false
}
