package table

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
)

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatal(...any)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func save(t tester, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// openAs opens content as a file with the given name, or as standard input for "-".
func openAs(t *testing.T, name, content string, o Options) (*Reader, error) {
	t.Helper()
	if o.Stdin = strings.NewReader(content); name != "-" {
		name = save(t, t.TempDir(), name, content)
	}
	r, err := Open(t.Context(), []string{name}, o)
	if err == nil {
		t.Cleanup(r.Close)
	}
	return r, err
}

func readAll(r *Reader) ([]Row, error) {
	var rows []Row
	for {
		batch, err := r.Batch(100)
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return rows, err
		}
		rows = append(rows, batch...)
	}
}

// readTexts returns the texts that a command would score.
func readTexts(r *Reader) ([]string, error) {
	rows, err := readAll(r)
	var texts []string
	for _, row := range rows {
		field, err := row.Source.TextField("")
		if err != nil {
			return nil, err
		}
		texts = append(texts, field.Get(row))
	}
	return texts, err
}

// convert copies r as if to a file with the given name, adding the cells to each row.
func convert(r *Reader, name string, columns []Column, cells ...Cell) (string, error) {
	var out bytes.Buffer
	w, err := NewWriter(&out, name, "", r, columns)
	if err != nil {
		return "", err
	}
	rows, err := readAll(r)
	for _, row := range rows {
		if err := w.Write(row, cells); err != nil {
			return "", err
		}
	}
	if err != nil {
		return "", err
	}
	err = w.Close()
	return out.String(), err
}

// converted returns the clean CSV in the format of the given file name.
func converted(name string) string {
	r := must(Open(context.Background(), nil, Options{Stdin: strings.NewReader(clean), Format: CSV}))
	defer r.Close()
	return must(convert(r, name, nil))
}

func gzipped(content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	must(io.WriteString(w, content))
	w.Close()
	return out.String()
}

type sheet struct {
	name string
	rows [][]any
}

// excelBook makes a workbook with another library than ours.
func excelBook(sheets ...sheet) *excelize.File {
	f := excelize.NewFile()
	for i, s := range sheets {
		if i == 0 {
			must(0, f.SetSheetName("Sheet1", s.name))
		}
		must(f.NewSheet(s.name))
		for n, row := range s.rows {
			must(0, f.SetSheetRow(s.name, must(excelize.CoordinatesToCellName(1, n+1)), &row))
		}
	}
	return f
}

func excelBytes(sheets ...sheet) string { return must(excelBook(sheets...).WriteToBuffer()).String() }

// rawWorkbook makes a workbook of the given XML.
func rawWorkbook(sheet, shared, styles string) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, content := range map[string]string{
		"workbook.xml": `<w><sheets><sheet name="a" id="1"/></sheets><calcPr fullCalcOnLoad="1"/></w>`, "a": sheet, "b": shared, "c": styles,
		"_rels/workbook.xml.rels": `<r><Relationship Id="1" Type="worksheet" Target="a"/>` +
			`<Relationship Type="sharedStrings" Target="b"/><Relationship Type="styles" Target="c"/></r>`,
	} {
		must(io.WriteString(must(archive.CreateHeader(&zip.FileHeader{Name: "xl/" + name})), content))
	}
	archive.Close()
	return out.String()
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}
