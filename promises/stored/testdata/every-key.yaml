# Every key of a policy, none with its default. It is only ever parsed.
version: 1
mode: advise
x-floor: &floor {min: 2}
objectives: {max_lag: 45s, utilization: 70%, catch_up: 1.5h}
limits:
  containers: {min: 2, max: 40}
  components:
    enrich: {<<: *floor, max: 64, max_rate: 8000}
scale_up: {for: 500ms}
scale_down: {for: 1w, max_step: 0.25}
detectors:
  backpressure: {above: 10%}
  queue_depth: {above: 75ms}
  queue_growth: {above: 0.02}
  lag: {above: 50%}
  utilization: {above: 0.9}
  shortfall: {above: 1.1}
  overload: {above: 2}
  rate_skew: {above: 1.25}
  time_skew: {above: 1.75}
  cpu: {above: 80%}
  memory: {above: 85%}
  no_progress: {above: 5m}
  errors: {above: 20%}
  crashes: {above: 4}
  commit_age: {above: 90}
  watermark_age: {above: 1d}
  missing_metrics: {above: 20s}
resolvers:
  scale: {mode: auto, max_per_hour: 60}
  repack: {mode: advise}
  reschedule: {max_per_hour: 4}
  rebalance: {max_per_hour: 5}
  undo: {max_per_hour: 6}
  restart: {mode: off}
schedule:
  - cron: "30 8 * * mon-fri"
    zone: Europe/Berlin
    for: 2h
    mode: auto
    objectives: {max_lag: 10s, utilization: 60%, catch_up: 2m}
    limits:
      containers: {min: 4, max: 50}
      components: {enrich: {min: 16, max: 96, max_rate: 12000}}
    scale_up: {for: 5s}
    scale_down: {for: 30m, max_step: 10%}
  - {cron: "@monthly", for: 1d, mode: off}
rules:
  - name: database-is-struggling
    expr: max(pg_replication_lag_seconds) > 10
    source:
      url: https://prometheus.example
      ca_file: ca.pem
      headers: {X-Scope-OrgID: streams}
    for: 1m
    on_error: fire
    then:
      forbid: [scale_up, scale_down, repack]
      symptom: database
      limits:
        containers: {min: 3, max: 10}
        components: {enrich: {min: 1, max: 8, max_rate: 2000}}
      notify: true
  - {name: errors, expr: "sum(rate(egret_errors_total[1m])) > 1", on_error: ignore, then: {symptom: errors_seen}}
notify:
  - webhook: https://hooks.example/egret
  - {alertmanager: "https://alerts.example", on: [crash_loop, undo, failed, database-is-struggling]}
