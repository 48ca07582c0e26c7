name: when a hot key cools, its backlog is worked off
duration: 30m
topology:
  events: {rate: 3900}
  parse: {from: [events], capacity: 1000, parallelism: 5}
  work: {from: [parse], capacity: 1000, keyed: true, parallelism: 5}
events:
  - {at: 1m, for: 5m, set: {work: {hot: [0.5]}}}
expect:
  - {until: 6m, diagnosis: hot_key, parallelism: {parse: [5, 5], work: [5, 6]}}
  - {from: 13m, lag: 30s}
  - {actions: [1, 4], never: [undo]}
