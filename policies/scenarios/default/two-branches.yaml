name: a branch that is stuck does not keep another from shrinking or growing
duration: 20m
topology:
  a: {rate: 3900}
  hot: {from: [a], capacity: 1000, keyed: true, parallelism: 5, hot: [0.5]}
  b: {rate: 1000}
  fine: {from: [b], capacity: 1000, parallelism: 12}
events:
  - {at: 12m, set: {b: {rate: 6000}}}
expect:
  - {from: 8m, until: 12m, parallelism: {fine: [1, 3]}}
  - {from: 13m, parallelism: {fine: [7, 9]}}
