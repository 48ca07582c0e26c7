# The default policy takes 5 minutes to shrink, and keeps 24 instances where this keeps 20.
name: a steady load runs nearly full
duration: 1h
policy: ../../low-cost.yaml
topology:
  logs: {rate: 18500}
  archive: {from: [logs], capacity: 1000, parallelism: 40}
expect:
  - {from: 3m, parallelism: {archive: [19, 20]}}
  - {cost: 1.1, lag: 5s}
