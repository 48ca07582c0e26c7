name: an overload is diagnosed, and left to a person
duration: 10m
policy: ../../advise-only.yaml
topology:
  events: {rate: 3900}
  work: {from: [events], capacity: 1000, parallelism: 5}
events:
  - {at: 1m, set: {events: {rate: 11700}}}
expect:
  - {until: 1m30s, diagnosis: under_provisioned, action: scale}
  - {actions: [0, 0], parallelism: {work: [5, 5]}}
