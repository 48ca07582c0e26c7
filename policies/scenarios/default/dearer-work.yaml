name: work that becomes dearer everywhere is scaled for
duration: 15m
topology:
  events: {rate: 3900}
  work: {from: [events], capacity: 1000, parallelism: 5}
events:
  - {at: 3m, set: {work: {capacity: 300}}}
expect:
  - {actions: [1, 2], lag: 30s, never: [slow_host]}
