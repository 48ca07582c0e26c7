name: a surge during a metrics outage is met when it ends
duration: 15m
topology:
  events: {rate: 3900}
  work: {from: [events], capacity: 1000, parallelism: 5}
events:
  - {at: 1m, for: 2m, metrics: missing}
  - {at: 2m, set: {events: {rate: 9000}}}
  - {at: 3m8s, kill: master}
expect:
  - {until: 3m, actions: [0, 0]}
  - {from: 8m, lag: 30s}
  - {actions: [1, 3]}
