name: a ceiling is used up to its height, even when the first step overshoots it by far
duration: 30m
topology:
  events: {rate: 12000}
  write: {from: [events], capacity: 1000, ceiling: 5000, parallelism: 1}
expect:
  - {from: 2m, until: 4m, parallelism: {write: [5, 8]}}
  - {diagnosis: external_bottleneck}
