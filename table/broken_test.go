package table

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestReadingGoesOnAfterBrokenRows(t *testing.T) {
	deep := `{"a":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + "}"
	// Each row is a good one, or a broken one after a "!".
	for name, rows := range map[string][]string{
		"a.csv": {"id,text\n", "!0\n", "1,a b c\n", "!2,a,b\n", "3,\"a\nb\"\n", "!4,\"cut off\n", "5,a b\n", "6,\"a, b\"\n",
			"!7,\"a\ncaf\xe9\nb\"\n", "!8,\"a\nb\",c\n", "9,a b\n", "!10,\"never closed\n", "11,a b\n", "!12"},
		"a.tsv":   {"id\ttext\r\n", "1\ta b c\r\n", "!2\ta\tb\r\n", "3\t\"a b\r\n", "4\ta b\r\n"},
		"one.csv": {"text\n", "a b\n", "\n", "\n", "!caf\xe9\n", "\n", "b c\n", "c d\n"},
		"a.txt":   {"", "a b\n", "!caf\xe9\n", "\n", "b c"},
		"a.jsonl": {"", "!no JSON at all\n", `{"text":"a b"}` + "\n", `!{"text":"cut` + "\n", `!{"id":1,` + "\n", `{"text":"b"}`, `{"text":"c"}` + "\r\n",
			"![1,2]\n", "!7\n", `!{"text":"a"} junk` + "\n", "!{\"text\":\"caf\xe9\"}\n", "!" + deep + "\n", `{"text":"d","late":1}` + "\n", `!{"text":`},
	} {
		// Repeats carry the broken rows past the head, from which the layout is found.
		for _, repeats := range []int{1, 5000 / len(rows)} {
			body := rows[1:]
			if last := len(body) - 1; repeats > 1 {
				body = nil
				for range repeats {
					body = append(body, rows[1:last+1]...)
				}
			}
			whole, clean, line := new(strings.Builder), new(strings.Builder), 1+strings.Count(rows[0], "\n")
			whole.WriteString(rows[0])
			clean.WriteString(rows[0])
			var want, got []string
			for _, row := range body {
				row, broken := strings.CutPrefix(row, "!")
				if whole.WriteString(row); broken {
					want = append(want, fmt.Sprint(line, " ", strings.TrimRight(row, "\r\n")))
				} else {
					clean.WriteString(row)
				}
				line += strings.Count(row, "\n")
			}
			copied := func(content string, o Options) string {
				r := must(Open(t.Context(), []string{save(t, t.TempDir(), name, content)}, o))
				defer r.Close()
				var text strings.Builder
				out := must(NewWriter(&text, "", CSV, r, nil))
				for _, row := range must(readAll(r)) {
					must(0, out.Write(row, nil))
				}
				must(0, out.Close())
				return text.String()
			}
			kept := copied(whole.String(), Options{Reject: func(e *RowError) { got = append(got, fmt.Sprint(e.Line, " ", e.Text)) }})
			if want := copied(clean.String(), Options{}); kept != want {
				t.Errorf("%s, %d times: kept %.300q, want %.300q", name, repeats, kept, want)
			}
			if got, want := fmt.Sprintf("%q", got), fmt.Sprintf("%q", want); got != want {
				t.Errorf("%s, %d times: rejected %.400s\nwant %.400s", name, repeats, got, want)
			}
		}
	}
}

func TestABrokenStreamIsNoBrokenRow(t *testing.T) {
	o := Options{Reject: func(e *RowError) { t.Errorf("rejected %v", e) }}
	o.Stdin = io.MultiReader(strings.NewReader("id,text\n1,a b\n2,\"a\n"), iotest.ErrReader(io.ErrUnexpectedEOF))
	r := must(Open(t.Context(), nil, o))
	defer r.Close()
	if rows, err := readAll(r); len(rows) != 1 || !strings.Contains(fmt.Sprint(err), "cut off") {
		t.Errorf("got %d rows and %v", len(rows), err)
	}
	if _, err := Open(t.Context(), []string{save(t, t.TempDir(), "a.csv", "caf\xe9,text\n1,a b\n")}, o); !strings.Contains(fmt.Sprint(err), "not UTF-8") {
		t.Errorf("a broken header gives %v", err)
	}
}
