# The autopilot's default policy. Every key is optional.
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
#   backpressure: {above: 0.05}    # share of time blocked on output
#   queue_depth: {above: 0.05}     # seconds of work queued for an instance
#   queue_growth: {above: 0.01}    # seconds of queued work gained a second
#   lag: {above: 0.333}            # share of max_lag
#   utilization: {above: 0.95}     # share of time busy at which an instance counts as saturated
#   shortfall: {above: 1}          # what a component must do to keep up and catch up, over what it can
#   overload: {above: 1.5}         # input over what a component can do, at which a scale-up does not wait
#   rate_skew: {above: 1.15}       # the busiest instance's tuples over its component's mean
#   time_skew: {above: 1.5}        # a container's time per tuple over its peers' or its own past
#   cpu: {above: 0.9}              # share of the container's reserved cores
#   memory: {above: 0.9}           # share of the container's reserved memory
#   no_progress: {above: 30}       # seconds in which input waits and nothing finishes
#   errors: {above: 0.1}           # share of tuples that fail
#   crashes: {above: 2}            # restores since the last commit
#   commit_age: {above: 60}        # seconds by which the next commit is overdue
#   watermark_age: {above: 120}    # seconds for which one split holds event time back
#   missing_metrics: {above: 10}   # seconds since the last metrics

# resolvers:          # scale, repack, reschedule, rebalance, undo, restart; all are on, with no budget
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
