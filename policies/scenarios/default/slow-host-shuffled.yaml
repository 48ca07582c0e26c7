name: a slow host under a shuffle is left once it costs something
duration: 10m
cluster: {nodes: 8, containers_per_node: 1, instances_per_container: 3}
topology:
  events: {rate: 6400}
  work: {from: [events], capacity: 1000, parallelism: 8}
events:
  - {at: 1m, slow: {host_of: work, speed: 0.2}}
expect:
  - {diagnosis: slow_host, never: [scale], lag: 30s}
