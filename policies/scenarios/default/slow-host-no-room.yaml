name: a slow host in a full cluster is compensated for as far as it can be
duration: 15m
cluster: {nodes: 2, containers_per_node: 1, instances_per_container: 8}
topology:
  events: {rate: 6000}
  work: {from: [events], capacity: 1000, parallelism: 8}
events:
  - {at: 1m, slow: {host_of: work, speed: 0.3}}
expect:
  - {from: 8m, lag: 30s}
  - {actions: [1, 4]}
