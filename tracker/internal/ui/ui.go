// Package ui owns the web UI: static files that draw what the tracker's JSON routes say, with no build step.
//
// In static/assets, main.js redraws the page that the URL's fragment names whenever anything changes. A page, in
// pages/, is a function from the route and the latest data to a description of elements. It is made of parts/, and
// lib/ has what is not about topologies.
package ui

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"time"
)

//go:embed static
var static embed.FS

// contentSecurityPolicy allows nothing inline and nothing from another host. Its last two directives make the
// browser refuse to parse any string as HTML, so a topology's text cannot become markup even by mistake.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

// Handler serves the UI at /. It expects the tracker's routes beside it.
func Handler() http.Handler {
	// Not package mime's, which the machine's own tables override. A browser runs no module of the wrong type.
	types := map[string]string{".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := r.URL.Path
		if name == "/" {
			name = "/index.html"
		}
		content, err := static.ReadFile("static" + name)
		if err != nil {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Security-Policy", contentSecurityPolicy)
		w.Header().Set("Content-Type", types[path.Ext(name)]+"; charset=utf-8")
		w.Header().Set("Cache-Control", "no-cache") // so that no module outlives an upgrade
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	})
}
