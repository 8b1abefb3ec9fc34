package table

import (
	"bytes"
	"io"
	"path/filepath"
	"testing"
)

func TestBytesReadAsTheirFileDoes(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", filepath.Join(dir, "missing"))
	copyOut := func(r *Reader, w io.Writer, name string, format Format) {
		defer r.Close()
		out := must(NewWriter(w, name, format, r, nil))
		for _, row := range must(readAll(r)) {
			must(0, out.Write(row, nil))
		}
		must(0, out.Close())
	}
	for _, name := range []string{"a.csv", "a.tsv.gz", "a.jsonl.zst", "a.json", "a.xlsx", "a.parquet"} {
		var file, got, want bytes.Buffer
		copyOut(must(OpenBytes(t.Context(), "-", []byte("id,text\n1,qué día\n2,\"a, b\"\n"), Options{})), &file, name, "")
		copyOut(must(OpenBytes(t.Context(), name, file.Bytes(), Options{})), &got, "", "")
		copyOut(must(Open(t.Context(), []string{save(t, dir, name, file.String())}, Options{})), &want, "", "")
		if got.Len() == 0 || !bytes.Equal(got.Bytes(), want.Bytes()) {
			t.Errorf("%s: got %q, want %q", name, &got, &want)
		}
	}
	// The name is not opened, even with no content.
	if r, err := OpenBytes(t.Context(), filepath.Join(dir, "a.csv"), nil, Options{}); err == nil && len(must(readAll(r))) > 0 {
		t.Error("read rows from disk")
	}
}
