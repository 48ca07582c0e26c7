# Pick this when output may be minutes late, as with archiving or loading a warehouse. It runs instances nearly full,
# lets a surge of up to three times its capacity wait in the source, and gives instances back soon. The source must
# keep its input for well over max_lag.
objectives:
  max_lag: 10m
  utilization: 95%
  catch_up: 30m
scale_up:
  for: 3m
scale_down:
  for: 2m
detectors:
  overload: {above: 3}
