package table

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

// checkRows reads content, which may be refused, and checks that whatever is
// accepted comes out as one valid JSON object for each row.
func checkRows(t *testing.T, content string, format Format) []Row {
	r, err := openAs(t, "-", content, Options{Format: format})
	if err != nil {
		return nil
	}
	var out bytes.Buffer
	w := must(NewWriter(&out, "", JSONArray, r, nil))
	rows, _ := readAll(r)
	for _, row := range rows {
		must(0, w.Write(row, nil))
	}
	must(0, w.Close())
	var objects []map[string]json.RawMessage
	if err := json.Unmarshal([]byte(strictJSON(out.String())), &objects); err != nil || len(objects) != len(rows) {
		t.Fatalf("%d rows became %s: %v", len(rows), &out, err)
	}
	for _, s := range r.Sources {
		text, _ := s.TextField("")
		if label, _ := s.LabelField("", nil, text); label.Found() && label == text {
			t.Fatal("one column is both texts and labels")
		}
	}
	return rows
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{clean, tabbed, "sep=;\nTitle\n\na;b\r\"1\n\"\"\";2", "\xff\xfea\x00", "one, two\n\n",
		"__label__a b\n", "meta\t1\tpositive\na\tEng\n\nmeta\t2\n"} {
		f.Add(seed, true)
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, content string, named bool) {
		checkRows(t, content, map[bool]Format{true: CSV}[named])
	})
}

func FuzzSplitterAgainstEncodingCSV(f *testing.F) {
	f.Add(clean)
	f.Add("a,\"b\n\"\"c\"\"\",\n\"\",d,e")
	f.Fuzz(func(t *testing.T, content string) {
		reference := csv.NewReader(strings.NewReader(content))
		reference.FieldsPerRecord = -1
		want, err := reference.ReadAll()
		if err != nil || strings.Contains(content, "\r") || strings.ToValidUTF8(content, "") != content || len(content) > maxColumns {
			return // here the two differ on purpose
		}
		s, p := &Source{}, splitter{separator: ",", quoted: true}
		lines := newLines(s, &input{}, strings.NewReader(content))
		for _, cells := range want {
			row := must(p.record(s, lines))
			for len(row.Cells) == 1 && row.Cells[0].Text == "" && !p.quotedCell { // encoding/csv skips empty lines
				row = must(p.record(s, lines))
			}
			if p.quotedCell = false; !slices.Equal(row.Cells, textCells(cells)) {
				t.Fatalf("got %v, want %q", row.Cells, cells)
			}
		}
	})
}

func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`{"a":"b\"","c":{"d":[1,{"e":null}]},"f":-1e3}`, `[{"a":NaN},"b"]`, `{"data":[{"text":"a"}]}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		for _, row := range checkRows(t, content, JSONLines) {
			var want map[string]json.RawMessage
			if json.Unmarshal([]byte(row.object), &want) != nil {
				continue // it has NaN; checkRows has checked the rest
			}
			for key, value := range want {
				if i, ok := row.Source.keys[key]; ok && row.Cells[i] != jsonCell(string(value)) {
					t.Fatalf("%s: got %v, want %s", key, row.Cells[i], value)
				}
			}
		}
	})
}

func FuzzWorkbook(f *testing.F) {
	f.Add(`<sheetData><row r="2"><c r="B2" t="s"><v>0</v></c><c s="1"><v>46085.5</v></c><c t="inlineStr"><is><t>_x000A_</t></is></c></row></sheetData>`,
		`<sst><si><r><t>a</t></r><rPh><t>b</t></rPh></si></sst>`,
		`<s><numFmts><numFmt numFmtId="164" formatCode="[h]:mm"/></numFmts><cellXfs><xf numFmtId="164"/><xf numFmtId="22"/></cellXfs></s>`)
	f.Fuzz(func(t *testing.T, sheet, shared, styles string) { checkRows(t, rawWorkbook(sheet, shared, styles), "") })
}

func FuzzParquet(f *testing.F) {
	f.Add(typedParquet())
	f.Add(wordParquet("a", "b", "c"))
	f.Fuzz(func(t *testing.T, content string) {
		checkRows(t, content, "")
		if r, err := openAs(t, "-", content, Options{}); err == nil {
			_, _ = convert(r, "a.parquet", scoreColumns, scoreCells...) // it may refuse, but not crash
		}
	})
}
