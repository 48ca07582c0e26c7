name: a source that is the bottleneck grows with what it feeds
duration: 15m
topology:
  events: {rate: 9000, capacity: 1000, splits: 24, parallelism: 2}
  work: {from: [events], capacity: 1000, parallelism: 2}
expect:
  - {actions: [1, 2], lag: 30s}
