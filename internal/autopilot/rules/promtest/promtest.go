// Package promtest gives tests a real Prometheus or Alertmanager, on loopback, that ends with the test.
//
// A test whose server is not installed is skipped, or fails if EGRET_REQUIRE_SERVERS is 1.
package promtest

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"
)

// Prometheus starts a server with the given configuration, and returns its URL.
func Prometheus(t testing.TB, config string) string {
	t.Helper()
	return start(t, find(t, "prometheus"), config, "--storage.tsdb.path=data")
}

// Alertmanager starts a server that passes its alerts on to nobody, and returns its URL.
func Alertmanager(t testing.TB) string {
	t.Helper()
	return start(t, find(t, "alertmanager", "prometheus-alertmanager"),
		"route: {receiver: nobody}\nreceivers: [{name: nobody}]\n", "--storage.path=data", "--cluster.listen-address=")
}

// Await waits for a condition, for as long as an overloaded machine may need.
func Await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func find(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	end := t.Skipf
	if os.Getenv("EGRET_REQUIRE_SERVERS") == "1" {
		end = t.Fatalf
	}
	end("%s is not installed; put it on PATH, or run `make tools`", names[0])
	return ""
}

func start(t testing.TB, program, config string, args ...string) (url string) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	logged := func() []byte {
		text, _ := os.ReadFile(log.Name())
		return text
	}

	cmd := exec.CommandContext(t.Context(), program,
		append(args, "--config.file=config.yaml", "--web.listen-address=127.0.0.1:0")...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Wait() // the end of the test's context has killed it
		if t.Failed() {
			t.Logf("%s logged:\n%s", program, logged())
		}
	})

	listening := regexp.MustCompile(`address=(127\.0\.0\.1:[1-9]\d*)\s`)
	client := http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	Await(t, program+" to be ready", func() bool {
		found := listening.FindSubmatch(logged())
		if found == nil {
			return false
		}
		url = "http://" + string(found[1])
		response, err := client.Get(url + "/-/ready")
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	})
	return url
}
