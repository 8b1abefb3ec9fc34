package server

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
)

var (
	//go:embed page/page.html
	pageHTML string
	//go:embed page/page.css
	pageCSS string
	//go:embed page/page.js
	pageJS string
)

// page serves the three files as one document, which may run nothing else and
// call only this server.
func page() http.HandlerFunc {
	// A browser hashes what it has parsed, in which every line ends in \n.
	unix := strings.NewReplacer("\r\n", "\n").Replace
	style, script := unix(pageCSS), unix(pageJS)
	hash := func(source string) string {
		sum := sha256.Sum256([]byte(source))
		return base64.StdEncoding.EncodeToString(sum[:])
	}
	policy := fmt.Sprintf("default-src 'none'; style-src 'sha256-%s'; script-src 'sha256-%s'; connect-src 'self'; img-src data:; "+
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'", hash(style), hash(script))
	document := strings.NewReplacer("<style>", "<style>"+style, `<script type="module">`, `<script type="module">`+script).Replace(pageHTML)
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", policy)
		_, _ = io.WriteString(w, document)
	}
}
