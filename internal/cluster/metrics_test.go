package cluster

import "testing"

func TestBadMetricsSinksAreRefusedAtThePlace(t *testing.T) {
	for text, want := range map[string]string{
		"{interval: 10ms}":                    "1:11: interval is 10ms",
		"{graphite: {address: carbon}}":       `1:22: address is "carbon"; make it a host and port`,
		"{scribe: {category: c}}":             `1:11: address is ""`,
		"{scribe: {address: 'tcp://s:1463'}}": `1:20: address is "tcp://s:1463"`,
		"{files: {path: metrics.json}}":       `1:19: path is "metrics.json"; make it the absolute path`,
		"{files: {path: /m.json, keep: 0}}":   "1:34: keep is 0",
		"{grafite: {address: 'carbon:2003'}}": `1:11: unknown key "grafite"; did you mean "graphite"?`,
	} {
		newHome(t, map[string]string{"local.yaml": "metrics: " + text})
		expectRefusal(t, "local", "local.yaml:"+want)
	}
}
