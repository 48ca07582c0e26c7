name: slow keyed records are kept up with
duration: 40m
topology:
  jobs: {rate: 4}
  render: {from: [jobs], capacity: 0.5, keyed: true, parallelism: 2}
expect:
  - {from: 10m, lag: 30s}
  - {actions: [1, 4], never: [stalled, undo, reschedule]}
