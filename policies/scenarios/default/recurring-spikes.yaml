name: a load that comes and goes every few minutes does not flap
duration: 1h
topology:
  events: {rate: 2000}
  work: {from: [events], capacity: 1000, parallelism: 3}
events:
  - {at: 2m, for: 1m, set: {events: {rate: 9000}}}
  - {at: 9m, for: 1m, set: {events: {rate: 9000}}}
  - {at: 16m, for: 1m, set: {events: {rate: 9000}}}
  - {at: 23m, for: 1m, set: {events: {rate: 9000}}}
  - {at: 30m, for: 1m, set: {events: {rate: 9000}}}
  - {at: 37m, for: 1m, set: {events: {rate: 9000}}}
  - {at: 44m, for: 1m, set: {events: {rate: 9000}}}
  - {at: 51m, for: 1m, set: {events: {rate: 9000}}}
expect:
  - {actions: [1, 4], lag: 30s}
