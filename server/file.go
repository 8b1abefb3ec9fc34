package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/internal/dataset"
	"github.com/sentiglot/sentiglot/internal/scoring"
	"github.com/sentiglot/sentiglot/table"
)

// maxGrowth is how many times the limit on a file its rows may take, once they
// are unpacked and have their answers.
const maxGrowth = 8

// A file is an upload, and the sender's word on how to read it.
type file struct {
	name   string // which is only a label: nothing is opened by it
	data   []byte
	format table.Format // of the reply
	dataset.Options
}

func parseFile(query url.Values) (*file, error) {
	f := &file{name: path.Base(cmp.Or(strings.ReplaceAll(query.Get("name"), `\`, "/"), "file"))}
	f.TextColumn, f.Encoding, f.Sheets = query.Get("text_column"), query.Get("encoding"), query["sheet"]
	var err error
	for name := range query {
		switch value := query.Get(name); name {
		case "no_header":
			f.NoHeader, err = strconv.ParseBool(value)
		case "quotes":
			f.Quotes = new(bool)
			*f.Quotes, err = strconv.ParseBool(value)
		case "header_row":
			if f.HeaderRow, err = strconv.Atoi(value); f.HeaderRow < 1 {
				return nil, invalid("header_row must be a number from 1")
			}
		case "format":
			if f.format, err = table.ParseFormat(value); !f.format.Writable() {
				return nil, invalid("format must be csv, tsv, jsonl, json, xlsx or parquet")
			}
		}
		if err != nil {
			return nil, invalid("%s cannot be %.20q", name, query.Get(name))
		}
	}
	if f.TextColumn != "" {
		f.Expect = []string{f.TextColumn}
	}
	return f, nil
}

// score writes the file's rows with a model's answers, and returns how many.
func (f *file) score(ctx context.Context, model scoring.Classifier, w io.Writer) (rows int, err error) {
	in := new(scoring.Input)
	if in.Reader, err = table.OpenBytes(ctx, f.name, f.data, f.Options.Options); err != nil {
		return 0, err
	}
	defer in.Reader.Close()
	if in.Texts, err = f.Texts(in.Reader); err != nil {
		return 0, err
	}
	if f.format, err = in.Reader.OutputFormat("", f.format); err != nil {
		return 0, err
	}
	err = scoring.Predict(ctx, model, in, w, "", f.format)
	return in.Rows(), err
}

// serveFile is predict for a file in the body.
func (s *server) serveFile(w http.ResponseWriter, r *http.Request) error {
	if s.labels == nil {
		return errNotClassifier
	}
	if strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/form-data") { // whose own lines would be scored as rows
		return invalid("send the file itself as the body, and not in a form: in curl, with --data-binary and not -F")
	}
	f, err := parseFile(r.URL.Query())
	if err != nil {
		return err
	}
	return s.withBody(w, r, s.MaxFileBytes, func(body []byte) error {
		leave, err := s.queue.admit(s.queue.files, 1)
		if err != nil {
			return err
		}
		defer leave()
		f.data = body
		if err := s.rehearse(r.Context(), f, w.Header()); err != nil {
			return err
		}
		_, err = f.score(r.Context(), classifier{s.model, func(ctx context.Context, texts []string) ([]sentiglot.Result, error) {
			results, _, err := inLane(ctx, s.queue, s.model.Predict, texts)
			return results, err
		}}, w)
		if err != nil {
			// Rows have been sent, and only a broken connection tells that they are not all.
			s.metrics.failures.WithLabelValues(asRefusal(err).counter).Inc()
			panic(http.ErrAbortHandler)
		}
		return nil
	})
}

// rehearse goes through a file without the model, so that a fault in its last
// row is refused at once, and describes the reply in its header.
func (s *server) rehearse(ctx context.Context, f *file, header http.Header) error {
	notes, room := []string{}, &allowance{maxGrowth * s.MaxFileBytes}
	f.Notify = func(note string) { notes = append(notes, note) }
	rows, err := f.score(ctx, classifier{s.model, func(_ context.Context, texts []string) ([]sentiglot.Result, error) {
		return make([]sentiglot.Result, len(texts)), nil
	}}, room)
	f.Notify = nil
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case room.left < 0:
		return refuse(http.StatusRequestEntityTooLarge, "%s unpacks to over %d bytes; score it with sentiglot predict", f.name, maxGrowth*s.MaxFileBytes)
	case err != nil:
		return invalid("%s", parameters.Replace(err.Error()))
	}
	stem, _, _ := strings.Cut(f.name, ".")
	listed, _ := json.Marshal(notes[:min(len(notes), 5)])
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": stem + ".scored." + string(f.format)}))
	header.Set("X-Rows", strconv.Itoa(rows))
	header.Set("X-Notes", url.PathEscape(parameters.Replace(string(listed))))
	return nil
}

// parameters turns the flags that a reader's messages suggest into the query's words.
var parameters = strings.NewReplacer(
	"--text-column", "text_column", "--sheet", "sheet", "--encoding", "encoding", "--no-header", "no_header=true",
	"--header-row", "header_row", "--quotes yes", "quotes=true", "--quotes no", "quotes=false",
)

// A classifier is a model with another way to predict.
type classifier struct {
	*sentiglot.Model
	predict computation[sentiglot.Result]
}

func (c classifier) Predict(ctx context.Context, texts []string) ([]sentiglot.Result, error) {
	return c.predict(ctx, texts)
}

// An allowance discards what is written to it, until that is too much.
type allowance struct{ left int64 }

func (a *allowance) Write(p []byte) (int, error) {
	if a.left -= int64(len(p)); a.left < 0 {
		return 0, io.ErrShortWrite
	}
	return len(p), nil
}
