package policyfile

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/egret-stream/egret/healthmgr/policy"
)

func moment(t testing.TB, text string) time.Time {
	t.Helper()
	at, err := time.Parse("2006-01-02 15:04", text)
	if err != nil {
		t.Fatal(err)
	}
	return at
}

func window(t testing.TB, cron, zone, length string) *Policy {
	t.Helper()
	return mustParse(t, fmt.Sprintf("schedule: [{cron: %q, zone: %s, for: %s, mode: off}]", cron, zone, length))
}

func TestWindowsFollowTheirZonesClock(t *testing.T) {
	for _, c := range []struct {
		name, cron, zone, length, from string
		changes                        []string // in UTC, over two days
	}{
		{"weekdays only", "30 8 * * mon-fri", "UTC", "2h", "2026-01-02 00:00", []string{"02 08:30", "02 10:30"}},
		{"summer time moves the opening", "30 8 * * *", "Europe/Berlin", "2h", "2026-03-28 00:00",
			[]string{"28 07:30", "28 09:30", "29 06:30", "29 08:30"}},
		{"a skipped time opens at the jump", "30 2 * * sun", "Europe/Berlin", "1h", "2026-03-28 00:00",
			[]string{"29 01:00", "29 02:00"}},
		{"a repeated time opens once", "30 2 * * sun", "Europe/Berlin", "10m", "2026-10-24 00:00",
			[]string{"25 00:30", "25 00:40"}},
		{"a wildcard covers both repeated hours", "* 2 * * sun", "Europe/Berlin", "1m", "2026-10-24 00:00",
			[]string{"25 00:00", "25 02:00"}},
		{"the length is elapsed time", "0 0 * * sun", "America/New_York", "6h", "2026-03-07 00:00",
			[]string{"08 05:00", "08 11:00"}},
		{"a skipped midnight", "0 0 * * sun", "America/Santiago", "1h", "2026-09-05 00:00",
			[]string{"06 04:00", "06 05:00"}},
		{"a jump of half an hour", "15 2 * * sun", "Australia/Lord_Howe", "1h", "2026-10-03 00:00",
			[]string{"03 15:30", "03 16:30"}},
		{"the last day of a leap year", "0 12 31 12 *", "Europe/Berlin", "1d", "2040-12-31 00:00",
			[]string{"31 11:00", "01 11:00"}},
		{"overlapping periods join", "0 8,9 1 * *", "UTC", "90m", "2026-01-01 00:00", []string{"01 08:00", "01 10:30"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			p, from := window(t, c.cron, c.zone, c.length), moment(t, c.from)
			var changes []string
			for now, mode := from, policy.Auto; now.Sub(from) < 48*time.Hour; now = now.Add(time.Minute) {
				if next := p.At(now, nil).Mode; next != mode {
					wantEqual(t, p.At(now.Add(-time.Nanosecond), nil).Mode, mode)
					changes, mode = append(changes, now.Format("02 15:04")), next
				}
			}
			wantEqual(t, changes, c.changes)
		})
	}
}

func TestTermsHoldUntilNextChange(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		pick := func(from ...string) string { return rapid.SampledFrom(from).Draw(rt, "choice") }
		p := window(t, pick("30 2 * * *", "*/20 * * * *", "0 0 * * sun", "* 2 * * *", "@hourly", "@yearly"),
			pick("UTC", "Europe/Berlin", "Asia/Kathmandu", "Europe/Dublin"), pick("1s", "7m", "90m", "30h"))
		now := moment(t, pick("2026-03-28 20:00", "2026-10-24 20:00", "2040-12-30 20:00")).
			Add(time.Duration(rapid.IntRange(0, 100).Draw(rt, "steps")) * (431*time.Second + time.Millisecond))
		next := p.NextChange(now)
		if !next.After(now) {
			rt.Fatalf("the next change after %v is at %v", now, next)
		}
		for part := range int64(17) {
			later := now.Add(time.Duration(int64(next.Sub(now)-1) / 16 * part))
			if p.At(later, nil).Mode != p.At(now, nil).Mode {
				rt.Fatalf("the terms of %v have changed by %v, before %v", now, later, next)
			}
		}
	})
}

func TestNextChangeIsTheEarliestOfAllWindows(t *testing.T) {
	p := mustParse(t, string(read(t, "testdata/full.yaml")))
	for now, want := range map[string]string{
		"2026-12-23 00:00": "2026-12-23 07:30", "2026-12-23 07:30": "2026-12-23 09:30",
		"2026-12-23 12:00": "2026-12-24 00:00", "2026-12-26 00:00": "2026-12-27 00:00",
	} {
		wantEqual(t, p.NextChange(moment(t, now)), moment(t, want))
	}
	wantEqual(t, Default().NextChange(time.Now()), time.Time{})
}

func TestWindowsAndRulesOverrideOnlyTheirKeysAndLeaveThePolicyAlone(t *testing.T) {
	text := string(read(t, "testdata/full.yaml"))
	p, want := mustParse(t, text), mustParse(t, text).Terms
	want.Mode, want.Objectives.MaxLag, want.ScaleUp.For, want.ScaleDown.MaxStep = policy.Off, time.Hour, 0, 0.25
	want.Limits.Components["enrich"] = policy.ComponentLimits{Range: policy.Range{Min: 16, Max: 64}, MaxRate: 2000}
	want.Forbidden = map[string]string{"scale_up": "database-is-struggling", "restart": "database-is-struggling"}
	want.Symptoms = map[string]string{"slow_database": "database-is-struggling"}

	wantEqual(t, p.At(moment(t, "2026-12-24 08:00"), []string{"gone", "database-is-struggling"}), want)
	wantEqual(t, p, mustParse(t, text))
	wantEqual(t, p.At(moment(t, "2026-12-23 12:00"), nil), p.Terms)
}

func TestLaterLimitWins(t *testing.T) {
	for _, c := range []struct {
		window, rule string
		want         policy.Range
	}{
		{"{min: 12}", "{}", policy.Range{Min: 12, Max: 12}},
		{"{max: 2}", "{}", policy.Range{Min: 2, Max: 2}},
		{"{min: 12}", "{max: 6}", policy.Range{Min: 6, Max: 6}},
		{"{max: 2}", "{min: 3}", policy.Range{Min: 3, Max: 3}},
		{"{max: 0}", "{min: 20}", policy.Range{Min: 20, Max: 0}},
		{"{}", "{min: 0}", policy.Range{Min: 0, Max: 8}},
	} {
		p := mustParse(t, fmt.Sprintf(`
limits: {containers: {min: 4, max: 8}, components: {a: {min: 4, max: 8}}}
schedule: [{cron: "* * * * *", for: 1m, limits: {containers: %[1]s, components: {a: %[1]s}}}]
rules: [{name: r, expr: up, then: {limits: {containers: %[2]s, components: {a: %[2]s}}}}]`, c.window, c.rule))
		got := p.At(time.Now(), []string{"r"}).Limits
		wantEqual(t, []policy.Range{got.Containers, got.Components["a"].Range}, []policy.Range{c.want, c.want})
	}
}

func BenchmarkAt(b *testing.B) {
	full := mustParse(b, string(read(b, "testdata/full.yaml")))
	for name, p := range map[string]*Policy{"default": Default(), "two windows": full} {
		b.Run(name, func(b *testing.B) {
			for now := moment(b, "2026-06-01 00:00"); b.Loop(); now = now.Add(time.Second) {
				p.At(now, nil)
			}
		})
	}
}
