package table

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// A guess is the head of a file as one separator splits it.
type guess struct {
	dialect
	rows  []Row   // that are not blank
	width int     // the commonest number of cells
	share float64 // of the rows that have that width
	named int     // the index of a row with known column names, or -1
	// tooWide is set if the first row has more cells than a table may.
	tooWide error
}

var excelSeparatorLine = pattern(`^"?sep=([,;\t|])"?\s*$`)

// guessDialect picks the separator, and reports whether the text is a table at all.
func guessDialect(s *Source, lines *pieces, declared Format, o *Options) (guess, bool) {
	// A tie goes to the earlier one: texts and numbers hold the later ones by chance.
	separators := []string{"\t", ";", "|", ","}
	if len(lines.head) > 0 {
		if match := excelSeparatorLine().FindStringSubmatch(lines.head[0].body()); match != nil {
			separators, declared, lines.head = match[1:], CSV, lines.head[1:]
		}
	}
	var guesses []guess
	for _, separator := range separators {
		guesses = append(guesses, trySeparator(s, lines, separator, separator == "\t", o))
	}
	// A header of known names settles it, even if most rows are broken.
	best := slices.MinFunc(guesses, func(a, b guess) int {
		return cmp.Or(cmp.Compare(a.namedLine(), b.namedLine()), cmp.Compare(b.share, a.share))
	})
	single := trySeparator(s, lines, "", declared == TSV, o)
	for _, g := range guesses { // Such a table must not pass for one column.
		if !g.spaced && (declared == CSV || g.separator == "\t") {
			single.tooWide = cmp.Or(single.tooWide, g.tooWide)
		}
	}
	firstSplits := len(best.rows) > 0 && len(best.rows[0].Cells) > 1
	even := best.share >= 0.95 && len(best.rows) > 1

	if declared == Lines && o.HeaderRow == 0 && !o.Labelled && len(o.Expect) == 0 && (best.spaced || best.share < 0.5) {
		return single, false // its name says plain text, and its commas are those of sentences
	}
	if declared == CSV || declared == TSV || len(o.Expect) > 0 || o.NoHeader || o.HeaderRow > 0 || o.Labelled {
		switch {
		case best.named >= 0 && (single.named != 0 || best.named <= 2):
			return best, true
		case single.named == 0:
			return single, true
		case best.spaced && even && firstSplits, !best.spaced && (firstSplits || best.share >= 0.6):
			return best, true
		}
		return single, declared == CSV || declared == TSV || o.HeaderRow > 0
	}

	// Nothing says that this is a table, and sentences hold commas too.
	switch {
	case best.named == 0 && !best.spaced, best.named >= 0 && best.fitsBelow(best.named) && (best.named == 0 || !best.spaced):
		return best, true
	case even && !best.spaced && firstSplits:
		evidence := headerEvidence(best.rows[0], best.rows[1:])
		return best, evidence > 0 || evidence < 0 && declared != Lines
	}
	return single, declared != Lines && len(single.rows) > 0 && nameKey(single.rows[0].Cells[0].Text) == "text"
}

func (g guess) namedLine() uint {
	if g.named < 0 {
		return ^uint(0)
	}
	return uint(g.rows[g.named].Line)
}

// fitsBelow reports whether rows follow row i, nearly all as wide as it.
func (g guess) fitsBelow(i int) bool {
	same := 0
	for _, row := range g.rows[i+1:] {
		if len(row.Cells) == len(g.rows[i].Cells) {
			same++
		}
	}
	return same > 0 && same*10 >= len(g.rows[i+1:])*9
}

// trySeparator splits the head. Much published TSV has no quoting, so with
// wary set, quotes count only if they are used, and used by CSV's rules alone.
func trySeparator(s *Source, lines *pieces, separator string, wary bool, o *Options) guess {
	d := dialect{separator: separator, quoted: o.Quotes == nil || *o.Quotes}
	g, strict := split(s, lines, d)
	if wary && o.Quotes == nil && !strict {
		d.quoted = false
		g, _ = split(s, lines, d)
	}
	if separator != "" && separator != "\t" && allSpaced(lines, separator) {
		d.spaced = true
		g, _ = split(s, lines, d)
	}
	g.named = namedRow(g.rows, o.Expect)
	if g.named >= 0 && separator != "" && len(g.rows[g.named].Cells) == 1 {
		g.named = -1
	}
	return g
}

// allSpaced reports whether a space follows each separator in the first line that has one.
func allSpaced(lines *pieces, separator string) bool {
	for _, line := range lines.head {
		if n := strings.Count(line.text, separator); n > 0 {
			// That line may be a title, so the last line has a say too.
			last := lines.head[len(lines.head)-1].text
			return strings.Count(line.text, separator+" ") == n &&
				(strings.Contains(last, separator+" ") || !strings.Contains(last, separator))
		}
	}
	return false
}

func split(s *Source, lines *pieces, d dialect) (g guess, strict bool) {
	g.dialect = d
	p, head, broken := splitter{dialect: d}, lines.preview(), 0
	quotedRows, needed := 0, false
	var err error
	g.rows, err = sample(s, func(s *Source) (Row, error) {
		for {
			at := head.at
			row, err := p.record(s, head)
			if p.quotedCell && err == nil {
				quotedRows++
				p.strayQuote = p.strayQuote || p.hidden >= clearlyRows
				needed = needed || slices.ContainsFunc(row.Cells, func(c Cell) bool { return strings.ContainsAny(c.Text, "\"\t\r\n") })
			}
			if p.quotedCell = false; errors.Is(err, errQuote) && broken < 20 {
				broken, head.at = broken+1, at+1
			} else if err != nil || !row.blank() {
				return row, err
			}
		}
	})
	if g.rows == nil && errors.Is(err, errTooWide) {
		g.tooWide = err
	}
	var count int
	g.width, count = commonest(g.rows, func(r Row) int { return len(r.Cells) })
	if g.width > 1 {
		g.share = float64(count) / float64(len(g.rows))
	}
	// A program quotes where it must, or as a habit. A rare text in needless quotes is a quotation.
	return g, (needed || quotedRows*10 > len(g.rows)) && !p.strayQuote && broken == 0
}

// commonest returns the value that most rows give, the larger on a tie, and their number.
func commonest(rows []Row, value func(Row) int) (best, count int) {
	counts := map[int]int{}
	for _, row := range rows {
		v := value(row)
		if counts[v]++; counts[v] > count || counts[v] == count && v > best {
			best, count = v, counts[v]
		}
	}
	return best, count
}

var (
	commaNumber     = pattern(`^[-+]?\d[\d. \x{a0}]*,\d+ ?%?$`)
	pointNumber     = pattern(`^[-+]?\d+\.(\d{1,2}|\d{4,})$`)
	thousandsNumber = pattern(`^[-+]?[1-9]\d{0,2},\d{3}$`)
)

func hasDecimalComma(rows []Row, separator string) bool {
	votes := 0
	for _, row := range rows {
		for _, c := range row.Cells {
			switch text := strings.TrimSpace(c.Text); {
			case len(text) > 24:
			case commaNumber().MatchString(text) && (separator == ";" || !thousandsNumber().MatchString(text)):
				votes++
			case pointNumber().MatchString(text):
				votes--
			}
		}
	}
	return votes > 0
}
