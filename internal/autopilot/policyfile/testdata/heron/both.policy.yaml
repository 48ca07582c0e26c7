# Converted from Heron's healthmgr.yaml. What it leaves out has Egret's default.
version: 1
mode: auto

# Heron only scaled up, and without limit. The autopilot also scales down; limits.components sets a floor.
limits:
  containers: {max: 32}

detectors:
  backpressure: {above: 0.02}   # BackPressureDetector.noiseFilterMillis, milliseconds a second
  rate_skew: {above: 1.2}   # ProcessingRateSkewDetector.skewRatio, busiest over idlest; the same for two instances

# What Heron did not do is only advised. Remove a line with advise to let the autopilot do it.
resolvers:
  scale: {mode: auto}
  repack: {mode: advise}
  reschedule: {mode: advise}
  rebalance: {mode: advise}
  restart: {mode: auto, max_per_hour: 6}   # for a stall, not for any backpressure as in Heron

# No equivalent:
#   "health.policy.interval.ms" in "grow"
#     the autopilot looks all the time; scale_up.for and scale_down.for say how long evidence must last
#   "GrowingWaitQueueDetector.limit" in "grow"
#     it is in bytes, and detectors.queue_growth in seconds of work
#   "DynamicResourceAllocationPolicy.conf_post_action_wait_interval_min" in "grow"
#     the next action waits until the last is judged; resolvers.scale.max_per_hour sets a budget
#   "BackPressureDetector.noiseFilterMillis" in "bounce"
#     a detector has one threshold, and an earlier policy set it
#   "com.example.NightPolicy" in "mine"
#     Java classes do not run here; write it as rules, or as a detector, diagnoser and resolver in Go
#   "odd\nmode: off" in "mine"
#     Egret has no such setting
#   "heron.healthmgr.metricsource.url"
#     the master always keeps the metrics; a rule's source can name a Prometheus
#   "unlisted"
#     it is not in heron.class.health.policies, so Heron did not run it
