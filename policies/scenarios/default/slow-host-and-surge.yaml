name: a slow host and a surge at once are both answered
duration: 15m
cluster: {nodes: 12, containers_per_node: 1, instances_per_container: 4}
topology:
  events: {rate: 6000}
  work: {from: [events], capacity: 1000, keyed: true, parallelism: 8}
events:
  - {at: 1m, slow: {host_of: work, speed: 0.5}}
  - {at: 1m, set: {events: {rate: 15000}}}
expect:
  - {diagnosis: slow_host, never: [external_bottleneck], actions: [2, 4], lag: 30s}
  - {from: 10m, parallelism: {work: [18, 24]}}
