# The default policy shrinks between the surges, and so is caught out by each.
name: the size is kept between surges, so only the first is felt
duration: 40m
policy: ../../low-latency.yaml
topology:
  payments: {rate: 3000}
  score: {from: [payments], capacity: 1000, parallelism: 5}
events:
  - {at: 1m, for: 2m, set: {payments: {rate: 9000}}}
  - {at: 15m, for: 2m, set: {payments: {rate: 9000}}}
  - {at: 29m, for: 2m, set: {payments: {rate: 9000}}}
expect:
  - {lag: 5s}
  - {from: 3m, lag: 0s, actions: [0, 0]}
