version: 1
mode: advise
objectives:
  max_lag: 1m
  utilization: 0.7
  catch_up: 10m
limits:
  containers: {min: 2, max: 16}
  components:
    enrich: {min: 2, max: 64, max_rate: 8000}
scale_up: {for: 20s}
scale_down: {for: 15m, max_step: 50%}
detectors:
  backpressure: {above: 10%}
  no_progress: {above: 2m}
resolvers:
  reschedule: {max_per_hour: 4}
  restart: {mode: off}
schedule:
  - {cron: "30 8 * * mon-fri", zone: Europe/Berlin, for: 2h, limits: {components: {enrich: {min: 16}}}}
  - cron: "0 0 24 12 *"
    for: 72h
    mode: off
    objectives: {max_lag: 1h}
    scale_up: {for: 0}
    scale_down: {max_step: 0.25}
rules:
  - name: database-is-struggling
    expr: max(pg_replication_lag_seconds) > 10
    source:
      url: https://127.0.0.1:9090
      ca_file: /etc/ssl/prometheus.pem
      headers: {X-Scope-OrgID: streams}
    for: 1m
    on_error: fire
    then:
      forbid: [scale_up, restart]
      symptom: slow_database
      limits: {components: {enrich: {max_rate: 2000}}}
      notify: true
notify:
  - webhook: http://127.0.0.1:9000/egret
  - {alertmanager: "http://127.0.0.1:9093", on: [crash_loop, database-is-struggling]}
