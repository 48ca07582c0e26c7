# For `promtool test rules`. Each alert has a topology that sets it off, and one that looks similar and must not.
# A series has a value for each minute.
rule_files: [alerts.yml]

tests:
  - name: a master that stays away pages, whether its target is gone or it is out of office
    interval: 1m
    input_series:
      - {series: 'up{job="egret", env="live", topology="gone", container="1"}', values: 1x10}
      - {series: 'egret_plan_epoch{env="live", topology="gone"}', values: 1 1 stale}
      - {series: 'up{job="egret", env="test", topology="gone", container="0"}', values: 1x10}
      - {series: 'egret_plan_epoch{env="test", topology="gone"}', values: 1x10}
      - {series: 'up{job="egret", topology="deposed", container="0"}', values: 1x10}
      - {series: 'egret_plan_epoch{topology="deposed"}', values: 1 1 stale}
      - {series: 'up{job="egret", topology="replaced", container="1"}', values: 1x10}
      - {series: 'egret_plan_epoch{topology="replaced", instance="a"}', values: 1 1 1 stale}
      - {series: 'egret_plan_epoch{topology="replaced", instance="b"}', values: _x4 1x6}
      - {series: 'up{job="egret", topology="killed", container="0"}', values: 1 1 stale}
      - {series: 'egret_plan_epoch{topology="killed"}', values: 1 1 stale}
      - {series: 'up{job="node"}', values: 1x10}
    alert_rule_test:
      - {alertname: EgretMasterDown, eval_time: 2m}
      - alertname: EgretMasterDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, env: live, topology: gone}
            exp_annotations:
              summary: gone has no master, so it neither commits nor recovers.
              action: Read `egret logs` of container 0, and check ZooKeeper.
          - exp_labels: {severity: critical, topology: deposed}
            exp_annotations:
              summary: deposed has no master, so it neither commits nor recovers.
              action: Read `egret logs` of container 0, and check ZooKeeper.

  - name: a stalled commit pages through a change of master, until the next commit
    interval: 1m
    input_series:
      - {series: 'egret_checkpoint_age_seconds{topology="stalled", instance="a"}', values: 0+60x4 stale}
      - {series: 'egret_checkpoint_age_seconds{topology="stalled", instance="b"}', values: _x5 300 2}
      - {series: 'egret_checkpoint_age_seconds{topology="slow"}', values: 0 60 120 180 0 60 120}
    alert_rule_test:
      - {alertname: EgretCommitStalled, eval_time: 4m}
      - alertname: EgretCommitStalled
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, topology: stalled}
            exp_annotations:
              summary: stalled has committed nothing for 5m 0s.
              action: See what `egret status` says is away or waited for.
      - {alertname: EgretCommitStalled, eval_time: 6m}

  - name: restores count across masters, and old ones do not count
    interval: 1m
    input_series:
      - {series: 'egret_restores_total{topology="looping", instance="a"}', values: 0 1 stale}
      - {series: 'egret_restores_total{topology="looping", instance="b"}', values: _ _ 2 3x20}
      - {series: 'egret_restores_total{topology="old", instance="a"}', values: 40 40 stale}
      - {series: 'egret_restores_total{topology="old", instance="b"}', values: _ _ 41x20}
    alert_rule_test:
      - alertname: EgretRestoreLoop
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, topology: looping}
            exp_annotations:
              summary: looping has gone back to a checkpoint 3 times in 10 minutes.
              action: Read the failure in `egret status`.
      - {alertname: EgretRestoreLoop, eval_time: 15m}

  - name: lag warns only while it is large and does not shrink
    interval: 1m
    input_series:
      - {series: 'egret_source_lag_seconds{topology="losing", component="orders"}', values: 300+30x10}
      - {series: 'egret_source_lag_seconds{topology="backfill", component="orders"}', values: 9000-60x10}
      - {series: 'egret_source_lag_seconds{topology="near", component="orders"}', values: 1+1x10}
    alert_rule_test:
      - alertname: EgretFallingBehind
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, topology: losing, component: orders}
            exp_annotations:
              summary: orders of losing is 10m 0s behind, and not catching up.
              action: Ask `egret explain` why the autopilot has not helped.

  - name: the first and each later call for help warns for 15 minutes
    interval: 1m
    input_series:
      - {series: 'egret_autopilot_decisions_total{topology="big", diagnosis="cluster_full"}', values: _ 1x28 2x10}
      - {series: 'egret_autopilot_decisions_total{topology="big", diagnosis="under_provisioned"}', values: 1+1x40}
    alert_rule_test:
      - alertname: EgretAutopilotNeedsHelp
        eval_time: 1m
        exp_alerts: &full
          - exp_labels: {severity: warning, topology: big, diagnosis: cluster_full}
            exp_annotations:
              summary: The autopilot of big has found cluster_full, which it cannot mend.
              action: Read `egret explain`.
      - {alertname: EgretAutopilotNeedsHelp, eval_time: 20m}
      - {alertname: EgretAutopilotNeedsHelp, eval_time: 31m, exp_alerts: *full}

  - name: an autopilot that has stopped looking warns
    interval: 1m
    input_series:
      - {series: 'egret_autopilot_evaluation_age_seconds{topology="hung"}', values: 0+60x4}
      - {series: 'egret_autopilot_evaluation_age_seconds{topology="busy"}', values: 1 1 1 40 100}
    alert_rule_test:
      - alertname: EgretAutopilotSilent
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, topology: hung}
            exp_annotations:
              summary: The autopilot of hung has not looked for 4m 0s.
              action: Read `egret logs` of container 0.

  - name: a container that never answers warns, unless it answers at a new address
    interval: 1m
    input_series:
      - {series: 'up{job="egret", topology="words", container="1"}', values: 0x5}
      - {series: 'up{job="egret", topology="words", container="2", instance="a"}', values: 0x5}
      - {series: 'up{job="egret", topology="words", container="2", instance="b"}', values: _ 1x4}
      - {series: 'up{job="node"}', values: 0x5}
    alert_rule_test:
      - alertname: EgretContainerUnreachable
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, topology: words, container: '1'}
            exp_annotations:
              summary: Container 1 of words cannot be scraped.
              action: If `egret status` is well, open the way from Prometheus to Nomad's dynamic ports.

  - name: a sink warns of an outage, and not of one lost report
    interval: 1m
    input_series:
      - {series: 'egret_metrics_sink_dropped_total{topology="words", sink="graphite"}', values: 0+1x20}
      - {series: 'egret_metrics_sink_dropped_total{topology="words", sink="scribe"}', values: 0x17 1x2}
    alert_rule_test:
      - alertname: EgretMetricsSinkDropping
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, topology: words, sink: graphite}
            exp_annotations:
              summary: words is dropping its reports to graphite.
              action: Find the sink's error in `egret logs`.
