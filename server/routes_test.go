package server

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/internal/testenv"
)

func TestAnswersAreTheLibrarys(t *testing.T) {
	f := start(t, Options{})
	long := strings.Repeat("a long text, ", 900)
	for _, text := range []string{"good day", "qué <b>día</b> 😍\x00", long[:300], long} {
		for _, path := range []string{"/predict", "/invocations"} {
			f.agree(parse[[]prediction](t, f.post(path, `{"inputs":`+quoted(text)+`,"parameters":{"top_k":1}}`)), text)
			f.agree(parse[[]prediction](t, f.post(path, "\ufeff"+`{"inputs":[`+quoted(text)+`],"truncate":null}`)), text)
		}
		for _, path := range []string{"/", "/models/any", "/models/some/other"} {
			f.agree(parse[[][]prediction](t, f.post(path, `{"inputs":`+quoted(text)+`,"options":{"use_cache":false}}`))[0], text)
		}
	}
	for _, r := range []response{f.post("/predict", `{"inputs":[["good"],[" "],["bad"]]}`), f.post("/models/a", `{"inputs":["good"," ","bad"]}`)} {
		got := parse[[][]prediction](t, r)
		f.agree(got[0], "good")
		f.agree(got[2], "bad")
		f.expect(r, 200, "],[],[")
		if tokens, characters := r.header.Get("X-Compute-Tokens"), r.header.Get("X-Compute-Characters"); tokens != "13" || characters != "8" {
			t.Errorf("got %s tokens and %s characters", tokens, characters)
		}
	}
}

func TestScales(t *testing.T) {
	f := start(t, Options{})
	best := slices.Max(must(f.model.Predict(t.Context(), []string{"good"}))[0].Logits())
	if got := parse[[]prediction](t, f.post("/predict", `{"inputs":"good","raw_scores":true}`)); got[0].Score != best {
		t.Errorf("got %v, want %v first", got, best)
	}
	for function, want := range map[string]float32{"none": best, "sigmoid": float32(1 / (1 + math.Exp(-float64(best))))} {
		got := parse[[][]prediction](t, f.post("/", `{"inputs":"good","parameters":{"top_k":2.0,"function_to_apply":"`+function+`"}}`))[0]
		if len(got) != 2 || got[0].Score != want {
			t.Errorf("%s: got %v, want two and %v first", function, got, want)
		}
	}
}

func TestTruncation(t *testing.T) {
	f := start(t, Options{})
	first, last := strings.Repeat("é b ", 31), strings.Repeat(" y ü", 31) // 62 tokens each
	inputs := `{"inputs":` + quoted(first+strings.Repeat("m ", 500)+last)
	f.agree(parse[[]prediction](t, f.post("/predict", inputs+`,"truncate":true}`)), first)
	f.agree(parse[[]prediction](t, f.post("/predict", inputs+`,"truncate":true,"truncation_direction":"Left"}`)), last)
	f.agree(parse[[]prediction](t, f.post("/predict", `{"truncate":false,"inputs":"`+first+`"}`)), first)
	f.expect(f.post("/embed", inputs+`,"truncate":false}`), 422, "must have less than 64 tokens. Given: 626")
}

func TestEmbed(t *testing.T) {
	f := startWith(t, testenv.Checkpoint(t, map[string]any{"architectures": []string{"BertModel"}, "id2label": nil}), Options{})
	want := must(f.model.Embed(t.Context(), []string{"good", "bad"}))
	for _, path := range []string{"/embed", "/", "/invocations"} {
		if got := parse[[][]float32](t, f.post(path, `{"inputs":["good","bad"],"normalize":false}`)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", path, got, want)
		}
	}
	got := parse[[][]float64](t, f.post("/embed", `{"inputs":"good","dimensions":2}`))[0]
	if length := math.Hypot(float64(want[0][0]), float64(want[0][1])); len(got) != 2 || math.Abs(got[1]*length-float64(want[0][1])) > 1e-5 {
		t.Errorf("got %v from %v", got, want[0])
	}
	f.expect(f.get("/info"), 200, `"model_type":{"embedding":{"pooling":"mean"}}`)
	document := f.get("/openapi.json")
	f.expect(document, 200, `"maximum":32`)
	for _, path := range []string{"/predict", "/v1/sentiment", "/v1/file"} {
		if strings.Contains(document.body, quoted(path)) {
			t.Errorf("the document offers %s", path)
		}
		f.expect(f.post(path, `{"inputs":"a","texts":["a"]}`), 424, `"error_type":"Backend"`)
	}
}

func TestAModelWithNoTokensOrVectors(t *testing.T) {
	var examples []sentiglot.Example
	for i := range 20 {
		examples = append(examples, sentiglot.Example{Text: fmt.Sprint("good ", i), Label: "positive"}, sentiglot.Example{Text: fmt.Sprint("bad ", i), Label: "negative"})
	}
	path := filepath.Join(t.TempDir(), "a.model")
	must(sentiglot.Train(t.Context(), path, sentiglot.Training{Recipe: "ngram", Examples: examples}, sentiglot.WithThreads(1)))
	f := startWith(t, path, Options{})
	long := strings.Repeat("good day ", 500)
	f.agree(parse[[]prediction](t, f.post("/predict", `{"truncate":false,"inputs":"`+long+`"}`)), long)
	f.expect(f.post("/embed", `{"inputs":"a"}`), 424, "not an embedding model")
	if strings.Contains(f.get("/openapi.json").body, `"/embed":`) {
		t.Error("the document offers /embed")
	}
}

func TestSentiment(t *testing.T) {
	f := start(t, Options{})
	type results struct{ Results []sentiment }
	texts := []string{"qué good day", strings.Repeat("long ", 20), ""}
	want := must(f.model.Explain(t.Context(), texts))
	plain := parse[results](t, f.post("/v1/sentiment", `{"texts":`+quoted(texts)+`}`)).Results
	for i, got := range parse[results](t, f.post("/v1/sentiment", `{"explain":true,"texts":`+quoted(texts)+`}`)).Results[:2] {
		if *got.Label != want[i].Label || got.Note != want[i].Note || got.Probabilities["neutral"] != want[i].Probabilities[1] || !slices.Equal(got.Words, want[i].Words) {
			t.Errorf("got %v, want %v", got, want[i])
		}
		if got.Words = nil; !reflect.DeepEqual(got, plain[i]) {
			t.Errorf("got %v with words and %v without", got, plain[i])
		}
	}
	f.expect(f.post("/v1/sentiment", `{"texts":[null]}`), 200, `[{"sentiment":null,"probabilities":null,"note":"empty text"}]`)
	f.expect(f.post("/v1/sentiment", `{"texts":[]}`), 200, `"results":[]`)
}

func TestBadRequests(t *testing.T) {
	f := start(t, Options{MaxBatch: 2, MaxBodyBytes: 30_000})
	for _, c := range []struct {
		path, body string
		status     int
		message    string
	}{
		{"/predict", `{"inputs":"a"`, 400, "not JSON"},
		{"/predict", `{"inputs":"a"} {}`, 400, "at byte 16"},
		{"/predict", ``, 400, "not JSON"},
		{"/predict", `{"inputs":` + strings.Repeat("[", 20_000), 400, "not JSON"},
		{"/predict", "{\"inputs\":\"d\xeda\"}", 400, "UTF-8"},
		{"/predict", `["a"]`, 422, "must be a JSON object"},
		{"/predict", `{"text":"a"}`, 422, "`inputs` is missing"},
		{"/predict", `{"inputs":7}`, 422, "must be a text"},
		{"/predict", `{"inputs":["a","b"]}`, 422, "sentence pair"},
		{"/predict", `{"inputs":[["a"],["b","c"]]}`, 422, "sentence pair"},
		{"/predict", `{"inputs":[["a"],[]]}`, 400, `"Empty"`},
		{"/predict", `{"inputs":""}`, 400, "{\"error\":\"Input validation error: `inputs` cannot be empty\",\"error_type\":\"Empty\"}"},
		{"/predict", `{"inputs":[["a"],["b"],["c"]]}`, 422, `{"error":"batch size 3 > maximum allowed batch size 2","error_type":"Validation"}`},
		{"/v1/sentiment", `{"texts":["a",1]}`, 422, "`texts.1` has a JSON number where a string belongs"},
		{"/predict", `{"inputs":"a","truncate":"yes"}`, 422, "`truncate` has a JSON string where true or false belongs"},
		{"/predict", `{"inputs":"a","truncation_direction":"up"}`, 422, "left or right"},
		{"/predict", `{"inputs":"` + strings.Repeat("a", 30_000) + `"}`, 413, "limit of 30000 bytes"},
		{"/embed", `{"inputs":[]}`, 400, "{\"error\":\"`inputs` cannot be empty\""},
		{"/embed", `{"inputs":[[1,2]]}`, 422, "token ids"},
		{"/embed", `{"inputs":"a","dimensions":33}`, 422, "maximum embedding dimension"},
		{"/embed", `{"inputs":"a","dimensions":0}`, 422, "positive"},
		{"/embed", `{"inputs":"a","prompt_name":"query"}`, 422, "no prompts"},
		{"/models/a", `{"inputs":{"text":"a","text_pair":"b"}}`, 422, "must be a text"},
		{"/models/a", `{"inputs":"a","parameters":{"top_k":1.5}}`, 422, "whole"},
		{"/models/a", `{"inputs":"a","parameters":{"function_to_apply":""}}`, 422, "softmax, sigmoid or none"},
		{"/v1/sentiment", `{"inputs":["a"]}`, 422, "is missing"},
		{"/v1/sentiment", `{"texts":"a"}`, 422, "where a list belongs"},
		{"/v1/sentiment", `{"texts":["a","b","c"],"explain":true}`, 422, "batch size 3"},
	} {
		f.expect(f.post(c.path, c.body), c.status, c.message)
	}
	f.expect(f.post("/predict", `{"inputs":"a"}`, "Content-Type", "text/plain"), 415, "application/json")
	f.expect(f.get("/predict"), 405, "")
	f.until(`te_request_failure{err="batch_size"} 2`)
}

func TestFile(t *testing.T) {
	f := start(t, Options{MaxFileBytes: 50_000})
	t.Setenv("TMPDIR", "/no/such/folder")
	const clean = "id,text\n1,good día\n2,\n"
	want := f.post("/v1/file?name=a.csv", clean)
	f.expect(want, 200, "\n1,good día,"+must(f.model.Predict(t.Context(), []string{"good día"}))[0].Label+",0.")
	f.expect(want, 200, "\n2,,,,,,empty text\n")
	if want.header.Get("X-Rows") != "2" || must(url.PathUnescape(want.header.Get("X-Notes"))) != `["texts: column \"text\""]` {
		t.Errorf("got %v", want.header)
	}
	for _, format := range []string{"xlsx", "parquet", "jsonl"} {
		scored := f.post("/v1/file?format="+format, clean)
		f.expect(f.post("/v1/file?format=tsv&text_column=2", scored.body), 200, "\n1\tgood día\t")
	}
	f.expect(f.post("/v1/file", "text\nd\xeda\n"), 422, "as in encoding windows-1252")
	f.expect(f.post("/v1/file?encoding=latin1", "text\nd\xeda\n"), 200, "día")
	f.expect(f.post("/v1/file?text_column=body", clean), 422, "body")
	f.expect(f.post("/v1/file?format=txt", clean), 422, "format must be")
	form := "--x\r\nContent-Disposition: form-data; name=file\r\n\r\na text\r\n--x--\r\n"
	f.expect(f.post("/v1/file?name=a.txt", form, "Content-Type", "multipart/form-data; boundary=x"), 422, "--data-binary")
	f.expect(f.post("/v1/file?name=a.jsonl", strings.Repeat(`{"text":"a"}`+"\n", 3000)+"{oops\n"), 422, "3001")
	f.expect(f.post("/v1/file", strings.Repeat("a\n", 25_001)), 413, "limit")

	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(w.Write(bytes.Repeat([]byte("a text\n"), 100_000)))
	w.Close()
	f.expect(f.post("/v1/file", packed.String()), 413, "unpacks")

	// A name is only a name.
	named := f.post("/v1/file?name="+url.QueryEscape(must(os.Getwd())+"/routes_test.go"), "a text\n")
	if named.header.Get("X-Rows") != "1" || named.header.Get("Content-Disposition") != "attachment; filename=routes_test.scored.tsv" {
		t.Errorf("got %v", named)
	}
}

func TestGuards(t *testing.T) {
	const body = `{"inputs":"a"}`
	f := start(t, Options{Hosts: []string{"proxy.example"}, Origins: []string{"https://app.example/"}})
	for host, status := range map[string]int{
		"LocalHost:1": 200, "[::1]:80": 200, "127.0.0.1": 200, "proxy.example:443": 200, "other.example": 403, "localhost.other.example": 403, "192.0.2.1": 403,
	} {
		f.expect(f.post("/predict", body, "Host", host), status, "")
		f.expect(f.get("/", "Host", host), status, "")
	}
	for origin, status := range map[string]int{f.url: 200, "https://app.example": 200, "https://other.example": 403, "http://127.0.0.1:1": 403, "null": 403} {
		f.expect(f.post("/predict", body, "Origin", origin), status, "")
		r := f.get("/info", "Origin", origin)
		if f.expect(r, status, ""); (r.header.Get("Access-Control-Allow-Origin") != "") != (origin == "https://app.example") {
			t.Errorf("%s: got %v", origin, r.header)
		}
	}
	f.expect(f.post("/v1/file", "a", "Sec-Fetch-Site", "cross-site"), 403, "other sites")
	f.expect(f.get("/", "Sec-Fetch-Site", "cross-site"), 200, "<title>")
	f.expect(f.send(t.Context(), http.MethodOptions, "/predict", "", "Origin", "https://app.example"), 204, "")

	// Exactly the operations that the document leaves open need no key.
	f = start(t, Options{APIKey: "secret"})
	document := parse[struct{ Paths map[string]map[string]any }](t, f.get("/openapi.json"))
	for path, operations := range document.Paths {
		delete(operations, "parameters")
		for method, operation := range operations {
			_, open := operation.(map[string]any)["security"]
			for key, right := range map[string]bool{"": false, "Bearer secre": false, "secret": false, "Bearer secret": true} {
				r := f.send(t.Context(), strings.ToUpper(method), path, "", "Authorization", key)
				if (r.status == 401) == (open || right) || r.status == 404 || r.status == 405 {
					t.Errorf("%s %s with %q: got %d", method, path, key, r.status)
				}
			}
		}
	}
	f.expect(f.get("/openapi.json"), 200, `"security":[{"key":[]}]`)
}

func TestMountsUnderAPrefix(t *testing.T) {
	model := must(sentiglot.Open(t.Context(), testenv.TinyCheckpoint(t), sentiglot.WithCache(t.TempDir())))
	defer model.Close()
	mux := http.NewServeMux()
	mux.Handle("/sentiment/", http.StripPrefix("/sentiment", New(model, Options{})))
	r, w := httptest.NewRequest(http.MethodPost, "/sentiment/predict", strings.NewReader(`{"inputs":"a"}`)), httptest.NewRecorder()
	r.Header.Set("Content-Type", "application/json; charset=utf-8")
	if mux.ServeHTTP(w, r); w.Code != 200 || !strings.Contains(w.Body.String(), "positive") {
		t.Errorf("got %d %s", w.Code, w.Body)
	}
	model.Close()
	r, w = httptest.NewRequest(http.MethodPost, "/sentiment/predict", strings.NewReader(`{"inputs":"a"}`)), httptest.NewRecorder()
	r.Header.Set("Content-Type", "application/json")
	if mux.ServeHTTP(w, r); w.Code != 424 {
		t.Errorf("a closed model gives %d %s", w.Code, w.Body)
	}
}
