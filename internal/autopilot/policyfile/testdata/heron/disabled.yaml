heron.topology.healthmgr.mode: disabled
heron.class.health.policies: [bounce]
bounce:
  health.policy.class: org.apache.heron.healthmgr.policy.AutoRestartBackpressureContainerPolicy
  health.policy.mode: deactivated
  BackPressureDetector.noiseFilterMillis: 20
