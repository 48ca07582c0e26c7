package policyfile

import (
	"strings"
	"testing"

	"github.com/egret-stream/egret/healthmgr/policy"
)

func convert(t *testing.T, heron string) (string, *Policy) {
	t.Helper()
	out, err := Convert("healthmgr.yaml", []byte(heron))
	if err != nil {
		t.Fatal(err)
	}
	return string(out), mustParse(t, string(out))
}

func TestConvertedPolicyActsOnlyWhereHeronDid(t *testing.T) {
	text, p := convert(t, string(read(t, "testdata/heron/both.yaml")))
	wantFile(t, "testdata/heron/both.policy.yaml", text)
	wantEqual(t, p.Mode, policy.Auto)
	wantEqual(t, p.Detectors, map[string]Threshold{"backpressure": {0.02}, "rate_skew": {1.2}})
	wantEqual(t, p.Resolvers, map[string]policy.Allowance{
		"scale": {Mode: policy.Auto}, "restart": {Mode: policy.Auto, MaxPerHour: 6},
		"repack": {Mode: policy.Advise}, "reschedule": {Mode: policy.Advise}, "rebalance": {Mode: policy.Advise},
	})
}

func TestConvertedPolicyChangesNothingIfHeronDidNot(t *testing.T) {
	heron := string(read(t, "testdata/heron/disabled.yaml"))
	text, p := convert(t, heron)
	wantFile(t, "testdata/heron/disabled.policy.yaml", text)
	wantEqual(t, p.Mode, policy.Off)

	_, p = convert(t, strings.Replace(heron, "disabled", "cluster", 1))
	wantEqual(t, p.Mode, policy.Advise)
}

func TestConvertBringsThresholdsWithinRange(t *testing.T) {
	_, p := convert(t, `
heron.class.health.policies: [a]
a:
  health.policy.class: DynamicResourceAllocationPolicy
  BackPressureDetector.noiseFilterMillis: 5000
  ProcessingRateSkewDetector.skewRatio: 1`)
	wantEqual(t, p.Detectors, map[string]Threshold{"backpressure": {1}, "rate_skew": {1.01}})
}

func TestConvertNamesWhatIsWrongWithHeronsFile(t *testing.T) {
	const listed = heronPolicies + ": [a]\n"
	const custom = listed + "a:\n  health.policy.class: X\n  "
	for heron, want := range map[string]string{
		"":                                "h:1:1: this is not Heron's healthmgr.yaml",
		"mode: auto":                      "h:1:1: this is not Heron's healthmgr.yaml",
		heronMode + ": disable":           `did you mean "disabled"?`,
		listed:                            `h:1:31: the policy "a" has no settings`,
		listed + "a: {limit: 1}":          `h:2:1: the policy "a" has no class`,
		listed + "a: [1]":                 "h:2:4: a: expected a map",
		custom + heronPolicyMode + ": on": `unknown value "on"`,
		custom + "BackPressureDetector.noiseFilterMillis: 20ms": "expected a number",
		custom + "ProcessingRateSkewDetector.skewRatio: 0":      "0 is too low; use 1 or more",
	} {
		if _, err := Convert("h", []byte(heron)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", heron, err, want)
		}
	}
}
