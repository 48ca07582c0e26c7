# The clock starts at 10:00 on a Saturday, so the window stays shut.
name: a weekend's daytime is as cheap as a night
start: 2024-01-06T10:00:00Z
duration: 30m
policy: ../../business-hours.yaml
topology:
  orders: {rate: 7400}
  price: {from: [orders], capacity: 1000, parallelism: 18}
expect:
  - {from: 3m, parallelism: {price: [8, 8]}, lag: 5s}
