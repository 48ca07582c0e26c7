name: a blind source with noise settles
duration: 2h
topology:
  events: {rate: 7800, noise: 0.3, reports_lag: false}
  a: {from: [events], capacity: 1000, parallelism: 2}
  b: {from: [a], capacity: 500, keyed: true, parallelism: 2}
expect:
  - {from: 5m, lag: 30s}
  - {from: 30m, actions: [0, 2]}
