package table

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/sentiglot/sentiglot/internal/testenv"
)

const (
	first  = "Čudovit dan, res lep"
	second = "to ni bilo nič"
	clean  = "id,text\n1,\"" + first + "\"\n2," + second + "\n"
	tabbed = "id\ttext\n1\t" + first + "\n2\t" + second + "\n"
)

var no, yes = false, true

func TestEveryFormGivesTheSameTexts(t *testing.T) {
	fill := strings.NewReplacer("<1>", first, "<2>", second).Replace
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		return must(unicode.UTF16(order, mark).NewEncoder().String(tabbed))
	}
	table := [][]any{{"id", "text"}, {1, first}, {2, second}}
	notes := sheet{"Read me", [][]any{{"These posts were exported on a Monday"}, {"Ask the press office for more"}}}
	for _, c := range []struct {
		name, file, content string
		options             Options
	}{
		{"clean", "a.csv", clean, Options{}},
		{"semicolons", "a.csv", fill("id;text\n1;<1>\n2;<2>"), Options{}},
		{"bars", "a.dat", fill("id|text\n1|<1>\n2|<2>\n"), Options{}},
		{"tabs named csv", "a.csv", tabbed, Options{}},
		{"commas named tsv", "A.TSV", clean, Options{}},
		{"quoted tabs", "a.tsv", fill("id\ttext\n1\t\"<1>\"\n2\t<2>\n"), Options{}},
		{"space after commas", "a.csv", fill("id, text\n1, \"<1>\" \n2, <2>\n"), Options{}},
		{"sep line", "a.csv", fill("sep=;\nid;text\n1;<1>\n2;<2>\n"), Options{}},
		{"CRLF", "a.csv", strings.ReplaceAll(clean, "\n", "\r\n"), Options{}},
		{"CR", "a.csv", strings.ReplaceAll(clean, "\n", "\r"), Options{}},
		{"CR CR LF", "a.csv", strings.ReplaceAll(clean, "\n", "\r\r\n"), Options{}},
		{"UTF-8 mark", "a.csv", "\ufeff" + fill("\"text\",id\n\"<1>\",1\n<2>,2\n"), Options{}},
		{"Excel's Unicode text", "a.txt", utf16(unicode.LittleEndian, unicode.UseBOM), Options{}},
		{"UTF-16 big-endian", "a.csv", utf16(unicode.BigEndian, unicode.UseBOM), Options{}},
		{"UTF-16 unmarked", "a.csv", utf16(unicode.LittleEndian, unicode.IgnoreBOM), Options{Encoding: "utf-16le"}},
		{"code page", "a.csv", must(charmap.Windows1250.NewEncoder().String(clean)), Options{Encoding: "cp1250"}},
		{"DOS code page", "a.csv", must(charmap.CodePage852.NewEncoder().String(clean)), Options{Encoding: "cp852"}},
		{"Python's name of an encoding", "a.csv", "\ufeff" + clean, Options{Encoding: "UTF-8-sig"}},
		{"title", "a.csv", "\"Best\" posts, 2026\n\n" + clean, Options{}},
		{"padded title", "a.csv", "Comments,\n,\n" + clean, Options{}},
		{"export details", "a.csv", "Exported,2026-01-01\nBy,Ana\n\n" + clean, Options{}},
		{"title, unknown language", "a.csv", fill("Adroddiad mis Mai\n\nrhif;sylw\n1;<1>\n2;<2>\n"), Options{}},
		{"header row given", "a.csv", "a,b\n" + clean, Options{HeaderRow: 2}},
		{"no header", "a.csv", fill("1;<1>\n2;<2>\n"), Options{}},
		{"no header, labels", "a.tsv", fill("positive\t<1>\nnegative\t<2>\n"), Options{}},
		{"no header, one column", "a.csv", fill("<1>\n<2>\n"), Options{}},
		{"no header given", "-", fill("x\t<1>\ny\t<2>\n"), Options{NoHeader: true}},
		{"one column", "a.csv", fill("Comentario\n<1>\n<2>\n\n"), Options{}},
		{"pandas index", "a.csv", fill(",text\n0,\"<1>\"\n1,<2>\n"), Options{}},
		{"pandas numbers", "a.csv", fill("0,1\n7,\"<1>\"\n9,<2>\n"), Options{}},
		{"question as header", "a.csv", fill("Timestamp;What did you think of the day?\n2026-01-01 10:00;<1>\n2026-01-02 11:00;<2>\n"), Options{}},
		{"empty rows and columns", "a.csv", fill(";id; Text ;\n;1;<1>;\n;;;\n  \n;2;<2>;\n;;;\n\n"), Options{}},
		{"names beside texts", "a.csv", fill("awdur;sylw\nAna Novak;<1>\nTom Kos;<2>\n"), Options{}},
		{"lines", "a.txt", fill("<1>\r\n<2>\r\n"), Options{}},
		{"lines piped", "-", fill("<1>\n<2>"), Options{}},
		{"CSV piped", "-", clean, Options{}},
		{"gzip piped", "-", gzipped(clean), Options{}},
		{"gzip", "a.csv.gz", gzipped(clean), Options{}},
		{"zstd", "a.csv.zst", converted("a.csv.zst"), Options{}},
		{"JSON Lines", "a.jsonl", fill("{\"text\":\"<1>\"}\r\n\n{\"n\":1,\"text\":\"<2>\"}"), Options{}},
		{"JSON nested", "-", fill(`{"id":1,"data":{"text":"<1>"}}` + "\n" + `{"id":2,"data":{"text":"<2>"}}`), Options{}},
		{"JSON array", "a.txt", fill("[\n {\n  \"text\": \"<1>\"\n },\n {\"text\": \"<2>\"}\n]\n"), Options{}},
		{"JSON strings", "a.json", fill(`["<1>","<2>"]`), Options{}},
		{"JSON from an API", "a.json", fill(`{"data":[{"text":"<1>"},{"text":"<2>"}],"meta":{"next":"x"}}`), Options{}},
		{"fastText", "a.txt", fill("__label__pos <1>\n__label__neg <2>\n"), Options{}},
		{"CoNLL", "a.txt", "meta\t1\tpositive\nČudovit\tO\ndan,\tO\nres\tO\nlep\tO\n\nmeta\t2\nto\tO\nni\tO\nbilo\tO\nnič\tO", Options{}},
		{"xlsx", "a.xlsx", excelBytes(sheet{"Posts", table}), Options{}},
		{"xlsx piped", "-", excelBytes(sheet{"Posts", table}), Options{}},
		{"xlsx with notes", "a.xlsx", excelBytes(notes, sheet{"Posts", table}), Options{}},
		{"xlsx sheet named", "a.xlsx", excelBytes(sheet{"Old", table[:2]}, sheet{"New", table}), Options{Sheets: []string{"new"}}},
		{"xlsx sheets joined", "a.xlsx", excelBytes(sheet{"May", table[:2]}, sheet{"June", [][]any{{"Text", "ID"}, {second, 2}}}), Options{}},
		{"xlsx offset", "a.xlsx", excelBytes(sheet{"Posts", [][]any{{"Report"}, {}, {nil, "id", "text"}, {nil, 1, first}, {}, {nil, 2, second}}}), Options{}},
		{"Parquet", "a.parquet", converted("a.parquet"), Options{}},
		{"Parquet gzipped", "a.parquet.gz", converted("a.parquet.gz"), Options{}},
	} {
		t.Run(c.name, func(t *testing.T) {
			r, err := openAs(t, c.file, c.content, c.options)
			if err != nil {
				t.Fatal(err)
			}
			if got, err := readTexts(r); err != nil || !slices.Equal(got, []string{first, second}) {
				t.Fatalf("got %q, %v", got, err)
			}
		})
	}
}

func TestAwkwardTexts(t *testing.T) {
	for _, c := range []struct {
		file, content string
		options       Options
		want          []string
	}{
		{"a.tsv", "label\ttext\npos\t\"open\nneg\t\"a\" b\npos\tshut\"\n", Options{}, []string{`"open`, `"a" b`, `shut"`}},
		{"a.tsv", "id\ttext\n1\t\"open\n" + strings.Repeat("2\ta\n", 5000), Options{}, append([]string{`"open`}, slices.Repeat([]string{"a"}, 5000)...)},
		{"a.tsv", "id\ttext\n1\t\"a\"\n", Options{Quotes: &no}, []string{`"a"`}},
		{"a.tsv", "id\ttext\n1\t\"a\nb\"\n2\t5\" disk\n", Options{Quotes: &yes}, []string{"a\nb", `5" disk`}},
		{"a.csv", "id,text\r\n1,\"a\r\nb\nc \"\"d\"\"\"\r\n2,\r\n", Options{}, []string{"a\r\nb\nc \"d\"", ""}},
		{"a.csv", "text\none, two\n\nthree, four\n\"\"\n\n", Options{}, []string{"one, two", "", "three, four", ""}},
		{"a.txt", "text\n\nstray\rreturn\n[deleted]\n", Options{}, []string{"text", "", "stray\rreturn", "[deleted]"}},
		{"a.txt", "1\tone two\n2\tthree\n", Options{}, []string{"1\tone two", "2\tthree"}},
		{"-", "Hello, world\nGood, thanks\n", Options{}, []string{"Hello, world", "Good, thanks"}},
		{"a.tsv", "label\ttext\npos\t\"open\nneg\tshut\"\n", Options{}, []string{`"open`, `shut"`}},
		{"a.txt", "Great, comment\nbad, post\n", Options{}, []string{"Great, comment", "bad, post"}},
		{"a.txt", "Hello, world\nGood, thanks\n", Options{NoHeader: true}, []string{"Hello, world", "Good, thanks"}},
		{"a.txt", "review,please\nbad\ngood\n", Options{}, []string{"review,please", "bad", "good"}},
		{"-", "Nice\nNo, comment\nbad, awful\n", Options{}, []string{"Nice", "No, comment", "bad, awful"}},
		{"a.jsonl", `{"data":{"text":"a"},"tags":[{"name":"b"},{"name":"c"}]}`, Options{}, []string{"a"}},
		{"a.jsonl", `{"text":NaN}` + "\n" + `{"text":"NaN","x":[-Infinity]}`, Options{}, []string{"", "NaN"}},
		{"-", "no, comment\n", Options{}, []string{"no, comment"}},
		{"-", "{sigh} fine\n", Options{}, []string{"{sigh} fine"}},
		{"-", clean, Options{Format: Lines}, strings.Split(strings.TrimSpace(clean), "\n")},
		{"a.csv", "编号,感想\n1,这家餐厅的菜非常好吃\n", Options{}, []string{"这家餐厅的菜非常好吃"}},
		{"a.csv", "comment,love the new look of it\npost,what a day it has been\ncomment,not for me at all\n", Options{},
			[]string{"love the new look of it", "what a day it has been", "not for me at all"}},
		{"a.jsonl", `{"text":"\ud83d\ude00\n"}` + "\n" + `{"text":null}` + "\n{}", Options{}, []string{"😀\n", "", ""}},
		{"a.csv", "", Options{}, nil},
		{"a.csv", "id,text\n", Options{}, nil},
		{"a.csv", "rhif,sylw\n", Options{}, nil},
		{"a.json", "[]", Options{}, nil},
	} {
		r, err := openAs(t, c.file, c.content, c.options)
		if err != nil {
			t.Fatalf("%q: %v", c.content, err)
		}
		if got, err := readTexts(r); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%q: got %q, %v; want %q", c.content, got, err, c.want)
		}
	}
}

func TestBadInputNamesTheCause(t *testing.T) {
	long := "id,text\n" + strings.Repeat("1,a fine row\n", 5000)
	var bomb bytes.Buffer
	archive := zip.NewWriter(&bomb)
	must(archive.CreateRaw(&zip.FileHeader{Name: "xl/workbook.xml", Method: zip.Deflate, UncompressedSize64: 1 << 30}))
	archive.Close()
	book, parquet := excelBytes(sheet{"Posts", [][]any{{"text"}, {first}}}), converted("a.parquet")
	for _, c := range []struct {
		name, file, content string
		rows                int // that are read before the error
		want                []string
	}{
		{"unclosed quote", "a.csv", clean + "3,\"open\n4,more\n", 2, []string{"a.csv, line 4", "never closed", "--quotes no"}},
		{"quote closed by a later row", "a.csv", clean + "3,\"open\n4,\"more\"\n", 2, []string{"line 4", "quote"}},
		{"long row", "a.csv", long + "2,one, two\n", 5000, []string{"line 5002", "3 cells", "quotes"}},
		{"short row", "a.csv", clean + "3", 2, []string{"line 4", "cut off"}},
		{"code page", "a.csv", long + "2,caf\xe9\n", 5000, []string{"line 5002", "--encoding"}},
		{"code page after a mark", "a.csv", "\ufeff" + clean + "3,caf\xe9\n", 2, []string{"line 4", "--encoding"}},
		{"code page in the header", "a.csv", "caf\xe9\n", 0, []string{"line 1", "--encoding"}},
		{"picture", "a.csv", "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x01\x00", 0, []string{"binary"}},
		{"unmarked UTF-16", "a.csv", "t\x00e\x00x\x00t\x00\n\x00", 0, []string{"utf-16le"}},
		{"old Excel", "a.xls", "\xd0\xcf\x11\xe0\xa1\xb1", 0, []string{"save it as .xlsx"}},
		{"cut gzip", "a.csv.gz", gzipped(clean)[:30], 0, []string{"cut off"}},
		{"huge row", "a.txt.gz", gzipped(strings.Repeat("a", maxRowBytes+1)), 0, []string{"line 1", "limit of 32 MB"}},
		{"huge object", "a.jsonl.gz", gzipped(`{"a":"` + strings.Repeat("a", maxRowBytes)), 0, []string{"line 1", "limit of 32 MB"}},
		{"wide header", "a.csv", strings.Repeat("a,", maxColumns) + "text\n", 0, []string{"line 1", "16384 columns"}},
		{"broken JSON", "a.jsonl", "{\"text\":\"a\"}\n\n{\"text\":b}\n", 1, []string{"line 3", "broken JSON"}},
		{"almost NaN", "a.jsonl", `{"text":"a","x":1Infinity}`, 0, []string{"line 1", "broken JSON"}},
		{"JSON by columns", "a.json", `{"id":{"0":1,"1":2},"text":{"0":"a","1":"b"}}`, 0, []string{`orient="records"`}},
		{"cut JSON string", "a.jsonl", "{\"text\":\"a\"}\n{\"text\":\"b\n{\"text\":\"c\"}\n", 1, []string{"line 2", "broken JSON"}},
		{"cut JSON array", "a.json", `[{"text":"a"},`, 1, []string{"cut off"}},
		{"deep JSON", "a.jsonl", `{"a":` + strings.Repeat("[", 200), 0, []string{"nested deeper"}},
		{"two labels", "a.txt", "__label__a one\n__label__a __label__b two\n", 1, []string{"line 2", "several labels"}},
		{"zip bomb", "a.xlsx", bomb.String(), 0, []string{"unpacks to 1024 MB"}},
		{"cut workbook", "a.xlsx", book[:len(book)/2], 0, []string{"damaged"}},
		{"cut Parquet", "a.parquet", parquet[:len(parquet)-9], 0, []string{"Parquet"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			var rows []Row
			r, err := openAs(t, c.file, c.content, Options{})
			if err == nil {
				rows, err = readAll(r)
			}
			if wantError(t, err, c.want...); len(rows) != c.rows {
				t.Errorf("got %d rows before the error, want %d", len(rows), c.rows)
			}
		})
	}
}

func TestStrayQuotesAreToldFromLineBreaksInCells(t *testing.T) {
	const refused, doubted, accepted = "refused", "doubted", "accepted"
	for content, want := range map[string]string{
		"id,text\n1,\"open\n2,shut\"\n":                                         refused,
		"id,text\r9,\"open, wide\r\r10,a\r11,b\r12,c\r13,shut\"\r":              refused,
		"text;label\r\n\"open;pos\r\nshut\";neg\r\n":                            refused,
		"by,text\nana,\"open\n" + strings.Repeat("tom,lost\n", 8) + "eva,a\"\n": refused,
		"by,text\nana,\"one\ntwo,three\"\n":                                     doubted,
		"id,text\n1,\"Hello\nworld,again\"\n":                                   accepted,
		"id,text\n1,\"My rating:\n2, at best\"\n":                               accepted,
		"by,text\nana,\"Ode" + strings.Repeat("\nrose, red", 20) + "\"\n":       accepted,
		"id,text\n1,\"Prices\nare now\n2,50 euros\"\n":                          accepted,
	} {
		got := accepted
		r, err := openAs(t, "a.csv", content, Options{Notify: func(string) { got = doubted }})
		if err == nil {
			_, err = readAll(r)
		}
		if err != nil {
			got = refused
			wantError(t, err, "line 2", "--quotes yes", "--quotes no")
		}
		if got != want {
			t.Errorf("%q is %s, want %s", content, got, want)
		}
		if rows := must(readAll(must(openAs(t, "a.csv", content, Options{Quotes: &yes})))); len(rows) != 1 {
			t.Errorf("%q has %d rows with --quotes yes", content, len(rows))
		}
	}
}

func TestBytesOutsideTheCodePageAreRefused(t *testing.T) {
	_, err := readAll(must(openAs(t, "a.csv", "id,text\n1,a\n2,\xff\n", Options{Encoding: "cp932"})))
	wantError(t, err, "line 3", "--encoding")
}

func TestPairedFiles(t *testing.T) {
	dir := t.TempDir()
	texts := save(t, dir, "val_text.txt", "a, b\n\"c\n")
	labels := save(t, dir, "val_labels.txt", "2\n0\n\n")
	save(t, dir, "mapping.txt", "0\tnegative\n1\tneutral\n2\tpositive")
	for _, paths := range [][]string{{texts}, {labels}, {texts, labels}, {filepath.Join(dir, "val_*")}} {
		r := must(Open(t.Context(), paths, Options{Labelled: true}))
		if got := must(convert(r, "a.csv", nil)); got != "label,text\npositive,\"a, b\"\nnegative,\"\"\"c\"\n" {
			t.Errorf("%q: got %q", paths, got)
		}
		r.Close()
	}
	save(t, dir, "val_labels.txt", "2\n")
	r := must(Open(t.Context(), []string{texts}, Options{Labelled: true}))
	defer r.Close()
	_, err := readAll(r)
	wantError(t, err, "line 2", "differ in length")
}

func TestLiveInputIsAnsweredAndCanBeInterrupted(t *testing.T) {
	stdin, typed := io.Pipe()
	defer typed.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() { must(io.WriteString(typed, "one\n")) }()
	r := must(Open(ctx, nil, Options{Stdin: stdin}))
	defer r.Close()
	for _, want := range []string{"one", "two"} {
		if rows := must(r.Batch(1000)); len(rows) != 1 || rows[0].Cells[0].Text != want {
			t.Fatalf("got %v, want %s", rows, want)
		}
		if want == "one" {
			must(io.WriteString(typed, "two\n"))
		}
	}
	cancel()
	if _, err := r.Batch(1000); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}

func TestSharedCorporaReadAsUnquotedTSV(t *testing.T) {
	r := must(Open(t.Context(), []string{filepath.Join(testenv.Shared(t, "data/sentiment"), "*", "*.tsv.gz")}, Options{}))
	defer r.Close()
	for _, s := range r.Sources {
		if text, label := must(s.TextField("")), must(s.LabelField("", nil)); s.dialect.quoted || text.Name() != "text" || label.Name() != "label" {
			t.Errorf("%s: quoted %t, columns %s and %s", s.Name, s.dialect.quoted, text.Name(), label.Name())
		}
	}
	rows := 0
	for _, err := r.Read(); !errors.Is(err, io.EOF); _, err = r.Read() {
		rows += must(1, err)
	}
	if len(r.Sources) != 115 || rows != 455_056 { // as the corpora's README counts them
		t.Errorf("got %d files and %d rows", len(r.Sources), rows)
	}
}
