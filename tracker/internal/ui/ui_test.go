package ui

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func get(path, etag string) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	request.Header.Set("If-None-Match", etag)
	Handler().ServeHTTP(reply, request)
	return reply
}

func TestFilesAreServedWithTheirTypeAndAStrictPolicy(t *testing.T) {
	for path, want := range map[string]string{
		"/": "text/html", "/assets/main.js": "text/javascript", "/assets/theme.css": "text/css", "/assets/egret.svg": "image/svg+xml",
	} {
		reply := get(path, "")
		if got := reply.Header().Get("Content-Type"); reply.Code != http.StatusOK || !strings.HasPrefix(got, want) {
			t.Errorf("%s: got status %d and type %q, want %s", path, reply.Code, got, want)
		}
		if policy := reply.Header().Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", path, policy)
		}
	}
}

func TestOnlyAnUnchangedFileIsNotSentAgain(t *testing.T) {
	etag := get("/assets/main.js", "").Header().Get("ETag")
	if same, other := get("/assets/main.js", etag).Code, get("/", etag).Code; same != http.StatusNotModified || other != http.StatusOK {
		t.Errorf("got status %d for the same file and %d for another", same, other)
	}
}

func TestNothingButTheUIsFilesIsServed(t *testing.T) {
	for _, path := range []string{"/assets", "/assets/", "/../ui.go", "/assets/../index.html", "/missing.js"} {
		if reply := get(path, ""); reply.Code != http.StatusNotFound {
			t.Errorf("%s: got status %d", path, reply.Code)
		}
	}
}
