name: work that becomes dearer on its only node is scaled for in the end
duration: 15m
topology:
  events: {rate: 1500}
  work: {from: [events], capacity: 1000, parallelism: 2}
events:
  - {at: 3m, set: {work: {capacity: 300}}}
expect:
  - {actions: [1, 3], lag: 30s}
