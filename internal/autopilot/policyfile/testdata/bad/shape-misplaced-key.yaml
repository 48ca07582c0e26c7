max_lag: 10s
