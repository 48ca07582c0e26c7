name: what takes a rare burst does not shrink between them
duration: 2h
topology:
  e: {rate: 2000}
  w: {from: [e], capacity: 1000, fanout: 0.2, burst: 10m, keyed: true, parallelism: 3}
  s: {from: [w], capacity: 1000}
expect: [{from: 40m, lag: 30s}, {from: 1h, actions: [0, 2]}]
