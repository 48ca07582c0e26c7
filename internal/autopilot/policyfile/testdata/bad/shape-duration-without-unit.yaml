objectives:
  max_lag: 30
