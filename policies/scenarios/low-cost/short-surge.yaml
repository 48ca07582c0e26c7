# The default policy grows for the surge, and shrinks again.
name: a short surge waits in the source
duration: 30m
policy: ../../low-cost.yaml
topology:
  logs: {rate: 8000}
  archive: {from: [logs], capacity: 1000, parallelism: 10}
events:
  - {at: 5m, for: 1m, set: {logs: {rate: 14000}}}
expect:
  - {actions: [0, 0], lag: 1m}
  - {from: 15m, lag: 5s}
