package table

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	must(0, flag.Set("rapid.seed", "1"))
	must(0, flag.Set("rapid.nofailfile", "true"))
	os.Exit(m.Run())
}

var (
	scoreColumns = []Column{{"sentiment", Text}, {"p", Number}}
	scoreCells   = []Cell{{Text: "good"}, {Text: "0.5", Kind: Number}}
)

func TestOutputFollowsTheInput(t *testing.T) {
	for _, c := range []struct {
		file, content, output, want string
		options                     Options
	}{
		{"a.csv", "text;n\r\na;1,5\r\n", "", "text;n;sentiment;p\r\na;1,5;good;0,5\r\n", Options{}},
		{"a.csv", "text;n\na;1,5\n", "b.jsonl", `{"text":"a","n":"1,5","sentiment":"good","p":0.5}` + "\n", Options{}},
		{"a.csv", "text,n\na,\"1,500\"\n", "", "text,n,sentiment,p\na,\"1,500\",good,0.5\n", Options{}},
		{"a.csv", "\ufefftext\né\n", "b.csv", "\ufefftext,sentiment,p\né,good,0.5\n", Options{}},
		{"a.csv", "text\n\xe9\n", "b.csv", "\ufefftext,sentiment,p\né,good,0.5\n", Options{Encoding: "latin1"}},
		{"a.tsv", "id\ttext\n007\t\"a\" b\n", "", "id\ttext\tsentiment\tp\n007\t\"a\" b\tgood\t0.5\n", Options{}},
		{"a.tsv", "id\ttext\n007\t\"a\" b\n", "b.csv", "id,text,sentiment,p\n007,\"\"\"a\"\" b\",good,0.5\n", Options{}},
		{"a.txt", "=a\n", "", "text\tsentiment\tp\n=a\tgood\t0.5\n", Options{}},
		{"a.csv", "text,Sentiment,\na,b,\n", "", "text,Sentiment,,sentiment_2,p\na,b,,good,0.5\n", Options{}},
		{"a.csv", "text,x,x,\na,b,c,d\n", "b.jsonl", `{"text":"a","x":"b","x_3":"c","column_4":"d","sentiment":"good","p":0.5}` + "\n", Options{}},
		{"a.csv", "1,a\n", "", "column_1,column_2,sentiment,p\n1,a,good,0.5\n", Options{NoHeader: true}},
		{"a.jsonl", `{"n": 1.10, "text":"\u00e9","x":{"b":[]} }` + "\n{ }", "",
			`{"n": 1.10, "text":"\u00e9","x":{"b":[]},"sentiment":"good","p":0.5}` + "\n" + `{"sentiment":"good","p":0.5}` + "\n", Options{}},
		{"a.jsonl", `{"text":"a","x":NaN}`, "", `{"text":"a","x":NaN,"sentiment":"good","p":0.5}` + "\n", Options{}},
		{"a.json", "[{\n\"x\":NaN,\"y\":-Infinity}]", "b.csv", "x,y,sentiment,p\n,-Infinity,good,0.5\n", Options{}},
		{"a.json", "[{\n\"text\": \"a\"\n}, \"b\"]", "", "[\n" + `{"text":"a","sentiment":"good","p":0.5},` + "\n" + `{"text":"b","sentiment":"good","p":0.5}` + "\n]\n", Options{}},
	} {
		if got, err := convert(must(openAs(t, c.file, c.content, c.options)), c.output, scoreColumns, scoreCells...); got != c.want {
			t.Errorf("%q: got %q, %v; want %q", c.content, got, err, c.want)
		}
	}
}

func TestFilesAreJoinedByColumnName(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "posts [new]")
	must(0, os.Mkdir(dir, 0o700))
	save(t, dir, "1.csv", "id,text\n1,a\n")
	save(t, dir, "2.csv", "Text ;lang;ID\nb;sl;2\n")
	save(t, dir, "3.jsonl", `{"text":"c","id":3}`)
	r := must(Open(t.Context(), []string{filepath.Join(dir, "*")}, Options{}))
	defer r.Close()
	if got := must(convert(r, "", nil)); got != "id,text,lang\n1,a,\n2,b,sl\n3,c,\n" {
		t.Fatalf("got %q", got)
	}
}

func TestLateJSONKeysAreNeverLost(t *testing.T) {
	content := strings.Repeat(`{"text":"a"}`+"\n", 2*sampleRows) + `{"sentiment":"mine","text":"b"}`
	got := must(convert(must(openAs(t, "a.jsonl", content, Options{})), "b.csv", scoreColumns, scoreCells...))
	if !strings.HasPrefix(got, "text,sentiment,sentiment_2,p\na,,good") || !strings.HasSuffix(got, "\nb,mine,good,0.5\n") {
		t.Errorf("got %.50q ... %q", got, got[len(got)-50:])
	}
	_, err := convert(must(openAs(t, "-", content, Options{})), "b.csv", nil)
	wantError(t, err, "line 2001", `"sentiment"`)
}

func TestNoAddedCellStartsAFormula(t *testing.T) {
	for label, want := range map[string]string{"=1+1": "'=1+1", "+": "'+", "-x": "'-x", "@a": "'@a", "-1": "-1"} {
		got := must(convert(must(openAs(t, "a.csv", "text\na\n", Options{})), "", scoreColumns[:1], Cell{Text: label}))
		if got != "text,sentiment\na,"+want+"\n" {
			t.Errorf("got %q", got)
		}
	}
}

var awkwardCell = rapid.OneOf(rapid.String(), rapid.Custom(func(t *rapid.T) string {
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{
		`"`, ",", ";", "\t", "|", "\n", "\r\n", "\r", " ", `\`, "=", "@", "-", "_x000A_", "_x005F", "\x1b", "<&>",
		"007", "1764000000000000001", "2026-03-04", "1,5", "1E5", `{"a":[1]}`, "text", "é", "😀",
	}), 0, 4).Draw(t, "parts"), "")
}))

func TestCellsPassThroughEveryFormat(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		want := [][]string{{"id", "text", "other"}}
		for _, cells := range rapid.SliceOfN(rapid.SliceOfN(awkwardCell, 2, 2), 1, 5).Draw(t, "rows") {
			want = append(want, append([]string{"00123456789012345678"}, cells...))
		}
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.Comma = rapid.SampledFrom([]rune(",;|\t")).Draw(t, "separator")
		must(0, w.WriteAll(want))

		path := save(t, dir, "in.csv", text.String())
		formats := rapid.SampledFrom([]string{"csv", "tsv", "jsonl", "json", "xlsx", "parquet", "csv.gz", "jsonl.zst"})
		for _, format := range rapid.SliceOfN(formats, 1, 3).Draw(t, "formats") {
			r := must(Open(t.Context(), []string{path}, Options{}))
			content := must(convert(r, "out."+format, nil))
			r.Close()
			path = save(t, dir, "out."+format, content)
		}
		r := must(Open(t.Context(), []string{path}, Options{}))
		defer r.Close()
		got := [][]string{r.Sources[0].Columns}
		for _, row := range must(readAll(r)) {
			got = append(got, []string{row.cell(0).Text, row.cell(1).Text, row.cell(2).Text})
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestJSONValuesPassThrough(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		nested := rapid.MapOfN(awkwardCell, rapid.SliceOfN(awkwardCell, 0, 2), 0, 2).Draw(t, "nested")
		line := must(json.Marshal(map[string]any{"id": rapid.Uint64().Draw(t, "id"), "text": awkwardCell.Draw(t, "text"), "x": nested}))
		r := must(Open(t.Context(), []string{save(t, dir, "a.jsonl", string(line))}, Options{}))
		defer r.Close()
		var want map[string]json.RawMessage
		must(0, json.Unmarshal(line, &want))
		if row := must(r.Read()); row.object != string(line) || row.Cells[0].Text != string(want["id"]) || row.Cells[2].Text != string(want["x"]) {
			t.Fatalf("got %v from %s", row, line)
		}
	})
}

func TestWorkbookCellsKeepTheirTypes(t *testing.T) {
	book := excelBook(sheet{"Posts", [][]any{
		{"text", "share", "when", "day", "zip", "id", "ok", "digits"},
		{"=1+1", 0.123456789, time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC), 46085, 123, int64(1764000000000000001), true, "42"},
	}})
	for cell, display := range map[string]string{"B2": "0%", "D2": `d"th" mmmm`, "E2": "00000"} {
		must(0, book.SetCellStyle("Posts", cell, cell, must(book.NewStyle(&excelize.Style{CustomNumFmt: &display}))))
	}
	content := must(book.WriteToBuffer()).String()
	const want = `{"text":"=1+1","share":0.123456789,"when":"2026-03-04T05:06:07","day":"2026-03-04","zip":"00123","id":1764000000000000001,"ok":true,"digits":"42"}` + "\n"
	if got := must(convert(must(openAs(t, "a.xlsx", content, Options{})), "b.jsonl", nil)); got != want {
		t.Errorf("got %s", got)
	}

	copied := must(excelize.OpenReader(strings.NewReader(must(convert(must(openAs(t, "a.xlsx", content, Options{})), "", nil)))))
	shown := []string{"=1+1", "12%", "2026-03-04 05:06:07", "4th March", "00123", "1764000000000000001", "TRUE", "42"}
	if got := must(copied.GetRows("Sheet1"))[1]; !slices.Equal(got, shown) {
		t.Errorf("the copy shows %q", got)
	}
	for _, cell := range []string{"A2", "E2", "F2", "H2"} {
		if must(copied.GetCellType("Sheet1", cell)) != excelize.CellTypeInlineString || must(copied.GetCellFormula("Sheet1", cell)) != "" {
			t.Errorf("%s is not text", cell)
		}
	}
}

func TestFormulaWithNoValueIsItsText(t *testing.T) {
	const sheet = `<sheetData><row><c t="inlineStr"><is><t>text</t></is></c></row>` +
		`<row><c><f>) so happy</f><v/></c></row><row><c t="str"><f>""</f><v/></c></row><row><c><f>1+1</f><v>2</v></c></row>` +
		`<row><c><f>(</f><v>0</v></c></row></sheetData>`
	got := must(readTexts(must(openAs(t, "a.xlsx", rawWorkbook(sheet, "", "<s/>"), Options{}))))
	if !slices.Equal(got, []string{"=) so happy", "", "2", "=("}) {
		t.Errorf("got %q", got)
	}
}

func TestWorkbookLimits(t *testing.T) {
	var out bytes.Buffer
	e := must(newXLSXEncoder(&out, []string{"text"}, 0)).(*xlsxEncoder)
	e.maxRows = 3
	want := []string{"a", "b", "c", "d", strings.Repeat("é", sheetCellUnits)}
	for _, text := range want {
		must(0, e.write(Row{}, []Cell{{Text: text}}))
	}
	must(0, e.close())
	if r := must(openAs(t, "a.xlsx", out.String(), Options{})); len(r.Sources) != 3 || !slices.Equal(must(readTexts(r)), want) {
		t.Errorf("got %d sheets, or other texts", len(r.Sources))
	}
	_, err := convert(must(openAs(t, "a.txt", "a\n"+strings.Repeat("😀", sheetCellUnits/2+1), Options{})), "b.xlsx", nil)
	wantError(t, err, "a.txt, line 2", "32767 characters")
}

func TestSampleShowsItsTexts(t *testing.T) {
	r := must(openAs(t, "a.csv", "id,text\n1,a text to be labelled\n", Options{}))
	var out bytes.Buffer
	must(0, r.WriteSample(&out, "b.xlsx", []Picked{{Row: must(r.Read()), Text: must(r.Sources[0].TextField(""))}}))
	book := must(excelize.OpenReader(&out))
	if id, text := must(book.GetColWidth("Sheet1", "A")), must(book.GetColWidth("Sheet1", "B")); text < 4*id {
		t.Errorf("the columns are %g and %g wide", id, text)
	}
}
