package server

import (
	"cmp"
	_ "embed"
	"net/http"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/sentiglot/sentiglot"
)

// version is that of this module, in whichever program it is.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == "github.com/sentiglot/sentiglot" && module.Version != "" {
				return module.Version
			}
		}
	}
	return "(devel)"
}

// serveInfo is TEI's /info.
func (s *server) serveInfo(w http.ResponseWriter, _ *http.Request) error {
	type object = map[string]any
	kind := object{"embedding": object{"pooling": s.about.Pooling}}
	if s.labels != nil {
		names, numbers := object{}, object{}
		for i, label := range s.labels {
			names[strconv.Itoa(i)], numbers[label] = label, i
		}
		kind = object{"classifier": object{"id2label": names, "label2id": numbers}}
	}
	types := map[sentiglot.Precision]string{sentiglot.Int8: "int8", sentiglot.BF16: "bfloat16", sentiglot.F32: "float32"}
	return reply(w, http.StatusOK, object{
		"model_id": s.about.Name, "served_model_name": s.about.Name, "model_sha": s.model.Fingerprint(),
		"model_dtype": types[s.about.Precision], "model_type": kind,
		"version": version(), "sha": nil, "docker_label": nil,
		"max_concurrent_requests": s.MaxRequests, "max_client_batch_size": s.MaxBatch, "max_batch_requests": nil,
		// Only the size of the body bounds a batch's tokens, or those of a model with no window.
		"max_input_length": cmp.Or(int64(s.about.Window), s.MaxBodyBytes), "max_batch_tokens": s.MaxBodyBytes,
		"auto_truncate":        true, // in that a long text is not refused
		"tokenization_workers": s.about.Threads,
	})
}

//go:embed openapi.json
var openAPI string

// openAPI serves the document, with this server's limits in it.
func (s *server) openAPI() http.HandlerFunc {
	document := strings.NewReplacer(
		`"version": "(devel)"`, `"version": `+strconv.Quote(version()),
		`"maxItems": 1024`, `"maxItems": `+strconv.Itoa(s.MaxBatch),
		`"maximum": 384`, `"maximum": `+strconv.Itoa(max(s.model.Dimension(), 1)),
	).Replace(openAPI)
	if s.APIKey != "" {
		document = strings.Replace(document, `"security": [{}, {"key": []}]`, `"security": [{"key": []}]`, 1)
	}
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(document))
	}
}
