package table

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

type typedRow struct {
	Text  string           `parquet:"text"`
	ID    uint64           `parquet:"id"`
	When  time.Time        `parquet:"when,timestamp(millisecond)"`
	Price int64            `parquet:"price,decimal(2:10)"`
	Tags  [][]string       `parquet:"tags,list"`
	Count map[string]int32 `parquet:"count"`
	User  *struct {
		Name  string   `parquet:"name"`
		Score *float32 `parquet:"score"`
	} `parquet:"user"`
}

func typedParquet() string {
	rows := []typedRow{{Text: "a", ID: 1 << 63, When: time.Date(2026, 3, 4, 5, 6, 7, 8e6, time.UTC), Price: -1050,
		Tags: [][]string{{"x", "y"}, {}, {"z"}}, Count: map[string]int32{"k": 1}}, {Text: "b", When: time.Unix(0, 0).UTC()}}
	must(0, json.Unmarshal([]byte(`{"User":{"Name":"n","Score":0.1}}`), &rows[0]))
	var out bytes.Buffer
	must(0, parquet.Write(&out, rows))
	return out.String()
}

func TestParquetKeepsItsTypes(t *testing.T) {
	content := typedParquet()
	const want = `{"text":"a","id":9223372036854775808,"when":"2026-03-04T05:06:07.008Z","price":-10.50,"tags":[["x","y"],[],["z"]],"count":[{"key":"k","value":1}],"user":{"name":"n","score":0.1}}
{"text":"b","id":0,"when":"1970-01-01T00:00:00Z","price":0.00,"tags":[],"count":[],"user":null}
`
	if got := must(convert(must(openAs(t, "a.parquet", content, Options{})), "b.jsonl", nil)); got != want {
		t.Errorf("got %s", got)
	}
	copied := must(convert(must(openAs(t, "a.parquet", content, Options{})), "", scoreColumns, scoreCells...))
	read := func(file string) []typedRow {
		return must(parquet.Read[typedRow](strings.NewReader(file), int64(len(file))))
	}
	if !reflect.DeepEqual(read(copied), read(content)) {
		t.Errorf("the copy holds %v", read(copied))
	}
}

func TestJSONTypesReachParquet(t *testing.T) {
	const content = `{"text":"1","id":1764000000000000001,"x":1,"ok":true,"mixed":1}
{"text":null,"id":2,"x":0.5,"ok":null,"mixed":"a"}
`
	file := must(convert(must(openAs(t, "a.jsonl", content, Options{})), "b.parquet", nil))
	if got := must(convert(must(openAs(t, "b.parquet", file, Options{})), "c.jsonl", nil)); got != strings.Replace(content, `"mixed":1`, `"mixed":"1"`, 1) {
		t.Errorf("got %s", got)
	}
}

type wordRow struct {
	Text      string `parquet:"text,dict"`
	Sentiment string `parquet:"sentiment,optional"`
}

func wordParquet(texts ...string) string {
	var rows []struct {
		Text string `parquet:"text,dict"`
	}
	rows = slices.Grow(rows, len(texts))[:len(texts)]
	for i, text := range texts {
		rows[i].Text = text
	}
	var out bytes.Buffer
	must(0, parquet.Write(&out, rows, parquet.MaxRowsPerRowGroup(2)))
	return out.String()
}

func TestParquetFilesAreJoinedGroupByGroup(t *testing.T) {
	dir := t.TempDir()
	paths := []string{save(t, dir, "1", wordParquet("a", "b", "c")), save(t, dir, "2", wordParquet()), "-", save(t, dir, "3", gzipped(wordParquet("e")))}
	r := must(Open(t.Context(), paths, Options{Stdin: strings.NewReader(wordParquet("d"))}))
	defer r.Close()
	var out bytes.Buffer
	w := must(NewWriter(&out, "", "", r, scoreColumns[:1]))
	for _, row := range must(readAll(r)) {
		must(0, w.Write(row, textCells([]string{strings.ToUpper(row.Cells[0].Text)})))
	}
	must(0, w.Close())
	got := must(parquet.Read[wordRow](bytes.NewReader(out.Bytes()), int64(out.Len())))
	if want := []wordRow{{"a", "A"}, {"b", "B"}, {"c", "C"}, {"d", "D"}, {"e", "E"}}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestParquetCopyNeedsEveryRow(t *testing.T) {
	r := must(openAs(t, "a.parquet", wordParquet("a", "b"), Options{}))
	w := must(NewWriter(io.Discard, "", "", r, scoreColumns))
	if err := w.Write(must(readAll(r))[1], scoreCells); !errors.Is(err, errRowsSkipped) {
		t.Errorf("writing the second row first: %v", err)
	}
	if err := w.Close(); !errors.Is(err, errRowsSkipped) {
		t.Errorf("closing early: %v", err)
	}
}

func TestHalfFloats(t *testing.T) {
	for bits, want := range map[uint16]string{0x3e00: "1.5", 0xc000: "-2", 0x7bff: "65504", 1: "5.9604645e-08", 0xfc00: "-Infinity", 0x7e00: ""} {
		if got := parquetCell(parquet.FixedLenByteArrayValue(little.AppendUint16(nil, bits)), new(format.Float16Type)); got.Text != want {
			t.Errorf("%#x: got %q, want %q", bits, got.Text, want)
		}
	}
}

func TestArrowSchemaGainsTheAddedColumns(t *testing.T) {
	// pyarrow.schema([("wait", pyarrow.duration("s"))]).serialize()
	const note = "/////3gAAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAMAAAACAAIAAAABAAIAAAABAAAAAEAAAAUAAAAEAAUAAgABgAHAAwAAAAQABAAAAAAAAESEAAAABwAAAAEAAAAAAAAAAQAAAB3YWl0AAAGAAgABgAGAAAAAAAAAAAAAAA="
	b := must(base64.StdEncoding.DecodeString(must(extendArrowSchema(note, []string{"sentiment", "p"}, []valueTypes{0, asDouble}))))[8:]
	follow := func(at int) int { return at + int(little.Uint32(b[at:])) }
	slot := func(table, n int) int { return flatSlot(b, table, n) }
	list := follow(slot(follow(slot(follow(0), 2)), 1))
	var got []any
	for i := range int(little.Uint32(b[list:])) {
		field := follow(list + 4 + 4*i)
		name := follow(slot(field, 0))
		got = append(got, string(b[name+4:][:little.Uint32(b[name:])]), int(b[slot(field, 2)]))
	}
	const duration, utf8, floatingPoint = 18, 5, 3
	if !slices.Equal(got, []any{"wait", duration, "sentiment", utf8, "p", floatingPoint}) {
		t.Errorf("got %v", got)
	}
	if _, err := extendArrowSchema(note[:40], nil, nil); err == nil {
		t.Error("a cut schema was accepted")
	}
}
