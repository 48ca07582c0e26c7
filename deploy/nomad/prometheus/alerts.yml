# Each alert is for a topology, and not for a series: instances and masters move, which would restart its clock.
groups:
  - name: egret
    rules:
      # Only a master in office reports the epoch. A dead one's target is gone, so `up == 0` would miss it.
      - alert: EgretMasterDown
        expr: count by (role, env, topology) (up{job="egret"}) unless on (role, env, topology) egret_plan_epoch
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.topology }} has no master, so it neither commits nor recovers.'
          action: Read `egret logs` of container 0, and check ZooKeeper.

      # Raise this for a topology whose checkpoint interval is minutes.
      - alert: EgretCommitStalled
        expr: max by (role, env, topology) (egret_checkpoint_age_seconds) > 180
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.topology }} has committed nothing for {{ $value | humanizeDuration }}.'
          action: See what `egret status` says is away or waited for.

      # Not increase(): the count outlives a master, and each master has a series of its own.
      - alert: EgretRestoreLoop
        expr: |
          max by (role, env, topology) (egret_restores_total)
            - min by (role, env, topology) (min_over_time(egret_restores_total[10m])) >= 3
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.topology }} has gone back to a checkpoint {{ $value }} times in 10 minutes.'
          action: Read the failure in `egret status`.

      - alert: EgretFallingBehind
        expr: |
          max by (role, env, topology, component) (egret_source_lag_seconds) > 300
            >= max by (role, env, topology, component) (egret_source_lag_seconds offset 5m)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.component }} of {{ $labels.topology }} is {{ $value | humanizeDuration }} behind, and not catching up.'
          action: Ask `egret explain` why the autopilot has not helped.

      # Not increase(): a series begins at 1, with the first such decision.
      - alert: EgretAutopilotNeedsHelp
        expr: |
          count by (role, env, topology, diagnosis) (
            egret_autopilot_decisions_total{diagnosis=~"at_limit|cluster_full|external_bottleneck|hot_key|watermark_stuck"}
              unless egret_autopilot_decisions_total == egret_autopilot_decisions_total offset 15m
          )
        labels: {severity: warning}
        annotations:
          summary: 'The autopilot of {{ $labels.topology }} has found {{ $labels.diagnosis }}, which it cannot mend.'
          action: Read `egret explain`.

      - alert: EgretAutopilotSilent
        expr: max by (role, env, topology) (egret_autopilot_evaluation_age_seconds) > 120
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: 'The autopilot of {{ $labels.topology }} has not looked for {{ $value | humanizeDuration }}.'
          action: Read `egret logs` of container 0.

      - alert: EgretContainerUnreachable
        expr: max by (role, env, topology, container) (up{job="egret"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'Container {{ $labels.container }} of {{ $labels.topology }} cannot be scraped.'
          action: If `egret status` is well, open the way from Prometheus to Nomad's dynamic ports.

      - alert: EgretMetricsSinkDropping
        expr: sum by (role, env, topology, sink) (rate(egret_metrics_sink_dropped_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.topology }} is dropping its reports to {{ $labels.sink }}.'
          action: Find the sink's error in `egret logs`.
