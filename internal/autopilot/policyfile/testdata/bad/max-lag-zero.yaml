objectives:
  max_lag: 0s
