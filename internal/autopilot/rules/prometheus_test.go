package rules

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/egret-stream/egret/internal/autopilot/policyfile"
	"github.com/egret-stream/egret/internal/autopilot/rules/promtest"
)

func watch(t *testing.T, expr string, source policyfile.Source, deadline time.Duration) *Watcher {
	rule := policyfile.Rule{Name: "r", Expr: expr, Source: source, OnError: policyfile.Keep}
	w := start([]policyfile.Rule{rule}, nil, nil, pace{every: 20 * time.Millisecond, deadline: deadline})
	t.Cleanup(w.Stop)
	return w
}

func await(t *testing.T, w *Watcher, what string, holds func(State) bool) {
	t.Helper()
	var last State
	defer func() {
		if t.Failed() {
			t.Logf("the last state was %+v", last)
		}
	}()
	promtest.Await(t, what, func() bool {
		last = w.States()["r"]
		return holds(last)
	})
	if strings.Contains(last.Error, "secret") {
		t.Error("the error gives a secret away")
	}
}

func awaitError(t *testing.T, w *Watcher, text string) {
	t.Helper()
	await(t, w, "the error "+text, func(s State) bool { return strings.Contains(s.Error, text) })
}

func TestRulesOverARealPrometheus(t *testing.T) {
	lag := make(chan int, 1)
	lag <- 25
	exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		n := <-lag
		lag <- n
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		fmt.Fprintf(w, "lag{replica=\"a\"} %d\nlag{replica=\"b\"} 1\n", n)
	}))
	defer exporter.Close()
	server := promtest.Prometheus(t, fmt.Sprintf(`
global: {scrape_interval: 200ms}
scrape_configs: [{job_name: database, static_configs: [{targets: [%q]}]}]`, exporter.Listener.Addr()))

	t.Run("a rule follows what is scraped", func(t *testing.T) {
		w := watch(t, "lag > 10", policyfile.Source{URL: server + "/"}, time.Minute)
		await(t, w, "it to fire", func(s State) bool { return s.Firing && s.Value == 25 })
		<-lag
		lag <- 3
		await(t, w, "it to end", func(s State) bool { return !s.Firing && s.Error == "" })
	})
	t.Run("a scalar holds", func(t *testing.T) {
		w := watch(t, "6 * 7", policyfile.Source{URL: server}, time.Minute)
		await(t, w, "it to fire", func(s State) bool { return s.Firing && s.Value == 42 })
	})
	t.Run("the server's complaint is passed on", func(t *testing.T) {
		awaitError(t, watch(t, "nosuch(lag)", policyfile.Source{URL: server}, time.Minute), "unknown function")
	})
	t.Run("behind TLS and a token", func(t *testing.T) {
		target, _ := url.Parse(server)
		proxy := httputil.NewSingleHostReverseProxy(target)
		proxy.Transport, proxy.ErrorLog = &http.Transport{DisableKeepAlives: true}, log.New(io.Discard, "", 0)
		front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer secret" {
				http.Error(w, "who?", http.StatusUnauthorized)
				return
			}
			proxy.ServeHTTP(w, r)
		}))
		front.Config.ErrorLog = proxy.ErrorLog
		front.StartTLS()
		t.Cleanup(front.Close)

		ca := filepath.Join(t.TempDir(), "ca.pem")
		token := map[string]string{"authorization": "Bearer secret"}
		w := watch(t, "vector(1)", policyfile.Source{URL: front.URL, CAFile: ca, Headers: token}, time.Minute)
		awaitError(t, w, "ca_file: open ")
		certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})
		if err := os.WriteFile(ca, certificate, 0o600); err != nil {
			t.Fatal(err)
		}
		await(t, w, "it to fire", func(s State) bool { return s.Firing && s.Error == "" })

		awaitError(t, watch(t, "up", policyfile.Source{URL: front.URL, CAFile: ca}, time.Minute), "401")
		awaitError(t, watch(t, "up", policyfile.Source{URL: front.URL, Headers: token}, time.Minute), "certificate")
	})
}

func TestBadSourceGivesAnErrorWithoutItsSecrets(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("a redirect was followed")
	}))
	defer elsewhere.Close()
	reply := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }
	}
	for want, handler := range map[string]http.HandlerFunc{
		"no answer within 50ms": func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		},
		"EOF": func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			panic(http.ErrAbortHandler)
		},
		"redirects (307)":         http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP,
		"larger than 4 MiB":       reply(strings.Repeat(" ", maxReplyBytes+1)),
		"not one of Prometheus's": reply("<html>Sign in</html>"),
		"null for a series":       reply(`{"status": "success", "data": {"resultType": "vector", "result": [null]}}`),
		"neither a vector":        reply(`{"status": "success", "data": {"resultType": "matrix", "result": []}}`),
	} {
		t.Run(want, func(t *testing.T) {
			server := httptest.NewServer(handler)
			t.Cleanup(server.Close)
			deadline := time.Minute
			if strings.HasPrefix(want, "no answer") {
				deadline = 50 * time.Millisecond
			}
			source := policyfile.Source{URL: "http://me:secret@" + server.Listener.Addr().String() + "/secret"}
			awaitError(t, watch(t, "up", source, deadline), want)
		})
	}
}
