name: a warm key does not keep the rest from growing
duration: 15m
topology:
  events: {rate: 3000}
  work: {from: [events], capacity: 1000, keyed: true, parallelism: 4, hot: [0.07, 0.05]}
events:
  - {at: 1m, set: {events: {rate: 12000}}}
expect:
  - {actions: [1, 3], lag: 30s, never: [undo]}
  - {from: 10m, parallelism: {work: [14, 18]}}
