# Pick this when somebody waits for the output, as with fraud checks, alerts or live dashboards. It keeps headroom for
# surges, grows at the first seconds of lag, and is slow to give instances back. It uses about a third more of them
# than the default policy.
objectives:
  max_lag: 5s
  utilization: 60%
  catch_up: 30s
scale_up:
  for: 3s
scale_down:
  for: 15m
  max_step: 50%
