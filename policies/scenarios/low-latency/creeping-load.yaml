# The default policy lets a mild shortfall run up 10 s of lag before it acts.
name: a mild shortfall is met before it is felt
duration: 10m
policy: ../../low-latency.yaml
topology:
  payments: {rate: 5000, noise: 5%}
  score: {from: [payments], capacity: 1000, parallelism: 7}
events:
  - {at: 2m, set: {payments: {rate: 8400}}}
expect:
  - {lag: 5s, actions: [1, 2]}
