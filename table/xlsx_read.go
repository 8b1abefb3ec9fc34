package table

import (
	"archive/zip"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
)

// The workbook is read here, not by excelize, whose row iterator hides each
// cell's type, rounds values as they are displayed, and ends without an error
// on a damaged sheet.

type workbook struct {
	parts        map[string]*zip.File // by lower-case name
	strings      []string
	displays     []*string // the number format of each cell style; nil for General
	date1904     bool
	uncalculated bool // its formulas' values may be placeholders
	sheets       []sheetEntry
}

type sheetEntry struct {
	Name  string `xml:"name,attr"`
	State string `xml:"state,attr"`
	ID    string `xml:"id,attr"`
	part  string
}

func readWorkbook(in *input, file *io.SectionReader, o *Options) ([]*Source, error) {
	w, err := openWorkbook(in, file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.name(), err)
	}
	var sources []*Source
	var names []string
	wanted := slices.DeleteFunc(slices.Clone(o.Sheets), func(name string) bool { return name == "*" })
	all := len(wanted) < len(o.Sheets)
	for _, sheet := range w.sheets {
		names = append(names, strconv.Quote(sheet.Name))
		n := len(wanted)
		wanted = slices.DeleteFunc(wanted, func(name string) bool {
			return strings.EqualFold(strings.TrimSpace(name), strings.TrimSpace(sheet.Name))
		})
		hidden := sheet.State == "hidden" || sheet.State == "veryHidden"
		if len(wanted) == n && !all && (o.Sheets != nil || hidden) {
			continue
		}
		s := &Source{Name: in.name(), format: XLSX}
		if len(w.sheets) > 1 {
			s.Name += "[" + sheet.Name + "]"
		}
		if err := w.readSheet(s, in, sheet.part, o); err != nil {
			return nil, err
		}
		sources = append(sources, s)
	}
	if len(wanted) > 0 || sources == nil {
		return nil, fmt.Errorf("%s: no sheet to read; --sheet takes one of %s", in.name(), strings.Join(names, ", "))
	}
	if o.Sheets == nil {
		sources = mainSheets(sources, o)
	}
	return sources, nil
}

// mainSheets picks the sheet that most looks like the table, and those that
// continue it. Workbooks also hold notes, summaries and pivot tables.
func mainSheets(sheets []*Source, o *Options) []*Source {
	rank := func(s *Source) []int {
		named, cells := 0, 0
		for _, p := range s.profiles {
			cells += p.filled
			if p.filled > 0 && knownName(p.name, o.Expect) {
				named = 1
			}
		}
		return []int{named, cells}
	}
	main := slices.MaxFunc(sheets, func(a, b *Source) int { return slices.Compare(rank(a), rank(b)) })
	names := map[string]bool{}
	for _, p := range main.profiles {
		names[p.key()] = true
	}
	var kept []*Source
	for _, s := range sheets {
		shared := len(s.where(func(p *profile) bool { return names[p.key()] }))
		if s == main || rank(s)[0] == rank(main)[0] && rank(s)[1] > 0 && shared*2 > len(main.Columns) {
			kept = append(kept, s)
		} else if rank(s)[1] > 0 {
			main.notes = append(main.notes, fmt.Sprintf("the sheet %s has other columns and is left out; --sheet chooses sheets", s.Name[strings.LastIndex(s.Name, "["):]))
		}
	}
	return kept
}

func openWorkbook(in *input, file *io.SectionReader) (*workbook, error) {
	archive, err := zip.NewReader(file, file.Size())
	if err != nil {
		return nil, fmt.Errorf("the workbook is damaged or cut off: %w", err)
	}
	w := &workbook{parts: map[string]*zip.File{}}
	var unpacked uint64 // archive/zip holds each part to the size that it declares
	for _, part := range archive.File {
		w.parts[strings.ToLower(strings.ReplaceAll(part.Name, `\`, "/"))] = part
		unpacked += min(part.UncompressedSize64, 2*maxUnpacked)
	}
	if err := in.checkUnpacked(unpacked, file.Size()); err != nil {
		return nil, err
	}
	if w.parts["xl/workbook.xml"] == nil {
		return nil, errors.New("this zip archive is not an .xlsx workbook; unpack it, or save it as .xlsx")
	}
	var book struct {
		Properties struct {
			Date1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Calculation struct {
			OnLoad bool `xml:"fullCalcOnLoad,attr"`
		} `xml:"calcPr"`
		Sheets []sheetEntry `xml:"sheets>sheet"`
	}
	var links struct {
		List []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:"Type,attr"`
			Target string `xml:"Target,attr"`
		} `xml:"Relationship"`
	}
	err = cmp.Or(w.unmarshal("xl/workbook.xml", &book), w.unmarshal("xl/_rels/workbook.xml.rels", &links))
	w.date1904, w.uncalculated = book.Properties.Date1904, book.Calculation.OnLoad
	worksheets := map[string]string{}
	for _, link := range links.List {
		part, absolute := strings.CutPrefix(link.Target, "/")
		if !absolute {
			part = path.Join("xl", part)
		}
		switch kind := path.Base(link.Type); {
		case kind == "worksheet":
			worksheets[link.ID] = part
		case kind == "sharedStrings" && w.strings == nil:
			err = cmp.Or(err, w.readStrings(part))
		case kind == "styles" && w.displays == nil:
			err = cmp.Or(err, w.readStyles(part))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the workbook is damaged: %w", err)
	}
	for _, sheet := range book.Sheets {
		if sheet.part = worksheets[sheet.ID]; sheet.part != "" {
			delete(worksheets, sheet.ID)
			w.sheets = append(w.sheets, sheet)
		}
	}
	return w, nil
}

// An xmlPart decodes one file of the archive. No element between two calls of
// renew may pass the limit on rows.
type xmlPart struct {
	*xml.Decoder
	budget *io.LimitedReader
}

func (w *workbook) open(name string) (xmlPart, error) {
	part := w.parts[strings.ToLower(name)]
	if part == nil {
		return xmlPart{}, fmt.Errorf("it lacks %s", name)
	}
	r, err := part.Open() // holds nothing that needs closing
	budget := &io.LimitedReader{R: r, N: maxRowBytes}
	return xmlPart{xml.NewDecoder(budget), budget}, err
}

func (p xmlPart) renew() { p.budget.N = maxRowBytes }

func (p xmlPart) token() (xml.Token, error) {
	token, err := p.Token()
	if err != nil && p.budget.N == 0 {
		err = fmt.Errorf("a row is longer than the limit of %d MB", maxRowBytes>>20)
	}
	return token, err
}

// seek moves past the next start tag with the given name.
func (p xmlPart) seek(name string) (xml.StartElement, error) {
	for p.renew(); ; {
		token, err := p.token()
		if start, ok := token.(xml.StartElement); err != nil || ok && start.Name.Local == name {
			return start, err
		}
	}
}

// text returns the value of the cell or shared string that has just started:
// what its <v> and <t> hold, less the reading hints of East Asian text.
func (p xmlPart) text() (value, formula string, _ error) {
	var text []byte
	element, inHint := "", false
	for depth := 1; depth > 0; {
		token, err := p.token()
		if err != nil {
			return "", "", err
		}
		switch t := token.(type) {
		case xml.StartElement:
			depth++
			element, inHint = t.Name.Local, inHint || t.Name.Local == "rPh"
		case xml.EndElement:
			depth--
			element, inHint = "", inHint && t.Name.Local != "rPh"
		case xml.CharData:
			if element == "f" {
				formula = string(t)
			} else if (element == "v" || element == "t") && !inHint {
				text = append(text, t...)
			}
		}
	}
	return unescapeCell(string(text)), formula, nil
}

func attribute(start xml.StartElement, name string) string {
	for _, a := range start.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func (w *workbook) unmarshal(name string, v any) error {
	part, err := w.open(name)
	if err != nil {
		return err
	}
	return part.Decode(v)
}

func (w *workbook) readStrings(name string) error {
	part, err := w.open(name)
	for err == nil {
		if _, err = part.seek("si"); err == nil {
			var text string
			text, _, err = part.text()
			w.strings = append(w.strings, text)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (w *workbook) readStyles(name string) error {
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var styles struct {
		Formats []format `xml:"numFmts>numFmt"`
		Cells   []format `xml:"cellXfs>xf"`
	}
	err := w.unmarshal(name, &styles)
	custom := map[int]string{}
	for _, f := range styles.Formats {
		custom[f.ID] = f.Code
	}
	w.displays = make([]*string, len(styles.Cells))
	for i, style := range styles.Cells {
		if code := cmp.Or(custom[style.ID], builtInDisplay(style.ID)); code != "" && !strings.EqualFold(code, "General") {
			w.displays[i] = &code
		}
	}
	return err
}

func (w *workbook) readSheet(s *Source, in *input, name string, o *Options) error {
	part, err := w.open(name)
	if err != nil {
		return fmt.Errorf("%s: the workbook is damaged: %w", s.Name, err)
	}
	line := 0
	next := func(s *Source) (Row, error) {
		for {
			row, err := w.row(part, &line)
			if err != nil && !errors.Is(err, io.EOF) {
				err = s.errorAt(line, "the sheet is damaged: %w", err)
			}
			if row.offset = in.consumed.Load(); err != nil || !row.blank() {
				return row, err
			}
		}
	}
	rows, err := sample(s, next)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	first, err := s.findHeader(rows, o)
	if err != nil {
		return err
	}
	rows = slices.DeleteFunc(rows, func(r Row) bool { return r.Line < first.line || r.Line == first.line && first.header })
	for _, row := range rows {
		s.Columns = append(s.Columns, make([]string, max(len(row.Cells)-len(s.Columns), 0))...)
	}
	s.profile(rows)
	s.empty = len(rows) == 0
	rest := replay(rows, next)
	var held Row
	previous := first.line
	s.next = func(s *Source) (row Row, err error) {
		if held.Cells == nil {
			if held, err = rest(s); err != nil {
				return Row{}, err
			}
		}
		if previous++; len(s.Columns) == 1 && previous < held.Line {
			return Row{Line: previous, offset: held.offset}, nil // in one column, a gap is a blank text
		}
		row, held, previous = held, Row{}, held.Line
		if len(row.Cells) > len(s.Columns) {
			return Row{}, s.errorAt(row.Line, "column %s has a value but no name; name it in the header", columnLetters(len(row.Cells)-1))
		}
		return row, nil
	}
	return nil
}

func (w *workbook) row(part xmlPart, line *int) (Row, error) {
	start, err := part.seek("row")
	if err != nil {
		return Row{}, err
	}
	number, _ := strconv.Atoi(attribute(start, "r"))
	if *line = max(number, *line+1); *line > sheetRows {
		return Row{}, errors.New("it has more rows than a sheet can")
	}
	row := Row{Line: *line}
	for column := 0; ; {
		token, err := part.token()
		if end, ok := token.(xml.EndElement); err != nil || ok && end.Name.Local == "row" {
			return row, err
		}
		start, ok := token.(xml.StartElement)
		if !ok || start.Name.Local != "c" {
			continue
		}
		column = max(columnNumber(attribute(start, "r")), column+1)
		text, formula, err := part.text()
		if err != nil {
			return Row{}, err
		}
		if text == "" && (formula == "" || attribute(start, "t") == "str") {
			continue
		}
		if column > maxColumns {
			return Row{}, errors.New("it has more columns than a sheet can")
		}
		for len(row.Cells) < column {
			row.Cells = append(row.Cells, Cell{Kind: Null})
		}
		if text == "" || text == "0" && formula != "" && w.uncalculated {
			// pandas saves a post that starts with = as a formula, with no value or 0.
			row.Cells[column-1] = Cell{Text: "=" + formula}
		} else if row.Cells[column-1], err = w.cell(start, text); err != nil {
			return Row{}, err
		}
	}
}

func (w *workbook) cell(start xml.StartElement, text string) (Cell, error) {
	switch attribute(start, "t") {
	case "s":
		i, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil || i < 0 || i >= len(w.strings) {
			return Cell{}, fmt.Errorf("it refers to the missing string %.20q", text)
		}
		return Cell{Text: w.strings[i]}, nil
	case "b":
		return Cell{Text: strconv.FormatBool(text == "1" || text == "true"), Kind: Bool}, nil
	case "d":
		return Cell{Text: text, Kind: Time}, nil
	case "", "n":
		var display *string
		if style, _ := strconv.Atoi(attribute(start, "s")); style >= 0 && style < len(w.displays) {
			display = w.displays[style]
		}
		return numberCell(text, display, w.date1904), nil
	}
	return Cell{Text: text}, nil
}
