name: a host that turns slow while a scale-up is judged is not taken for an outside bottleneck
duration: 10m
cluster: {nodes: 8, containers_per_node: 1, instances_per_container: 4}
topology:
  events: {rate: 800}
  work: {from: [events], capacity: 1000, keyed: true}
events:
  - {at: 1m, set: {events: {rate: 4800}}}
  - {at: 1m7s, slow: {host_of: work, speed: 0.2}}
expect:
  - {diagnosis: slow_host, never: [external_bottleneck, undo], lag: 30s}
