name: a fanout that jumps is met in a step or two
duration: 15m
topology:
  events: {rate: 1000}
  split: {from: [events], capacity: 2000, fanout: 2}
  count: {from: [split], capacity: 1000, keyed: true, parallelism: 3}
events:
  - {at: 5m, set: {split: {fanout: 12}}}
expect:
  - {actions: [1, 3], lag: 30s}
  - {from: 6m, parallelism: {count: [14, 19]}}
