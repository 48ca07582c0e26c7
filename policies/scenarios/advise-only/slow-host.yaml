name: a slow host is named, and not left
duration: 5m
policy: ../../advise-only.yaml
cluster: {containers_per_node: 1, instances_per_container: 2}
topology:
  events: {rate: 6000}
  work: {from: [events], capacity: 1000, keyed: true, parallelism: 8}
events:
  - {at: 1m, slow: {host_of: work, speed: 0.25}}
expect:
  - {diagnosis: slow_host, action: reschedule, actions: [0, 0]}
