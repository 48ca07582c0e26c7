name: a ceiling above the present size is found, and its headroom used
duration: 30m
topology:
  events: {rate: 7000}
  write: {from: [events], capacity: 1000, ceiling: 7500, parallelism: 2}
expect:
  - {from: 15m, lag: 30s}
  - {actions: [1, 6], parallelism: {write: [2, 16]}}
