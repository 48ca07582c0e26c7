heron.topology.healthmgr.mode: cluster
heron.healthmgr.metricsource.url: http://user:secret@127.0.0.1:8888
heron.class.health.policies: [grow, bounce, mine]
grow:
  health.policy.class: org.apache.heron.healthmgr.policy.DynamicResourceAllocationPolicy
  health.policy.interval.ms: 120000
  BackPressureDetector.noiseFilterMillis: 20
  GrowingWaitQueueDetector.limit: 5
  ProcessingRateSkewDetector.skewRatio: 1.5
  DynamicResourceAllocationPolicy.conf_post_action_wait_interval_min: 180000
bounce:
  health.policy.class: org.apache.heron.healthmgr.policy.AutoRestartBackpressureContainerPolicy
  BackPressureDetector.noiseFilterMillis: 50
  AutoRestartBackpressureContainerPolicy.conf_post_action_wait_interval_ms: 600000
mine:
  health.policy.class: com.example.NightPolicy
  "odd\nmode: off": 1
unlisted:
  health.policy.class: org.apache.heron.healthmgr.policy.DynamicResourceAllocationPolicy
