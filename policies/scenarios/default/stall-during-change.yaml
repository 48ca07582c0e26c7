name: an instance that hangs during a change is restarted
duration: 12m
cluster: {start_delay: 10s}
topology:
  events: {rate: 3900}
  work: {from: [events], capacity: 1000, keyed: true, parallelism: 5}
events:
  - {at: 1m, set: {events: {rate: 12000}}}
  - {at: 1m8s, stall: work}
expect:
  - {until: 2m, diagnosis: stalled, action: restart}
  - {from: 8m, lag: 30s}
