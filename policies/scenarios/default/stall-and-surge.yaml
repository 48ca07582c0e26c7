name: a hung instance under a shuffle, during a surge, is restarted and the surge is met
duration: 12m
topology:
  events: {rate: 3900}
  work: {from: [events], capacity: 1000, parallelism: 5}
  store: {from: [work], capacity: 2000, parallelism: 3}
events:
  - {at: 1m, stall: work}
  - {at: 1m5s, set: {events: {rate: 12000}}}
expect:
  - {until: 2m, diagnosis: stalled}
  - {from: 8m, lag: 30s}
