package guard

import (
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
)

// These tests open no socket: the addresses are only what a guard is told.

const token = "0123456789abcdef"

func at(addr string) net.Addr { return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(addr)) }

func ask(t *testing.T, addr, token, url string, headers ...string) *httptest.ResponseRecorder {
	t.Helper()
	g, err := New(at(addr), token)
	if err != nil {
		t.Fatal(err)
	}
	r, w := httptest.NewRequest(http.MethodGet, url, nil), httptest.NewRecorder()
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	g.Protect(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}), "/health").ServeHTTP(w, r)
	return w
}

func TestOnlyLoopbackNeedsNoToken(t *testing.T) {
	for addr, needs := range map[string]bool{"127.0.0.1:1": false, "[::1]:1": false, "0.0.0.0:1": true, "[::]:1": true, "192.0.2.1:1": true} {
		if _, err := New(at(addr), ""); errors.Is(err, ErrNoToken) != needs {
			t.Errorf("%s: got %v", addr, err)
		}
	}
	if _, err := New(&net.TCPAddr{Port: 1}, ""); !errors.Is(err, ErrNoToken) {
		t.Errorf("without an address: got %v", err)
	}
	if _, err := New(at("127.0.0.1:1"), "short"); err == nil || !strings.Contains(err.Error(), "at least 16") {
		t.Errorf("a short token: got %v", err)
	}
}

func TestOnLoopbackAForeignHostIsRefused(t *testing.T) {
	for host, want := range map[string]int{
		"localhost:8888": 200, "LOCALHOST.": 200, "127.0.0.1:9000": 200, "[::1]:8888": 200,
		"other.example:8888": 403, "localhost.other.example": 403, "127.0.0.1.other.example": 403, "0.0.0.0:8888": 403,
	} {
		if got := ask(t, "127.0.0.1:8888", "", "http://"+host+"/").Code; got != want {
			t.Errorf("%s: got %d, want %d", host, got, want)
		}
	}
}

func TestAnotherSitesPageMayLinkToTheTrackerAndNoMore(t *testing.T) {
	for _, test := range []struct {
		site, dest string
		want       int
	}{
		{"same-origin", "empty", 200}, {"none", "document", 200}, {"cross-site", "document", 200},
		{"cross-site", "empty", 403}, {"cross-site", "image", 403}, {"cross-site", "iframe", 403}, {"same-site", "empty", 403},
	} {
		w := ask(t, "127.0.0.1:1", "", "http://localhost/", "Sec-Fetch-Site: "+test.site, "Sec-Fetch-Dest: "+test.dest)
		if w.Code != test.want || w.Header().Get("Access-Control-Allow-Origin") != "" {
			t.Errorf("%+v: got %d with %v", test, w.Code, w.Header())
		}
	}
}

func TestATokenIsDemandedWhereverOneIsSet(t *testing.T) {
	basic := func(password string) string {
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		r.SetBasicAuth("anyone", password)
		return "Authorization: " + r.Header.Get("Authorization")
	}
	for _, addr := range []string{"192.0.2.1:8888", "127.0.0.1:8888"} {
		for _, test := range []struct {
			path, header string
			want         int
		}{
			{"/x", "Authorization: Bearer " + token, 200}, {"/x", "Authorization: bearer " + token, 200}, {"/x", basic(token), 200},
			{"/health", "Accept: */*", 200},
			{"/x", "Accept: */*", 401}, {"/", "Authorization: Bearer ", 401}, {"/x", "Authorization: Bearer " + token[1:], 401},
			{"/x", basic(""), 401}, {"/?token=" + token, "Accept: */*", 401},
			{"/x?token=" + token, "Accept: */*", 401}, {"/health/../x", "Accept: */*", 401},
		} {
			w := ask(t, addr, token, "http://tracker.example"+test.path, test.header)
			if asks := w.Header().Get("WWW-Authenticate") != ""; w.Code != test.want || asks != (test.want == 401) {
				t.Errorf("%s, %+v: got %d with %v", addr, test, w.Code, w.Header())
			}
		}
	}
}

func TestALinkFromAnotherSiteLeadsOnlyToTheFrontPage(t *testing.T) {
	if got := ask(t, "127.0.0.1:1", "", "http://localhost/x", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document").Code; got != 403 {
		t.Errorf("got %d", got)
	}
}

func TestOverPlainHTTPAnotherSiteIsKnownByItsOriginOrReferer(t *testing.T) {
	for _, test := range []struct {
		path, header string
		want         int
	}{
		{"/x", "Origin: http://tracker.example:1", 200}, {"/x", "Referer: http://tracker.example:1/", 200},
		{"/x", "Origin: http://proxy.example", 200}, {"/", "Referer: http://other.example/", 200},
		{"/x", "Origin: http://other.example", 403}, {"/x", "Referer: http://tracker.example:2/", 403}, {"/x", "Origin: null", 403},
	} {
		w := ask(t, "192.0.2.1:1", token, "http://tracker.example:1"+test.path,
			test.header, "Authorization: Bearer "+token, "X-Forwarded-Host: proxy.example")
		if w.Code != test.want {
			t.Errorf("%+v: got %d", test, w.Code)
		}
	}
}
