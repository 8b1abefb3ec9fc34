package server

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"net/http"
	"runtime/debug"
	"strconv"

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
var openAPI []byte

// serveOpenAPI fits the document to this server's model and limits.
func (s *server) serveOpenAPI(w http.ResponseWriter, _ *http.Request) error {
	var document object
	if err := json.Unmarshal(openAPI, &document); err != nil {
		return err
	}
	at := func(path ...string) object {
		o := document
		for _, key := range path {
			o = o[key].(object)
		}
		return o
	}
	at("info")["version"] = version()
	for _, list := range []string{"Texts", "Batch", "AnyTexts"} {
		at("components", "schemas", list)["maxItems"] = s.MaxBatch
	}
	at("components", "schemas", "Dimensions")["maximum"] = max(s.model.Dimension(), 1)
	if s.APIKey != "" {
		document["security"] = []object{{"key": []string{}}}
	}
	if s.model.Dimension() == 0 {
		delete(at("paths"), "/embed")
	}
	if s.labels == nil {
		for _, path := range []string{"/predict", "/v1/sentiment", "/v1/file"} {
			delete(at("paths"), path)
		}
		for _, path := range []string{"/", "/invocations", "/models/{name}", "/models/{owner}/{name}"} {
			for _, part := range []string{"requestBody", "responses"} {
				at("paths", path, "post")[part] = at("paths", "/embed", "post")[part]
			}
		}
	}
	return reply(w, http.StatusOK, document)
}
