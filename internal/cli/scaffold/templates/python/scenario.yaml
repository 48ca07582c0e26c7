# A unit test for the policy: egret policy test scenario.yaml
name: orders rise fivefold, and fall again
duration: 30m
policy: policy.yaml
topology:
  orders: {rate: 200}
  locate: {from: [orders], capacity: 320}
  total: {from: [locate], keyed: true}
events:
  - {at: 2m, for: 10m, set: {orders: {rate: 1000}}}
expect:
  - {lag: 30s}
  - {from: 3m, until: 12m, parallelism: {locate: [4, 5]}}
  - {from: 20m, parallelism: {locate: [1, 1]}}
