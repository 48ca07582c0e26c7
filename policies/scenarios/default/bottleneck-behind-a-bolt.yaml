name: nothing grows for input that a saturated database keeps out
duration: 30m
topology:
  events: {rate: 8000}
  parse: {from: [events], capacity: 1000, parallelism: 7}
  write: {from: [parse], capacity: 1000, ceiling: 5000, parallelism: 5}
expect:
  - {diagnosis: external_bottleneck, actions: [2, 7]}
  - {from: 25m, parallelism: {parse: [5, 12], write: [5, 5]}}
