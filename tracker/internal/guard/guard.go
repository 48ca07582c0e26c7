// Package guard owns who may ask the tracker.
//
// On loopback that is any program on the machine, but no web page other than the tracker's own. Elsewhere it is
// whoever has the token.
package guard

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

const minToken = 16 // characters

// ErrNoToken is wrapped by the error for an address that needs a token.
var ErrNoToken = errors.New("a token is needed")

// A Guard admits the requests to one listener.
type Guard struct {
	digest []byte // of the token, and nil if there is none
}

// New makes the guard of a listener. token may be empty only on loopback.
func New(listener net.Addr, token string) (*Guard, error) {
	addr, ok := listener.(*net.TCPAddr)
	switch {
	case !ok:
		return nil, fmt.Errorf("%s is not a TCP address", listener)
	case token == "" && addr.IP.IsLoopback():
		return new(Guard), nil
	case token == "":
		return nil, fmt.Errorf("other machines can reach %s, so %w", listener, ErrNoToken)
	case len(token) < minToken:
		return nil, fmt.Errorf("the token has %d characters; use at least %d, such as those of `openssl rand -hex 16`", len(token), minToken)
	}
	return &Guard{digest: digestOf(token)}, nil
}

// digestOf gives every token one length, so that the time of a comparison tells nothing.
func digestOf(token string) []byte {
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}

// Protect passes to next only the requests that are allowed. Those for the path open need no token.
func (g *Guard) Protect(next http.Handler, open string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("X-Frame-Options", "DENY")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		switch {
		// A page whose name has been pointed at 127.0.0.1 is of the same origin, and gives itself away only by its Host.
		// With a token it gains nothing, and a proxy in front of the tracker may pass on its own name.
		case g.digest == nil && !loopbackHost(r.Host):
			http.Error(w, fmt.Sprintf("this server does not answer for the host %q; "+
				"use localhost or 127.0.0.1, or give it a token to put it behind a proxy", r.Host), http.StatusForbidden)
		case fromAnotherSite(r):
			http.Error(w, "this server does not answer the pages of other sites", http.StatusForbidden)
		case g.digest != nil && r.URL.Path != open && !g.admits(r):
			w.Header().Set("WWW-Authenticate", `Basic realm="Egret", charset="UTF-8"`)
			http.Error(w, "this server needs its token: as the password for any user name, "+
				"or in the header \"Authorization: Bearer TOKEN\"", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func loopbackHost(hostport string) bool {
	host := (&url.URL{Host: hostport}).Hostname()
	addr, err := netip.ParseAddr(host)
	return err == nil && addr.IsLoopback() || strings.EqualFold(strings.TrimSuffix(host, "."), "localhost")
}

// fromAnotherSite reports whether another origin's page has made the request, other than by a link to the front
// page. Such a page could not read the reply, but it could keep the masters busy.
func fromAnotherSite(r *http.Request) bool {
	dest := r.Header.Get("Sec-Fetch-Dest")
	if r.Method == http.MethodGet && r.URL.Path == "/" && (dest == "document" || dest == "") {
		return false
	}
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		return site != "none" && site != "same-origin"
	}
	// Browsers send Sec-Fetch-* only over HTTPS and to loopback.
	page := cmp.Or(r.Header.Get("Origin"), r.Referer())
	if page == "" {
		return false
	}
	from, err := url.Parse(page)
	return err != nil || from.Host == "" ||
		!strings.EqualFold(from.Host, r.Host) && !strings.EqualFold(from.Host, r.Header.Get("X-Forwarded-Host"))
}

func (g *Guard) accepts(token string) bool {
	return subtle.ConstantTimeCompare(digestOf(token), g.digest) == 1
}

// admits knows no cookie, since a browser would send that to every other port of the host too.
func (g *Guard) admits(r *http.Request) bool {
	if _, password, ok := r.BasicAuth(); ok {
		return g.accepts(password)
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && g.accepts(token)
}
