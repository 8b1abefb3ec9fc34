package table

import (
	"strings"
	"testing"
)

func TestColumnsAreFoundOrListed(t *testing.T) {
	const scores = "p_negative,p_positive"
	for _, c := range []struct{ content, text, label, predicted string }{
		{"Tweet Text,Sentiment\nwhat a lovely day,Positive", "Tweet Text", "Sentiment", ""},
		{"barn,sylw\npos,diwrnod braf iawn heddiw", "sylw", "barn", ""},
		{"title,body,stars\nthe best of all,I liked it a lot,5", "body", "stars", ""},
		{"text,likes,class\na b c,1,-1\nd e f,0,1", "text", "class", ""},
		{"text,label,label_text\na b c,0,negative", "text", "label_text", ""},
		{"topic,text\nsport,a b c\nsport,d e f", "text", "topic", ""},
		{"lang,label,predicted\nen,positive,negative", "", "label", "predicted"},
		{"id,pro,con\n1,it is very fast,it is very loud", "", "", ""},
		{"id,product,comment\n1,Big Blue Phone 3000,good", "", "", ""},
		{"id,author,day\n1,Ana Novak,2026-01-01", "", "", ""},
		{"text,label,sentiment\na b c,positive,negative", "text", "", ""},
		{"text,sentiment,p_value\na b c,positive,0.1", "text", "sentiment", ""},
		{"text,sentiment," + scores + ",note\na b c,positive,0.1,0.9,", "text", "", "sentiment"},
		{"sylw,sentiment," + scores + ",note\na b c,positive,0.1,0.9,scored in two windows", "sylw", "", "sentiment"},
		{"text,sentiment,sentiment_2," + scores + ",note\na b c,positive,positive,0.1,0.9,", "text", "sentiment", "sentiment_2"},
		{"note," + scores + ",sentiment,sentiment_2,text\n,0.1,0.9,negative,positive,a b c", "text", "sentiment", "sentiment_2"},
		{"text,sentiment," + scores + ",note,sentiment_2,p_negative_2,p_positive_2,note_2\na b c,positive,0.1,0.9,,positive,0.2,0.8,", "text", "", "sentiment_2"},
	} {
		s := must(openAs(t, "a.csv", c.content, Options{})).Sources[0]
		name := func(f Field, err error) string {
			if err != nil {
				wantError(t, err, "-column", `the columns are 1 "`+s.Columns[0])
			}
			if !f.Found() {
				return ""
			}
			return f.Name()
		}
		text, err := s.TextField("")
		got := [3]string{name(text, err), name(s.LabelField("", nil, text)), name(s.PredictionField(), nil)}
		if want := [3]string{c.text, c.label, c.predicted}; got != want {
			t.Errorf("%s: got %q, want %q", strings.Split(c.content, "\n")[0], got, want)
		}
	}
}

func TestFieldByNameNumberOrPath(t *testing.T) {
	r := must(openAs(t, "a.jsonl", `{" Full Text":"a","b.c":"b","user":{"bio":"c"},"replies":[{"text":"d"}]}`, Options{}))
	row := must(r.Read())
	for name, want := range map[string]string{"full_text": "a", "1": "a", "b.c": "b", "user.bio": "c", "replies.0.text": "d"} {
		if got := must(row.Source.Field(name)).Get(row); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
	for _, name := range []string{"5", "user.age", "text"} {
		_, err := row.Source.Field(name)
		wantError(t, err, "no column", `"user.bio" ("c")`)
	}
}

func TestAnnotatorWhoStartsLateIsFound(t *testing.T) {
	content := "id,ana,tom,eva,\n" + strings.Repeat("7,pos,neg,,\n", sampleRows) + "8,,pos,neg,\n"
	if got := must(openAs(t, "a.csv", content, Options{})).Sources[0].LabelFields(nil); len(got) != 3 || got[2].Name() != "eva" {
		t.Errorf("got %d columns", len(got))
	}
}
