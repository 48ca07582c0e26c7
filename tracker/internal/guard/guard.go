// Package guard owns who may ask the tracker.
//
// On loopback that is any program on the machine, but no web page other than the tracker's own. Elsewhere it is
// whoever has the token.
package guard

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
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
	pass   []byte // derived from the token, and nil if there is none
	cookie string // its name has the port, since browsers keep one set of cookies for all of a host's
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
	return &Guard{pass: passFor(token), cookie: fmt.Sprintf("egret-%d", addr.Port)}, nil
}

// passFor gives what a browser keeps in place of a token. It has one length, and fits into any cookie.
func passFor(token string) []byte {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte("egret tracker"))
	return hex.AppendEncode(nil, mac.Sum(nil))
}

// Protect passes to next only the requests that are allowed. Those for the path open need no token.
func (g *Guard) Protect(next http.Handler, open string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("X-Frame-Options", "DENY")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		switch {
		// A page whose name has been pointed at 127.0.0.1 is of the same origin, and gives itself away only by its Host.
		// With a token it gains nothing, and a proxy in front of the tracker may pass on its own name.
		case g.pass == nil && !loopbackHost(r.Host):
			http.Error(w, fmt.Sprintf("this server does not answer for the host %q; "+
				"use localhost or 127.0.0.1, or give it a token to put it behind a proxy", r.Host), http.StatusForbidden)
		case fromAnotherSite(r):
			http.Error(w, "this server does not answer the pages of other sites", http.StatusForbidden)
		case g.pass != nil && r.URL.Path == "/" && g.accepts(r.URL.Query().Get("token")):
			g.signIn(w, r)
		case g.pass != nil && r.URL.Path != open && !g.admits(r):
			w.Header().Set("WWW-Authenticate", `Basic realm="Egret", charset="UTF-8"`)
			http.Error(w, "this server needs its token: as the password for any user name, "+
				"in the header \"Authorization: Bearer TOKEN\", or once as /?token=TOKEN", http.StatusUnauthorized)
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

// fromAnotherSite reports whether another origin's page has made the request, other than by a link. Such a page
// could not read the reply, but it could keep the masters busy.
func fromAnotherSite(r *http.Request) bool {
	switch r.Header.Get("Sec-Fetch-Site") {
	case "", "none", "same-origin":
		return false
	}
	return r.Method != http.MethodGet || r.Header.Get("Sec-Fetch-Dest") != "document"
}

func (g *Guard) accepts(token string) bool { return hmac.Equal(passFor(token), g.pass) }

func (g *Guard) admits(r *http.Request) bool {
	if _, password, ok := r.BasicAuth(); ok && g.accepts(password) {
		return true
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") && g.accepts(token) {
		return true
	}
	cookie, err := r.Cookie(g.cookie)
	return err == nil && hmac.Equal([]byte(cookie.Value), g.pass)
}

// signIn trades the token for a cookie, and takes it out of the address bar.
func (g *Guard) signIn(w http.ResponseWriter, r *http.Request) {
	http.SetCookie(w, &http.Cookie{
		Name: g.cookie, Value: string(g.pass), Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.Header.Get("X-Forwarded-Proto") == "https",
	})
	w.Header().Set("Location", "./") // relative, since a proxy may add a prefix
	w.WriteHeader(http.StatusSeeOther)
}
