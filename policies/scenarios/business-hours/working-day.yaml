# The clock starts at 06:00 on a Monday. The default policy keeps more at night, and shrinks over lunch.
name: the day is served promptly, and the night cheaply
start: 2024-01-01T06:00:00Z
duration: 13h
policy: ../../business-hours.yaml
topology:
  orders: {rate: 3700}
  price: {from: [orders], capacity: 1000, parallelism: 4}
events:
  - {at: 2h30m, for: 9h, set: {orders: {rate: 12000}}}
  - {at: 6h, for: 1h, set: {orders: {rate: 5000}}} # lunch
expect:
  - {until: 2h, parallelism: {price: [4, 4]}}
  - {from: 2h, until: 12h, lag: 10s}
  - {from: 3h, until: 11h30m, actions: [0, 0], lag: 0s}
  - {from: 12h15m, parallelism: {price: [4, 4]}}
