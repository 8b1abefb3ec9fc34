package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// slowestUpload, in bytes a second, tells a poor line from a client that sends
// just enough to keep its place.
const slowestUpload = 4000

// timed bounds every wait for a client, whatever server the handler is in.
// Where that server has no deadlines to set, its own limits apply.
func (s *server) timed(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		out := &timedWriter{w, http.NewResponseController(w), 6 * s.stall}
		if r.ContentLength != 0 { // net/http reads the rest of a body that is refused
			_ = out.conn.SetReadDeadline(time.Now().Add(s.stall))
		}
		next.ServeHTTP(out, r)
		_ = out.conn.SetWriteDeadline(time.Now().Add(out.patience)) // for what is still buffered
	})
}

// A timedWriter gives up on a client that stops reading.
type timedWriter struct {
	http.ResponseWriter
	conn     *http.ResponseController
	patience time.Duration
}

func (w *timedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *timedWriter) Write(p []byte) (written int, err error) {
	for chunk := range slices.Chunk(p, 64<<10) {
		_ = w.conn.SetWriteDeadline(time.Now().Add(w.patience))
		n, err := w.ResponseWriter.Write(chunk)
		if written += n; err != nil {
			return written, err
		}
	}
	_ = w.conn.SetWriteDeadline(time.Time{})
	return written, nil
}

// An upload is a body as it arrives. It takes memory only for what has come, so
// a client that promises much and stalls costs the others nothing.
type upload struct {
	*server
	body        io.Reader
	conn        *http.ResponseController
	began       time.Time
	size, limit int64
}

func (u *upload) Read(p []byte) (int, error) {
	earned := time.Duration(u.size/slowestUpload)*time.Second - time.Since(u.began)
	_ = u.conn.SetReadDeadline(time.Now().Add(u.stall + min(earned, 0)))
	n, err := u.body.Read(p)
	switch {
	case u.size+int64(n) > u.limit:
		return 0, tooLarge(u.limit)
	case !u.bodies.TryAcquire(charge(u.size+int64(n)) - charge(u.size)):
		return 0, errOverloaded
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = refuse(http.StatusRequestTimeout, "the request stalled after %d bytes of its body", u.size+int64(n))
	case err != nil && !errors.Is(err, io.EOF):
		err = refuse(http.StatusBadRequest, "cannot read the body: %v", err)
	}
	u.size += int64(n)
	return n, err
}

// charge is what a body takes of the server's room for them. A small one costs
// no more than its connection, and must not be kept out by large ones.
func charge(size int64) int64 { return max(0, size-freeBytes) }

const freeBytes = 16 << 10

func tooLarge(limit int64) error {
	return refuse(http.StatusRequestEntityTooLarge, "the body is over the limit of %d bytes", limit)
}

// withBody reads a request's body and calls use with it.
func (s *server) withBody(w http.ResponseWriter, r *http.Request, limit int64, use func([]byte) error) error {
	if r.ContentLength > limit {
		w.Header().Set("Connection", "close") // so that the refusal does not wait for the body
		return tooLarge(limit)
	}
	u := &upload{server: s, body: r.Body, conn: http.NewResponseController(w), began: time.Now(), limit: limit}
	defer func() { s.bodies.Release(charge(u.size)) }()
	body, err := io.ReadAll(u)
	if err != nil {
		w.Header().Set("Connection", "close")
		return err
	}
	_ = u.conn.SetReadDeadline(time.Time{}) // which would cancel a request that is being answered
	return use(body)
}

// linger sends a refusal, and discards the rest of the body until its deadline.
// Many clients read no reply before they have sent all, and would otherwise see
// only a broken connection.
func linger(w http.ResponseWriter, r *http.Request) {
	const most = 1 << 30
	if r.ContentLength != 0 && http.NewResponseController(w).Flush() == nil {
		_, _ = io.CopyN(io.Discard, r.Body, most)
	}
}

// decode reads a JSON request into v.
func (s *server) decode(w http.ResponseWriter, r *http.Request, v any) error {
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" && !strings.HasSuffix(kind, "+json") {
		return refuse(http.StatusUnsupportedMediaType, "send JSON, with the header Content-Type: application/json")
	}
	return s.withBody(w, r, s.MaxBodyBytes, func(body []byte) error {
		if !utf8.Valid(body) { // which encoding/json would quietly mend
			return refuse(http.StatusBadRequest, "the body is not in UTF-8")
		}
		err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), v)
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return refuse(http.StatusBadRequest, "the body is not JSON: %v, at byte %d", err, syntax.Offset)
		} else if shape, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return wrongShape(shape)
		}
		return err
	})
}

func wrongShape(err *json.UnmarshalTypeError) error {
	if err.Field == "" {
		return invalid("the body must be a JSON object")
	}
	wanted := map[reflect.Kind]string{
		reflect.Bool: "true or false", reflect.String: "a string", reflect.Float64: "a number", reflect.Slice: "a list", reflect.Struct: "an object",
	}
	return invalid("`%s` has a JSON %.20s where %s belongs", strings.TrimPrefix(err.Field, "truncation."), err.Value, wanted[err.Type.Kind()])
}

type object = map[string]any

func reply(w http.ResponseWriter, status int, v any) error {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(body.Len()))
	w.WriteHeader(status)
	_, _ = w.Write(body.Bytes()) // a client that has left is owed nothing
	return nil
}
