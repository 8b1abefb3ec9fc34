package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
)

// A refusal is an error as TEI sends it.
type refusal struct {
	Message string `json:"error"`
	Type    string `json:"error_type"`

	status  int
	counter string // its label in te_request_failure
}

func (r *refusal) Error() string { return r.Message }

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{fmt.Sprintf(format, args...), "Validation", status, "validation"}
}

func invalid(format string, args ...any) *refusal {
	return refuse(http.StatusUnprocessableEntity, format, args...)
}

// These have TEI's own words, which its clients may match.
var (
	errNoInputs      = &refusal{"`inputs` cannot be empty", "Empty", http.StatusBadRequest, "validation"}
	errEmptyInput    = &refusal{"Input validation error: `inputs` cannot be empty", "Empty", http.StatusBadRequest, "validation"}
	errOverloaded    = &refusal{"Model is overloaded", "Overloaded", http.StatusTooManyRequests, "overloaded"}
	errNotClassifier = &refusal{"Model is not a classifier model", "Backend", http.StatusFailedDependency, "model_type"}
	errNotEmbedder   = &refusal{"Model is not an embedding model", "Backend", http.StatusFailedDependency, "model_type"}
)

// statusClientLeft is nginx's, for the logs of a server that mounts this one.
const statusClientLeft = 499

// asRefusal takes any other error for the model's.
func asRefusal(err error) *refusal {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r
	} else if errors.Is(err, context.Canceled) || errors.As(err, new(*net.OpError)) {
		return &refusal{"the request was cancelled", "Backend", statusClientLeft, "dropped"}
	}
	return &refusal{err.Error(), "Backend", http.StatusFailedDependency, "inference"}
}

func (r *refusal) write(w http.ResponseWriter) {
	switch r.status {
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "1")
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	_ = reply(w, r.status, r) // two strings always encode
}
