name: bursts that would break max_lag are sized for
duration: 1h
topology:
  events: {rate: 2000}
  window: {from: [events], capacity: 10000, fanout: 0.1, burst: 5m}
  sink: {from: [window], capacity: 1000}
expect:
  - {from: 20m, lag: 30s}
  - {actions: [1, 5]}
