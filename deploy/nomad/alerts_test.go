package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// need skips the test for the lack of something, unless servers are required.
func need(t *testing.T, err error) {
	t.Helper()
	if err != nil && os.Getenv("EGRET_REQUIRE_SERVERS") != "1" {
		t.Skipf("%v; run `make tools`", err)
	}
	must(t, err)
}

func read(t *testing.T, file string) string {
	t.Helper()
	data, err := os.ReadFile(file)
	must(t, err)
	return string(data)
}

func TestAlertsFireWhenTheyShouldAndNotOtherwise(t *testing.T) {
	promtool, err := exec.LookPath("promtool")
	need(t, err)
	if output, err := exec.Command(promtool, "test", "rules", "prometheus/alerts_test.yml").CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestEveryAlertIsTestedAndDocumented(t *testing.T) {
	alerts := regexp.MustCompile(`- alert: (\w+)`).FindAllStringSubmatch(read(t, "prometheus/alerts.yml"), -1)
	if len(alerts) == 0 {
		t.Fatal("there are no alerts")
	}
	for _, file := range []string{"prometheus/alerts_test.yml", "../../docs/metrics.md"} {
		text := read(t, file)
		for _, alert := range alerts {
			if !strings.Contains(text, alert[1]) {
				t.Errorf("%s lacks %s", file, alert[1])
			}
		}
	}
}
