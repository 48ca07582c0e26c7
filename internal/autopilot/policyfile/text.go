package policyfile

import (
	"fmt"
	"strings"
)

// DefaultText returns the default policy as a file to start from, with the other keys in comments.
func DefaultText() string {
	var thresholds strings.Builder
	for _, d := range detectors {
		fmt.Fprintf(&thresholds, "#   %-30s # %s\n", fmt.Sprintf("%s: {above: %g}", d.name, d.above), d.meaning)
	}
	return `# The autopilot's default policy. Every key is optional.
version: 1
mode: auto            # auto, advise (decide and record, change nothing) or off

objectives:
  max_lag: 30s        # age of the oldest unread input
  utilization: 80%    # share of time busy that components are sized for
  catch_up: 5m        # time allowed for working off a backlog

limits:
  containers: {min: 1, max: 32}
#   components:
#     enrich: {min: 2, max: 64, max_rate: 8000}   # instances, and tuples a second

scale_up:
  for: 10s            # how long a shortfall must last, unless it is plain or max_lag is at risk

scale_down:
  for: 5m             # how long a surplus must last
  max_step: 100%      # share of a component's instances that may go at once

# detectors:
` + thresholds.String() + `
# resolvers:          # ` + strings.Join(resolvers(), ", ") + `; all are on, with no budget
#   reschedule: {max_per_hour: 4}
#   restart: {mode: advise}

# schedule:
#   - {cron: "30 8 * * mon-fri", zone: Europe/Berlin, for: 2h, limits: {containers: {min: 4}}}

# rules:
#   - name: database-is-struggling
#     expr: max(pg_replication_lag_seconds) > 10
#     source: {url: "http://127.0.0.1:9090"}
#     for: 1m
#     then: {forbid: [scale_up]}

# notify:
#   - {alertmanager: "http://127.0.0.1:9093", on: [crash_loop, at_limit]}
`
}
