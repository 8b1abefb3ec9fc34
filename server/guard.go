package server

import (
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// guarded keeps out the pages of other sites, which a browser would otherwise
// let use a server on its own machine.
func (s *server) guarded(next http.Handler) route {
	var crossOrigin http.CrossOriginProtection
	return func(w http.ResponseWriter, r *http.Request) error {
		header := w.Header()
		header.Set("X-Content-Type-Options", "nosniff")
		if host := (&url.URL{Host: r.Host}).Hostname(); overLoopback(r) && !isLocal(host) && !listed(s.Hosts, host) {
			return refuse(http.StatusForbidden, "the host %.100q is not this machine; to serve it through a proxy, allow it with --allow-host or, in Go, Options.Hosts", host)
		}
		if len(s.Origins) > 0 {
			header.Add("Vary", "Origin")
		}
		switch origin := r.Header.Get("Origin"); {
		case origin == "" && (r.Method == http.MethodGet || r.Method == http.MethodHead): // such as a link to the page
		case origin != "" && listed(s.Origins, origin):
			header.Set("Access-Control-Allow-Origin", origin)
			header.Set("Access-Control-Expose-Headers", "*")
			if r.Method == http.MethodOptions {
				header.Set("Access-Control-Allow-Headers", "Authorization, *")
				w.WriteHeader(http.StatusNoContent)
				return nil
			}
		case crossOrigin.Check(&http.Request{Method: http.MethodPost, Host: r.Host, URL: r.URL, Header: r.Header}) != nil: // it passes any GET
			return refuse(http.StatusForbidden, "pages of other sites may not call this server; allow one with --allow-origin or, in Go, Options.Origins")
		}
		next.ServeHTTP(w, r)
		return nil
	}
}

func overLoopback(r *http.Request) bool {
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return ok && local.IP.IsLoopback()
}

// isLocal reports whether a host means this machine whatever DNS says. A page
// whose own name has been pointed at loopback still sends that name.
func isLocal(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

func listed(allowed []string, name string) bool {
	return slices.ContainsFunc(allowed, func(a string) bool { return a == "*" || strings.EqualFold(strings.TrimSuffix(a, "/"), name) })
}

func (s *server) withKey(next route) route {
	if s.APIKey == "" {
		return next
	}
	return func(w http.ResponseWriter, r *http.Request) error {
		scheme, key, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(key), []byte(s.APIKey)) == 0 {
			return refuse(http.StatusUnauthorized, "the API key is missing or wrong; send it in the header Authorization: Bearer KEY")
		}
		return next(w, r)
	}
}
