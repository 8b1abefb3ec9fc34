package table

import (
	"archive/zip"
	"bufio"
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/klauspost/compress/flate"
)

// An xlsxEncoder streams rows into the archive. excelize's stream writer would
// cut long cells and replace control characters, both without a word.
type xlsxEncoder struct {
	archive  *zip.Writer
	sheet    *bufio.Writer
	header   []Cell
	widths   string // the <cols> element
	sheets   int
	rows     int // in the current sheet
	maxRows  int
	displays []string // the number format of each style after the first
	styles   map[string]int
	line     []byte
}

const (
	xlsxMain          = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
	xlsxRelationships = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	xlsxPackage       = "http://schemas.openxmlformats.org/package/2006"
	xlsxContent       = "application/vnd.openxmlformats-officedocument.spreadsheetml"
)

func newXLSXEncoder(w io.Writer, names []string, wide int) (encoder, error) {
	if len(names) > maxColumns {
		return nil, fmt.Errorf("a sheet holds at most %d columns; write CSV or Parquet instead", maxColumns)
	}
	e := &xlsxEncoder{archive: zip.NewWriter(w), header: textCells(names), maxRows: sheetRows, styles: map[string]int{}}
	if wide > 0 {
		e.widths = fmt.Sprintf(`<cols><col min="%d" max="%[1]d" width="100" customWidth="1"/></cols>`, wide)
	}
	e.archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, 3) })
	return e, e.startSheet()
}

func (e *xlsxEncoder) startSheet() error {
	e.sheets++
	part, err := e.archive.Create(fmt.Sprintf("xl/worksheets/sheet%d.xml", e.sheets))
	if err != nil {
		return err
	}
	e.sheet, e.rows = bufio.NewWriterSize(part, 64<<10), 0
	fmt.Fprint(e.sheet, xml.Header+`<worksheet xmlns="`+xlsxMain+`"><sheetViews><sheetView workbookViewId="0">`+
		`<pane ySplit="1" topLeftCell="A2" state="frozen"/></sheetView></sheetViews>`+
		`<sheetFormatPr defaultColWidth="20" defaultRowHeight="15"/>`+e.widths+`<sheetData>`)
	return e.write(Row{Source: &Source{Name: "the header"}, Line: 1}, e.header)
}

func (e *xlsxEncoder) endSheet() error {
	fmt.Fprint(e.sheet, `</sheetData></worksheet>`)
	return e.sheet.Flush()
}

func (e *xlsxEncoder) write(row Row, cells []Cell) error {
	if e.rows == e.maxRows {
		if err := cmp.Or(e.endSheet(), e.startSheet()); err != nil {
			return err
		}
	}
	e.rows++
	number := strconv.Itoa(e.rows)
	out := appendAll(e.line[:0], `<row r="`, number, `">`)
	for i, c := range cells {
		if c.Text == "" {
			continue
		}
		out = appendAll(out, `<c r="`, columnLetters(i), number)
		if c.Kind == Number || c.Kind == Time {
			if stored, display, ok := sheetNumber(c); ok {
				out = appendAll(out, `" s="`, strconv.Itoa(e.style(display)), `"><v>`, stored, `</v></c>`)
				continue
			}
		} else if c.Kind == Bool {
			out = appendAll(out, `" t="b"><v>`, map[string]string{"true": "1", "false": "0"}[c.Text], `</v></c>`)
			continue
		}
		if len(c.Text) > sheetCellUnits && len(utf16.Encode([]rune(c.Text))) > sheetCellUnits {
			return row.Errorf("a cell is longer than the %d characters that a spreadsheet holds; write CSV, JSON Lines or Parquet instead", sheetCellUnits)
		}
		// An inline string is never a formula, and the Text format keeps it so when it is edited.
		if startsFormula(c.Text) {
			out = appendAll(out, `" s="`, strconv.Itoa(e.style("@")))
		}
		out = appendEscaped(append(out, `" t="inlineStr"><is><t xml:space="preserve">`...), c.Text)
		out = append(out, `</t></is></c>`...)
	}
	e.line = appendAll(out, `</row>`)
	_, err := e.sheet.Write(e.line)
	return err
}

func appendAll(out []byte, texts ...string) []byte {
	for _, text := range texts {
		out = append(out, text...)
	}
	return out
}

func (e *xlsxEncoder) style(display string) int {
	if display != "" && e.styles[display] == 0 {
		e.displays = append(e.displays, display)
		e.styles[display] = len(e.displays)
	}
	return e.styles[display]
}

func (e *xlsxEncoder) close() error {
	if err := e.endSheet(); err != nil {
		return err
	}
	var types, sheets, links, formats, styles strings.Builder
	for n := 1; n <= e.sheets; n++ {
		fmt.Fprintf(&types, `<Override PartName="/xl/worksheets/sheet%d.xml" ContentType="%s.worksheet+xml"/>`, n, xlsxContent)
		fmt.Fprintf(&sheets, `<sheet name="Sheet%d" sheetId="%[1]d" r:id="rId%[1]d"/>`, n)
		fmt.Fprintf(&links, `<Relationship Id="rId%d" Type="%s/worksheet" Target="worksheets/sheet%[1]d.xml"/>`, n, xlsxRelationships)
	}
	const firstCustomFormat = 164
	for i, display := range e.displays {
		fmt.Fprintf(&formats, `<numFmt numFmtId="%d" formatCode="%s"/>`, firstCustomFormat+i, appendEscaped(nil, display))
		fmt.Fprintf(&styles, `<xf numFmtId="%d" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>`, firstCustomFormat+i)
	}
	const plain = `<xf numFmtId="0" fontId="0" fillId="0" borderId="0"/>`
	for _, part := range [][2]string{
		{"[Content_Types].xml", `<Types xmlns="` + xlsxPackage + `/content-types">` +
			`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
			`<Override PartName="/xl/workbook.xml" ContentType="` + xlsxContent + `.sheet.main+xml"/>` +
			`<Override PartName="/xl/styles.xml" ContentType="` + xlsxContent + `.styles+xml"/>` + types.String() + `</Types>`},
		{"_rels/.rels", `<Relationships xmlns="` + xlsxPackage + `/relationships">` +
			`<Relationship Id="rId1" Type="` + xlsxRelationships + `/officeDocument" Target="xl/workbook.xml"/></Relationships>`},
		{"xl/workbook.xml", `<workbook xmlns="` + xlsxMain + `" xmlns:r="` + xlsxRelationships + `">` +
			`<bookViews><workbookView/></bookViews><sheets>` + sheets.String() + `</sheets></workbook>`},
		{"xl/_rels/workbook.xml.rels", `<Relationships xmlns="` + xlsxPackage + `/relationships">` + links.String() +
			`<Relationship Id="rId0" Type="` + xlsxRelationships + `/styles" Target="styles.xml"/></Relationships>`},
		{"xl/styles.xml", `<styleSheet xmlns="` + xlsxMain + `"><numFmts count="` + strconv.Itoa(len(e.displays)) + `">` + formats.String() + `</numFmts>` +
			`<fonts><font><sz val="11"/><name val="Calibri"/></font></fonts>` +
			`<fills><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>` +
			`<borders><border/></borders><cellStyleXfs>` + plain + `</cellStyleXfs><cellXfs>` + plain + styles.String() + `</cellXfs>` +
			`<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`},
	} {
		w, err := e.archive.Create(part[0])
		if err == nil {
			_, err = io.WriteString(w, xml.Header+part[1])
		}
		if err != nil {
			return err
		}
	}
	return e.archive.Close()
}
